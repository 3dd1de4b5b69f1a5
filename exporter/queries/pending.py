"""What waits for a node or for a quota, and what would help."""

from collections.abc import Mapping

from msgspec import Struct

from exporter.capacity.assessment import Assessment
from exporter.config.settings import Detail
from exporter.kube.kinds import table
from exporter.kube.kinds.scope import Requests, Scope
from exporter.placement.lookup import Lookup
from exporter.placement.simulation import MOVING_KINDS
from exporter.placement.waiting import CONTROLLERS, Waiting, as_they_stand, refused, without_nodes
from exporter.queries.query import Query, Result

_ADMISSION = (*CONTROLLERS, table.QUOTAS, table.LIMIT_RANGES)


class Part(Struct, frozen=True):
    answered: bool
    rows: list[Waiting] = []
    unseen: str = ""
    """Why some refused replicas may be missing."""


class PendingResult(Result):
    clusters: dict[str, list[Waiting]]
    """Those that were read. The longest wait comes first."""


class Pending(Query[Part, PendingResult], frozen=True, kw_only=True):
    namespace: str = ""
    """Empty is all of them."""
    in_brief: bool = False
    """Without what would help, and without the replicas that a quota refuses."""

    @property
    def simulates(self) -> bool:
        return not self.in_brief

    @property
    def detail(self) -> Detail:
        return "workload" if self.in_brief else "pod"  # a bare pod is named

    def reads(self, scope: Scope) -> Requests:
        # All pods are needed even for one namespace, as they fill the nodes.
        everywhere = scope.requests([*MOVING_KINDS, table.RUNTIME_CLASSES, table.PRIORITY_CLASSES])
        return [*everywhere, *scope.requests(_ADMISSION, filter(None, [self.namespace]))]

    def ask(self, scope: Scope, assessment: Assessment) -> Part:
        snapshot = assessment.snapshot
        if "pods" not in snapshot.known:
            return Part(answered=False)
        lookup = Lookup(snapshot, is_whole=bool(scope.default_namespace))
        if self.in_brief:
            rows = list(as_they_stand(assessment, self.namespace))
        else:
            rows = [*without_nodes(assessment, lookup, self.namespace), *refused(lookup, self.namespace)]
        rows.sort(key=lambda row: (-(row.age or 0), row.namespace, row.workload))
        unseen = next(filter(None, (lookup.unread(kind, self.namespace) for kind in _ADMISSION)), "")
        if snapshot.assumed.issuperset(kind.source for kind in CONTROLLERS):
            unseen = "the file has no replicasets, statefulsets, daemonsets or jobs"
        return Part(answered=True, rows=rows, unseen=unseen)

    def combine(self, parts: Mapping[str, Part]) -> PendingResult:
        notes = [
            f"{name}: replicas that a quota refuses may be missing, as {part.unseen}"
            for name, part in parts.items()
            if part.unseen
        ]
        return PendingResult({name: part.rows for name, part in parts.items() if part.answered}, notes=notes)
