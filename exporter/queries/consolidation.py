"""Which nodes could go together, and what that would save."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from exporter.capacity.assessment import Assessment
from exporter.capacity.cost import monthly
from exporter.config.settings import Detail
from exporter.kube.kinds import table
from exporter.kube.kinds.scope import Requests, Scope
from exporter.model.quantity import Amounts, total
from exporter.placement import words
from exporter.placement.cluster import Cluster
from exporter.placement.consolidation import Consolidation, consolidate
from exporter.placement.resizing import NewRequests
from exporter.placement.simulation import SIMULATED_KINDS, Simulation, knows_nodes_and_pods, node_prices
from exporter.placement.verdict import Effort
from exporter.queries.fit_inputs import assumed_none, unknown_cluster
from exporter.queries.query import Query, Result


class Part(Struct, frozen=True):
    consolidation: Consolidation | None = None
    unknown: str = ""
    """Why there is none."""
    currency: str = ""
    assumed: list[str] = []


class Saving(Struct, frozen=True):
    """Of one cluster."""

    consolidation: Consolidation
    allocatable: Amounts
    """Of the nodes that can go."""
    monthly: float | None
    """None unless each of them has a price."""
    currency: str


class ConsolidationResult(Result):
    clusters: dict[str, Saving]


class SimulateConsolidation(Query[Part, ConsolidationResult], frozen=True, kw_only=True):
    new_requests: tuple[NewRequests, ...] = ()
    """They are applied first."""

    @property
    def simulates(self) -> bool:
        return True

    @property
    def detail(self) -> Detail:
        return "pod"

    def reads(self, scope: Scope) -> Requests:
        return [] if scope.namespaces else scope.requests(SIMULATED_KINDS)

    def ask(self, scope: Scope, assessment: Assessment) -> Part:
        if scope.namespaces or not knows_nodes_and_pods(assessment):
            return Part(unknown=unknown_cluster(scope, assessment))
        cluster = Cluster(
            assessment, resized=[each for each in self.new_requests if each.cluster == scope.cluster]
        )
        return Part(
            consolidate(cluster, node_prices(assessment), Effort()),
            currency=_currency(scope),
            assumed=assumed_none(assessment.snapshot, [table.DISRUPTION_BUDGETS]),
        )

    def recall(self, scope: Scope, simulation: Simulation) -> Part:
        """What `ask` gave, with no new requests, when the exporter last simulated."""
        return Part(simulation.consolidation, currency=_currency(scope))

    def combine(self, parts: Mapping[str, Part]) -> ConsolidationResult:
        result = ConsolidationResult({})
        for name, part in parts.items():
            result.notes += [f"{name}: {note}" for note in _notes(part)]
            if (found := part.consolidation) is None:
                result.errors.append(f"{name}: cannot tell, as {part.unknown}")
                continue
            prices = [each.hourly_price for each in found.removable]
            saving = monthly(sum(filter(None, prices))) if part.currency and None not in prices else None
            size = total([each.allocatable for each in found.removable])
            result.clusters[name] = Saving(found, size, saving, part.currency)
            if unknown := [each.name for each in found.nodes if each.is_unknown]:
                result.errors.append(f"{name}: cannot tell whether {words.some(unknown)} could go")
        return result


def _currency(scope: Scope) -> str:
    return scope.settings.prices.currency if scope.settings.prices else ""


def _notes(part: Part) -> Iterator[str]:
    if part.assumed:
        yield f"the file has no {', '.join(part.assumed)}, so there are taken to be none"
    if part.consolidation and (pods := part.consolidation.outgrown):
        yield f"with the new requests, {words.some(pods, 'pod')} would need more room than there is today"
    if part.consolidation and (budgets := part.consolidation.strained_budgets):
        yield f"the drain will go in steps, because of the {words.some(budgets, 'disruption budget')}"
