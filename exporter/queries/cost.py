"""What clusters, pools and teams cost at the present rate."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct, structs

from exporter.capacity.assessment import Assessment
from exporter.capacity.cost import HOURS_A_MONTH, PRICED_KINDS, Costs, tariffs, unpriced
from exporter.capacity.cost_shares import charge, node_costs, of_nodes
from exporter.capacity.workloads import label_of
from exporter.config.settings import Detail
from exporter.kube.kinds import table
from exporter.kube.kinds.kind import Kind
from exporter.kube.kinds.scope import Requests, Scope
from exporter.model.grouping import group
from exporter.model.human import counted
from exporter.model.records import Pod
from exporter.queries.cost_table import OF_NODES, UNALLOCATED, Share, Table, levels_of, rows_of
from exporter.queries.query import Query

_LEVELS = (*OF_NODES, "namespace", "workload")
_MOST_LEVELS = 12


class Part(Struct, frozen=True):
    shares: Sequence[Share] = ()
    notes: Sequence[str] = ()
    errors: Sequence[str] = ()


class Cost(Query[Part, Table], frozen=True, kw_only=True):
    groups: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    """Only what the pods of these pay."""

    def __post_init__(self) -> None:
        if len(self.groups) > _MOST_LEVELS:
            raise ValueError(f"there are more than the limit of {_MOST_LEVELS} groups")
        if unknown := [each for each in self.groups if each not in _LEVELS and not each.startswith("label:")]:
            raise ValueError(f"{unknown[0]!r} is not one of {', '.join(_LEVELS)} or label:KEY")

    @property
    def detail(self) -> Detail:
        return "workload" if "workload" in self.groups else "namespace"

    @property
    def label_keys(self) -> Mapping[str, Iterable[str]]:
        return {"any": self._labels}

    def reads(self, scope: Scope) -> Requests:
        if not self.needs_pods:
            return scope.requests(PRICED_KINDS)
        kinds: list[Kind[Any]] = [*PRICED_KINDS, table.PODS, table.RESOURCE_CLAIMS]
        kinds += [table.NAMESPACES] * bool(self._labels)
        # Without usage, pods pay for their requests.
        usage = [structs.replace(each, optional=True) for each in scope.requests([table.POD_USAGE])]
        return [*scope.requests(kinds), *usage]

    def ask(self, scope: Scope, assessment: Assessment) -> Part:
        prices, known = scope.settings.prices, assessment.snapshot.known
        if prices is None:
            return Part(errors=["there are no prices: set `prices` in the config"])
        if scope.namespaces:
            return Part(errors=["cost needs its nodes and all its pods, but `namespaces` is set"])
        if "nodes" not in known or (self.needs_pods and "pods" not in known):
            return Part(errors=["its nodes or pods are unknown, so it is left out"])
        shares = [
            Share(path, prices.currency, costs) for path, costs in self.shares(scope, assessment) if costs
        ]
        return Part(shares, list(self._notes(assessment)), list(self._errors(assessment)))

    def combine(self, parts: Mapping[str, Part]) -> Table:
        rows = rows_of([share for part in parts.values() for share in part.shares], HOURS_A_MONTH)
        notes = [f"{cluster}: {note}" for cluster, part in parts.items() for note in part.notes]
        errors = [f"{cluster}: {error}" for cluster, part in parts.items() for error in part.errors]
        if not (rows or errors):
            notes.append(
                f"found no pods in {', '.join(self.namespaces)}" if self.namespaces else "found no nodes"
            )
        return Table(levels_of(self.groups), rows, notes=notes, errors=errors)

    def shares(self, scope: Scope, assessment: Assessment) -> Iterator[tuple[tuple[str, ...], Costs]]:
        levels = levels_of(self.groups)
        namers = [_namer(level, assessment) for level in levels if level not in OF_NODES]
        pools = [(each.name, each.nodes) for each in assessment.pools]
        for pool, nodes in pools if "pool" in levels else [("", assessment.nodes)]:
            fixed = {"cluster": scope.cluster, "pool": pool}
            if not self.namespaces:
                path = tuple(fixed.get(level, UNALLOCATED) for level in levels)
                yield path, of_nodes(assessment, nodes, unallocated=self.needs_pods)
            pods = [each for info in nodes for each in info.pods] if self.needs_pods else []
            if only := set(self.namespaces):
                pods = [each for each in pods if each.pod.template.namespace in only]
            for names, members in group(
                pods, lambda each: tuple([name(each.pod) for name in namers])
            ).items():
                rest = iter(names)
                path = tuple(fixed[level] if level in fixed else next(rest) for level in levels)
                yield path, charge(members, assessment.once(node_costs)).cost

    @property
    def _labels(self) -> list[str]:
        return [level.removeprefix("label:") for level in self.groups if level.startswith("label:")]

    @property
    def needs_pods(self) -> bool:
        return bool(self.namespaces) or not set(levels_of(self.groups)) <= set(OF_NODES)

    def _notes(self, assessment: Assessment) -> Iterator[str]:
        if assessment.excluded:
            yield f"left out {counted(len(assessment.excluded), 'excluded node')}, and any pods there"
        if self.needs_pods and assessment.orphans:
            yield f"left out {counted(assessment.orphans, 'pod')} on unknown nodes"
        if self.needs_pods and (unsampled := assessment.bound.figures.unsampled):
            yield f"charged {counted(unsampled, 'pod')} with no sample of usage by request alone"

    def _errors(self, assessment: Assessment) -> Iterator[str]:
        yield from unpriced(assessment)
        snapshot, priced = assessment.snapshot, assessment.once(tariffs).values()
        if self._labels and "namespaces" not in snapshot.known:
            yield "the labels of namespaces are unknown, so only those of pods count"
        has_devices = any(resource.startswith("dra:") for each in priced for resource in each.shares)
        if self.needs_pods and has_devices and assessment.devices.allocated is None:
            yield "ResourceClaims are unknown, so all DRA devices show as unallocated"


def _namer(level: str, assessment: Assessment) -> Callable[[Pod], str]:
    if level == "namespace":
        return lambda pod: pod.template.namespace
    if level == "workload":
        return lambda pod: pod.template.workload_name(assessment.settings.workload_kinds)
    return lambda pod: label_of(pod, level.removeprefix("label:"), assessment.snapshot)
