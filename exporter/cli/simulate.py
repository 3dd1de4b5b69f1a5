"""kubecap simulate outage and kubecap simulate consolidation."""

from typing import TYPE_CHECKING, Literal

import click

from exporter.cli.options import SELECTOR, Target, asks_server, list_option, output_option, reads_once
from exporter.cli.recommend_options import HistoryFlags, history_options

if TYPE_CHECKING:
    from exporter.kube.kinds.scope import Requests, Scope
    from exporter.queries.consolidation import ConsolidationResult


@click.group()
def simulate() -> None:
    """Try an outage or a consolidation on paper.

    \b
    Examples:
      kubecap simulate outage --worst zone --demo
      kubecap simulate consolidation --demo
    """


@simulate.command()
@reads_once
@asks_server
@list_option("--node", "nodes", metavar="names", help="Lose these nodes.")
@click.option("--zone", metavar="ZONE", help="Lose this zone.")
@click.option("-l", "--selector", type=SELECTOR, help="Lose the nodes whose labels match.")
@click.option("--worst", type=click.Choice(["node", "zone"]), help="Lose the one that strands the most pods.")
@output_option("json")
def outage(
    target: Target,
    *,
    nodes: tuple[str, ...],
    zone: str | None,
    selector: str | None,
    worst: Literal["node", "zone"] | None,
    output: str,
) -> None:
    """Show which pods would be left without a node, and why.

    Exits with 0 if none would, with 3 if some would, and with 1 if it cannot tell.

    \b
    Examples:
      kubecap simulate outage --worst node --demo
      kubecap simulate outage --zone eu-west-1a
      kubecap simulate outage -l karpenter.sh/capacity-type=spot
    """
    if sum(map(bool, (nodes, zone, selector and selector.strip(), worst))) != 1:
        raise click.UsageError("give one of --node, --zone, -l and --worst")

    from exporter.cli.ask import ask
    from exporter.cli.simulate_output import show_outage
    from exporter.queries.outage import SimulateOutage

    query = SimulateOutage(nodes=nodes, zone=zone or "", selector=selector or "", worst=worst)
    show_outage(ask(target, query), output)


@simulate.command()
@reads_once
@asks_server
@click.option("--pods", "by_pod", is_flag=True, help="Add a line for each pod that would move.")
@click.option("--recommended", is_flag=True, help="First apply the requests that `recommend` advises.")
@history_options
@output_option("json")
def consolidation(
    target: Target, *, by_pod: bool, recommended: bool, history: HistoryFlags, output: str
) -> None:
    """Show which nodes could go together, and what holds the rest.

    \b
    Examples:
      kubecap simulate consolidation --demo -C prod-eu
      kubecap simulate consolidation --pods
      kubecap simulate consolidation --recommended --prometheus.url http://localhost:9090
    """
    if history != HistoryFlags() and not recommended:
        raise click.UsageError("--history, --source and the --prometheus flags go with --recommended")
    if recommended and target.servers.urls:
        raise click.UsageError(
            "--recommended needs history, so it does not go with --server or KUBECAP_SERVER"
        )

    from exporter.cli.ask import ask
    from exporter.cli.simulate_output import show_consolidation
    from exporter.queries.consolidation import SimulateConsolidation

    result = _with_advice(target, history) if recommended else ask(target, SimulateConsolidation())
    show_consolidation(result, output, by_pod=by_pod)


def _with_advice(target: Target, history: HistoryFlags) -> "ConsolidationResult":
    from exporter.cli.read_clusters import read_clusters
    from exporter.cli.recommend_history import Recommender
    from exporter.placement.resizing import NewRequests
    from exporter.queries.consolidation import SimulateConsolidation

    recommender = Recommender(target, history)

    def reads(scope: "Scope") -> "Requests":
        ours = SimulateConsolidation().reads(scope)
        kinds = {each.kind for each in ours}
        return ours and [*ours, *(each for each in recommender.reads(scope) if each.kind not in kinds)]

    read = read_clusters(target, reads)
    new_requests = tuple(NewRequests(*key, amounts) for key, amounts in recommender.requests(read).items())
    return read.join(SimulateConsolidation(new_requests=new_requests).answer(read.clusters))
