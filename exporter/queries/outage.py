"""Who would be left without a node if some were lost."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from exporter.capacity.assessment import Assessment
from exporter.config.settings import Detail
from exporter.kube.kinds.scope import Requests, Scope
from exporter.model.human import counted
from exporter.model.selectors import Requirement, parse_selector
from exporter.placement import words
from exporter.placement.cluster import Cluster
from exporter.placement.nodes import ZONE
from exporter.placement.outage import Loss, Outage, losses, outage
from exporter.placement.simulation import MOVING_KINDS, knows_nodes_and_pods
from exporter.placement.verdict import CANNOT_TELL, Effort, Verdict, worst_of
from exporter.queries.fit_inputs import unknown_cluster
from exporter.queries.query import Query, Result, selector_keys


class Part(Struct, frozen=True):
    outage: Outage | None = None
    """None if the cluster has no such nodes."""
    unknown: str = ""
    """Why nothing can be said."""


class OutageResult(Result):
    verdict: Verdict
    clusters: dict[str, Outage]
    unknown: dict[str, str]


class SimulateOutage(Query[Part, OutageResult], frozen=True, kw_only=True):
    """One of the fields says what is lost."""

    nodes: tuple[str, ...] = ()
    zone: str = ""
    selector: str = ""
    worst: Loss | None = None

    def __post_init__(self) -> None:
        selector_keys(self.selector)
        if sum(map(bool, (self.nodes, self.zone, self.selector.strip(), self.worst))) != 1:
            raise ValueError("give one of nodes, zone, selector and worst")

    @property
    def simulates(self) -> bool:
        return True

    @property
    def detail(self) -> Detail:
        return "pod"

    @property
    def label_keys(self) -> Mapping[str, Iterable[str]]:
        return {"nodes": selector_keys(self.selector)}

    def reads(self, scope: Scope) -> Requests:
        return [] if scope.namespaces else scope.requests(MOVING_KINDS)

    def ask(self, scope: Scope, assessment: Assessment) -> Part:
        if scope.namespaces or not knows_nodes_and_pods(assessment):
            return Part(unknown=unknown_cluster(scope, assessment))
        cluster = Cluster(assessment)
        if self.worst:
            found = losses(cluster, self.worst, Effort())
            return Part(found.worst if found else None)
        if self.nodes:
            chosen = cluster.named(self.nodes)
            title = words.some(cluster.nodes.names(chosen))
        else:
            in_zone = (Requirement(ZONE, "In", (self.zone,)),)
            chosen = cluster.nodes.labelled(in_zone if self.zone else parse_selector(self.selector))
            title = f"zone {self.zone}" if self.zone else f"the nodes with {self.selector}"
        lost = chosen & cluster.present
        return Part(outage(cluster, title, lost, chosen, Effort()) if lost else None)

    def combine(self, parts: Mapping[str, Part]) -> OutageResult:
        clusters = {name: part.outage for name, part in parts.items() if part.outage}
        unknown = {name: part.unknown for name, part in parts.items() if part.unknown}
        errors = [] if unknown else list(self._not_found(clusters))
        verdicts = [each.verdict for each in clusters.values()] + [CANNOT_TELL] * bool(unknown or errors)
        notes = [f"{name}: {note}" for name, each in clusters.items() for note in _notes(each)]
        return OutageResult(worst_of(verdicts), clusters, unknown, notes=notes, errors=errors)

    def _not_found(self, clusters: Mapping[str, Outage]) -> Iterator[str]:
        found = {name for each in clusters.values() for name in each.nodes}
        if missing := [name for name in self.nodes if name not in found]:
            yield f"found no {words.some(missing)}"
        elif not clusters and (self.zone or self.worst == "zone"):
            yield f"found no node with the label {ZONE}{self.zone and f'={self.zone}'}"
        elif not clusters:
            yield f"found no node{self.selector and f' with {self.selector}'}"


def _notes(found: Outage) -> Iterator[str]:
    if found.bare_pods:
        yield f"no controller would make {words.some(found.bare_pods, 'pod')} again"
    if found.waiting_for_deletion:
        yield (
            f"until the lost nodes are deleted, topology spread still counts them, and at least "
            f"{counted(found.waiting_for_deletion, 'more pod')} would wait; "
            "nodeTaintsPolicy: Honor avoids that"
        )
