"""What nodes and pods use now."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct, structs

from exporter.capacity.assessment import Assessment
from exporter.config.settings import Detail
from exporter.kube.kinds.scope import Requests, Scope
from exporter.kube.kinds.table import NODE_USAGE, NODES, POD_USAGE, PODS
from exporter.model.quantity import CPU, MEMORY, NOTHING, millicores
from exporter.model.samples import Sample
from exporter.model.selectors import matches, parse_selector
from exporter.queries.query import Query, Result, selector_keys

SortKey = Literal["cpu", "memory"] | None


class Row(Struct, frozen=True, gc=False):
    """Nanocores and bytes. None is unknown."""

    cluster: str
    namespace: str
    name: str
    cpu: int | None = None
    memory: int | None = None
    cpu_percent: int | None = None
    memory_percent: int | None = None
    containers: Sequence[tuple[str, int, int]] = ()
    """Name, cpu and memory of each, if they were asked for. No name stands for the whole pod."""


class Part(Struct, frozen=True):
    answered: bool
    rows: list[Row]
    namespaces: Sequence[str] = ("",)
    """Where it looked. No name is everywhere."""


class Top(Result):
    rows: list[Row]
    namespace: str = ""
    """The one namespace that was looked in, if there is just one."""

    @property
    def sums(self) -> tuple[int, int]:
        return sum(row.cpu or 0 for row in self.rows), sum(row.memory or 0 for row in self.rows)


class _Top(Query[Part, Top], frozen=True, kw_only=True):
    name: str = ""
    selector: str = ""
    field_selector: str = ""
    sort_by: SortKey = None

    def __post_init__(self) -> None:
        selector_keys(self.selector)
        selector_keys(self.field_selector)

    def _narrowed(self, requests: Requests) -> Requests:
        by_name = self.name and f"metadata.name={self.name}"
        return [
            structs.replace(each, label_selector=self.selector, field_selector=by_name) for each in requests
        ]

    def _rank(self, cpu: int, memory: int) -> int:
        return -millicores(cpu) if self.sort_by == CPU else -memory if self.sort_by == MEMORY else 0

    def _sorted(self, parts: Mapping[str, Part], if_none: str) -> Top:
        rows = [row for part in parts.values() for row in part.rows]
        rows.sort(key=lambda row: (row.cpu is None, self._rank(row.cpu or 0, row.memory or 0)))
        top = Top(rows)
        if not rows and any(part.answered for part in parts.values()):
            (top.errors if self.name else top.notes).append(f"found {if_none}")
        return top


class TopNodes(_Top, frozen=True, kw_only=True):
    of_capacity: bool = False

    @property
    def label_keys(self) -> Mapping[str, Iterable[str]]:
        return {"nodes": selector_keys(self.selector)}

    def reads(self, scope: Scope) -> Requests:
        return self._narrowed(scope.requests([NODES, NODE_USAGE]))

    def ask(self, scope: Scope, assessment: Assessment) -> Part:
        snapshot = assessment.snapshot
        labels, fields = parse_selector(self.selector), parse_selector(self.field_selector)
        sizes = {
            node.name: node.capacity if self.of_capacity else node.allocatable
            for node in snapshot.nodes
            if matches(labels, node.labels)
        }

        def row(name: str, sample: Sample | None) -> Row:
            if sample is None:
                return Row(scope.cluster, "", name)
            size = sizes.get(name, NOTHING)
            cpu_percent = _percent(millicores(sample.cpu), millicores(size.get(CPU, 0)))
            memory_percent = _percent(sample.memory, size.get(MEMORY, 0))
            return Row(scope.cluster, "", name, sample.cpu, sample.memory, cpu_percent, memory_percent)

        names = sorted(sizes if "nodes" in snapshot.known else snapshot.node_samples)
        wanted = [
            name for name in names if self.name in ("", name) and matches(fields, {"metadata.name": name})
        ]
        return Part(bool(snapshot.known), [row(name, snapshot.node_samples.get(name)) for name in wanted])

    def combine(self, parts: Mapping[str, Part]) -> Top:
        return self._sorted(parts, f"no node {self.name!r}" if self.name else "no nodes")


class TopPods(_Top, frozen=True, kw_only=True):
    namespace: str | None = ""
    """Empty is all of them, and None is each cluster's own."""
    containers: bool = False

    @property
    def detail(self) -> Detail:
        return "container" if self.containers else "pod"

    @property
    def label_keys(self) -> Mapping[str, Iterable[str]]:
        return {"pods": selector_keys(self.selector)}

    def reads(self, scope: Scope) -> Requests:
        # A sample does not name its node.
        kinds = (POD_USAGE, PODS) if "spec.nodeName" in self.field_selector else (POD_USAGE,)
        return self._narrowed(scope.requests(kinds, filter(None, [self._namespace(scope)])))

    def ask(self, scope: Scope, assessment: Assessment) -> Part:
        snapshot, namespace = assessment.snapshot, self._namespace(scope)
        labels, fields = parse_selector(self.selector), parse_selector(self.field_selector)
        # Where pods were not read, the server has selected their samples by label.
        joins = "spec.nodeName" in self.field_selector or (bool(labels) and "pods" in snapshot.known)
        node_of = {pod.key: pod.node for pod in snapshot.pods if matches(labels, pod.labels)} if joins else {}
        rows = []
        for home, name, key in sorted([(*key.partition("/")[::2], key) for key in snapshot.pod_samples]):
            if namespace not in ("", home) or self.name not in ("", name) or (joins and key not in node_of):
                continue
            its_fields = {
                "metadata.name": name,
                "metadata.namespace": home,
                "spec.nodeName": node_of.get(key, ""),
            }
            if not fields or matches(fields, its_fields):
                sample = snapshot.pod_samples[key]
                rows.append(
                    Row(scope.cluster, home, name, sample.cpu, sample.memory, containers=self._parts(sample))
                )
        return Part(
            "pod_usage" in snapshot.known, rows, [namespace] if namespace else scope.namespaces or [""]
        )

    def combine(self, parts: Mapping[str, Part]) -> Top:
        asked = sorted({name for part in parts.values() for name in part.namespaces})
        is_narrow = self.namespace != "" and "" not in asked
        where = f" in namespace {', '.join(asked)}; -A shows all namespaces" if is_narrow else ""
        what = f"pod {self.name!r}" if self.name else "any pod"
        top = self._sorted(parts, f"no sample of {what}{where}")
        top.namespace = asked[0] if is_narrow and len(asked) == 1 else ""
        return top

    def _namespace(self, scope: Scope) -> str:
        if self.namespace is not None:
            return self.namespace
        usual = scope.default_namespace
        return usual if not scope.namespaces or usual in scope.namespaces else ""

    def _parts(self, sample: Sample) -> Sequence[tuple[str, int, int]]:
        if not self.containers:
            return ()
        return sorted(sample.containers, key=lambda part: (self._rank(*part[1:]), part[0]))


def _percent(part: int, whole: int) -> int | None:
    # In floats and in this order, since that is how kubectl comes to show 290m of 1 core as 28%.
    return int(part / whole * 100) if whole else None
