"""Requests and limits against allocatable, as a tree for each resource."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from exporter.capacity import allocation, coverage
from exporter.capacity.assessment import Assessment
from exporter.capacity.devices import GPU, missing_claim, physical_gpus
from exporter.capacity.figures import PodUsages, figures_of
from exporter.config.settings import Detail
from exporter.kube.kinds import table
from exporter.kube.kinds.kind import Kind
from exporter.kube.kinds.scope import Requests, Scope
from exporter.model.human import counted
from exporter.model.quantity import PODS
from exporter.model.selectors import Toleration, matches, parse_selector, tolerates
from exporter.queries.allocation_tree import Branch, Tree
from exporter.queries.query import Query, Result, selector_keys

LEVELS = ("resource", "cluster", "pool", "zone", "node", "namespace", "workload", "pod", "container")
Column = Literal[
    "utilization", "requested", "limit", "allocatable", "free", "schedulable", "reclaimable",
    "idle", "ceiling", "growth"
]  # fmt: skip

_MOST_LEVELS = 12
_DEFAULT_LEVELS = ("cluster", "node", "pod")
_DEVICES = (table.RESOURCE_SLICES, table.RESOURCE_CLAIMS, table.DEVICE_TAINT_RULES)
_OF_USAGE = {"utilization", "idle", "reclaimable"}
_NEEDS: dict[str, list[Kind[Any]]] = {
    "utilization": [table.POD_USAGE],
    "idle": [table.POD_USAGE, table.HPAS],
    "ceiling": [table.NODEPOOLS, table.AUTOSCALER_STATUS],
    "reclaimable": [table.POD_USAGE, table.NODE_USAGE],
}


class Part(Struct, frozen=True):
    root: Branch | None = None
    """None if the cluster's pods are unknown."""
    namespaces: Sequence[str] = ()
    """Those of the question that have pods here."""
    notes: Sequence[str] = ()


class Row(Struct, frozen=True, gc=False):
    path: tuple[str, ...]
    """The resource, then a name for each level down to the row's."""
    amounts: list[int | None]
    """One for each column."""


class Table(Result):
    levels: Sequence[str]
    columns: Sequence[str]
    rows: list[Row]


class Allocations(Query[Part, Table], frozen=True, kw_only=True):
    groups: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ("requested", "limit", "allocatable", "free")
    resources: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    selector: str = ""
    ignored_taints: tuple[str, ...] = ("*",)
    """`*` is all of them."""
    show_zero: bool = False
    order: tuple[tuple[str, bool], ...] = (("requested", True), ("name", False))
    """Each column, and whether it descends."""
    limits_count: bool = True

    def __post_init__(self) -> None:
        selector_keys(self.selector)
        if max(map(len, (self.groups, self.columns, self.order))) > _MOST_LEVELS:
            raise ValueError(f"there are more than the limit of {_MOST_LEVELS} groups, columns or sort keys")
        if unknown := [each for each in self.groups if each not in LEVELS and not each.startswith("label:")]:
            raise ValueError(f"{unknown[0]!r} is not one of {', '.join(LEVELS)} or label:KEY")
        if not {column for column, _ in self.order} <= {"name", *self.columns}:
            raise ValueError("order can go only by name and by the columns")

    @property
    def detail(self) -> Detail:
        levels: tuple[Detail, ...] = ("container", "pod", "workload")
        return next((level for level in levels if level in self._levels), "namespace")

    @property
    def label_keys(self) -> Mapping[str, Iterable[str]]:
        by_label = [level.removeprefix("label:") for level in self.groups if level.startswith("label:")]
        return {"nodes": selector_keys(self.selector), "any": by_label}

    def reads(self, scope: Scope) -> Requests:
        kinds: list[Kind[Any]] = [
            table.NODES,
            table.PODS,
            *_DEVICES,
            *(kind for column in self.columns for kind in _NEEDS.get(column, ())),
        ]
        by_label = any(level.startswith("label:") for level in self.groups)
        return scope.requests([*kinds, *[table.NAMESPACES] * by_label])

    def ask(self, scope: Scope, assessment: Assessment) -> Part:
        known = assessment.snapshot.known
        if "pods" not in known:
            return Part()
        selector, tolerations = parse_selector(self.selector), tuple(map(_toleration, self.ignored_taints))
        nodes = {
            each.node.name: each
            for each in assessment.nodes
            if matches(selector, each.node.labels) and tolerates(tolerations, each.node.repelling_taints)
        }
        pods: PodUsages = assessment.bound
        if selector or "*" not in self.ignored_taints:
            pods = [each for each in pods if each.pod.node in nodes]
        if self.namespaces:
            pods = [each for each in pods if each.pod.template.namespace in self.namespaces]
        tree = Tree(scope.cluster, assessment, self._levels, self.columns, nodes)
        root = tree.grow("", list(nodes.values()) if "nodes" in known else None, pods)
        seen = {each.pod.template.namespace for each in pods} if self.namespaces else set()
        return Part(root, sorted(seen), list(self._notes(scope, tree, pods)))

    def combine(self, parts: Mapping[str, Part]) -> Table:
        roots = {cluster: part.root for cluster, part in parts.items() if part.root}
        levels = self._levels
        if not self.groups and len(parts) == 1:
            levels, roots = levels[1:], {cluster: root.children[0] for cluster, root in roots.items()}
        rows = list(
            self._rows(self._merged("", list(roots.items()), levels, is_mixed=len(roots) > 1), levels)
        )
        notes = list(dict.fromkeys(note for part in parts.values() for note in part.notes))
        seen = {name for part in parts.values() for name in part.namespaces}
        if roots and (empty := [name for name in self.namespaces if name not in seen]):
            notes.append(f"found no pods in {', '.join(empty)}")
        return Table(
            levels, self.columns, rows, notes=notes if rows or not roots else [*notes, "no rows match"]
        )

    @property
    def _levels(self) -> list[str]:
        return [level for level in self.groups or _DEFAULT_LEVELS if level != "resource"]

    def _notes(self, scope: Scope, tree: Tree, pods: PodUsages) -> Iterator[str]:
        snapshot, cluster = tree.assessment.snapshot, scope.cluster
        if scope.namespaces and not self.namespaces:
            yield f"{cluster}: only the pods of {', '.join(scope.namespaces)} are read"
            if empty := tree.assessment.empty_namespaces(scope.namespaces):
                yield f"{cluster}: found no pods in {', '.join(empty)}"
        if "nodes" in snapshot.known and (strays := sum(each.pod.node not in tree.nodes for each in pods)):
            left_out = f"{counted(strays, 'pod')} on unknown or excluded nodes"
            yield f"{cluster}: the sums of nodes leave out {left_out}"
        if "pod_usage" in snapshot.known and not _OF_USAGE.isdisjoint(self.columns):
            if unsampled := figures_of(pods).unsampled:
                yield f"{cluster}: usage leaves out {counted(unsampled, 'running pod')} with no sample"
            if not scope.follows_peaks:
                yield "usage rests on one sample, and misses peaks; `kubecap serve` follows them"
        if any(level.startswith("label:") for level in self.groups) and "namespaces" not in snapshot.known:
            yield f"{cluster}: the labels of namespaces are unknown, so only those of nodes and pods count"
        yield from (f"{cluster}: {gap}" for gap in self._gaps(tree))
        if self.namespaces and tree.nodes:
            yield "what is left on nodes allows for the pods of all namespaces"

    def _gaps(self, tree: Tree) -> Iterator[str]:
        assessment, problems = tree.assessment, tree.assessment.snapshot.problems
        needed = [kind for column in self.columns for kind in _NEEDS.get(column, ()) if not kind.required]
        has_devices = assessment.devices.published or coverage.dra_pods(assessment)
        for kind in dict.fromkeys([*needed, *(_DEVICES if has_devices else ())]):
            if problem := problems.get(kind.source):
                yield f"{problem.cause}, so this lacks {kind.gives}"
            elif kind.source in assessment.snapshot.assumed and kind in (*needed, table.RESOURCE_SLICES):
                yield f"the file has no {kind.single or kind.plural}, so this lacks {kind.gives}"
        if assessment.devices.published and (claim := missing_claim(assessment.snapshot)):
            yield f"there is no ResourceClaim {claim}, so which DRA devices are allocated is unknown"
        for reason, count in coverage.uncounted(assessment).items():
            if "device" in reason or ("ceiling" in self.columns and "hpa" not in reason):
                yield f"not counted: {reason.replace('_', ' ')} ({count})"
        nodes = [each.node for each in tree.nodes.values()]
        if (physical := sum(map(physical_gpus, nodes))) < (
            offered := sum(n.capacity.get(GPU, 0) for n in nodes)
        ):
            yield f"{GPU} counts time slices: its {offered:,} are {counted(physical, 'GPU')}"

    def _merged(
        self, name: str, branches: Sequence[tuple[str, Branch]], levels: Sequence[str], *, is_mixed: bool
    ) -> Branch:
        """`is_mixed` if there are several clusters, and no level so far has told them apart."""
        level = levels[0] if levels else ""
        # A node or pod is never summed with its namesake in another cluster.
        names_cluster = is_mixed and level in ("node", "pod")
        if len(branches) == 1 and not (branches[0][1].children or "allocatable" in branches[0][1].columns):
            return Branch(name, branches[0][1].columns)  # most are pods, with nothing to merge
        children: dict[str, list[tuple[str, Branch]]] = {}
        for cluster, branch in branches:
            for child in branch.children:
                key = f"{cluster}/{child.name}" if names_cluster else child.name
                children.setdefault(key, []).append((cluster, child))
        is_mixed = is_mixed and level not in ("cluster", "node", "pod")
        below = [self._merged(key, children[key], levels[1:], is_mixed=is_mixed) for key in sorted(children)]
        columns = allocation.add_up([branch.columns for _, branch in branches]) if branches else {}
        if "allocatable" in columns:
            columns = {**columns, "free": allocation.free_by_sums(columns, limits_count=self.limits_count)}
        return Branch(name, columns, below or ())

    def _rows(self, root: Branch, levels: Sequence[str]) -> Iterator[Row]:
        """Each resource's tree, from the top down."""
        wanted = [text.lower() for text in self.resources] or [""]
        for resource in sorted(root.resources()):
            if any(text in resource.lower() for text in wanted):
                # A row for each pod, to say that it is one pod, would be noise.
                finest = [levels.index(level) for level in ("pod", "container") if level in levels]
                depth = min(finest) if resource == PODS and finest else len(levels)
                yield from self._resource_rows([root], (), resource, depth)

    def _resource_rows(
        self, branches: Sequence[Branch], above: tuple[str, ...], resource: str, depth: int
    ) -> Iterator[Row]:
        columns = ["requested" if resource == PODS and name == "limit" else name for name in self.columns]
        shown = []
        for branch in branches:
            known = branch.columns
            amounts = [known[name].get(resource) if name in known else None for name in columns]
            if self.show_zero or any(amounts):
                shown.append((branch, amounts))
        for column, descends in reversed(self.order):
            if column == "name":
                shown.sort(key=lambda each: each[0].name, reverse=descends)
            else:
                index, sign = self.columns.index(column), -1 if descends else 1
                shown.sort(key=lambda each: (each[1][index] is None, sign * (each[1][index] or 0)))
        for branch, amounts in shown:
            path = (*above, branch.name if above else resource)
            yield Row(path, amounts)
            if branch.children and len(path) <= depth:
                yield from self._resource_rows(branch.children, path, resource, depth)


def _toleration(pattern: str) -> Toleration:
    key, equals, value = pattern.partition("=")
    return Toleration(key.replace("*", ""), "Equal" if equals else "Exists", value)
