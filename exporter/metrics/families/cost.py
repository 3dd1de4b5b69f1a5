"""What nodes and pods cost. Without `prices`, none of this is worked out."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from exporter.capacity.cost import Costs, in_currency, tariffs
from exporter.capacity.cost_shares import Charge, namespace_charges, of_nodes, workload_charges
from exporter.capacity.workloads import PodTotals
from exporter.metrics import text
from exporter.metrics.families.measures import OF_BOTH, OF_NODES, POD_USAGE
from exporter.metrics.family import Family, Needs, values
from exporter.metrics.view import View

_Rows = Iterable[tuple[str, Costs]]
_Charges = Iterable[tuple[str, Charge, PodTotals]]


def _money(name: str, meaning: str, rows: Callable[[View], _Rows], needs: Needs) -> Family[View]:
    def priced(view: View) -> _Rows:
        return () if view.assessment.settings.prices is None else rows(view)

    return Family(
        f"kubecap_{name}",
        meaning,
        "resource",
        needs,
        priced,
        partial(text.amount_lines, zeros=None, scale=in_currency),
    )


def _cluster(view: View, *, unallocated: bool = False) -> _Rows:
    return [(view.cluster, of_nodes(view.assessment, view.assessment.nodes, unallocated=unallocated))]


def _pools(view: View, *, unallocated: bool = False) -> _Rows:
    for labels, pool in view.pools.items():
        yield labels, of_nodes(view.assessment, pool.nodes, unallocated=unallocated)


def _nodes(view: View) -> _Rows:
    priced = view.assessment.once(tariffs)
    return [(t, priced[info.node.name].shares) for t, info in view.nodes.items() if info.node.name in priced]


def _namespaces(view: View) -> _Charges:
    charges = view.assessment.once(namespace_charges)
    return [(labels, charges[each.name], each.totals) for labels, each in view.namespaces.items()]


def _workloads(view: View) -> _Charges:
    charges = view.assessment.once(workload_charges)
    return [(labels, charges[each.key], each.totals) for labels, each in view.workloads.items()]


def _of_pods(level: str, charges: Callable[[View], _Charges]) -> list[Family[View]]:
    def cost(view: View) -> _Rows:
        return [(labels, charge.cost) for labels, charge, _ in charges(view)]

    def idle(view: View) -> _Rows:
        for labels, charge, totals in charges(view):
            yield labels, {resource: charge.idle[resource] for resource in totals.idle if charge.idle}

    return [
        _money(f"{level}_cost", "What its pods pay an hour for the nodes that they are on.", cost, OF_BOTH),
        _money(
            f"{level}_idle_cost", "The part of that which pays for `idle`.", idle, (*OF_NODES, *POD_USAGE)
        ),
    ]


def _unpriced_nodes(view: View) -> Iterator[text.Row]:
    if view.assessment.settings.prices is not None:
        yield view.cluster, len(view.assessment.nodes) - len(view.assessment.once(tariffs))


def _currency(view: View) -> Iterator[text.Row]:
    if (prices := view.assessment.settings.prices) is not None:
        yield text.labels({"currency": prices.currency}, after=view.cluster), 1


_NODES = "What its nodes cost an hour, whatever their state."
_UNALLOCATED = "The part of its nodes' cost that no pod is charged for."

FAMILIES = [
    _money("cluster_cost", _NODES, _cluster, OF_NODES),
    _money("pool_cost", _NODES, _pools, OF_NODES),
    _money("node_cost", "The node's hourly price, split over its resources.", _nodes, OF_NODES),
    _money("cluster_unallocated_cost", _UNALLOCATED, partial(_cluster, unallocated=True), OF_BOTH),
    _money("pool_unallocated_cost", _UNALLOCATED, partial(_pools, unallocated=True), OF_BOTH),
    *_of_pods("namespace", _namespaces),
    *_of_pods("workload", _workloads),
    values(
        "cluster_unpriced_nodes",
        "Nodes with no price. They and their pods are in no cost figure.",
        _unpriced_nodes,
        needs=OF_NODES,
    ),
    values("cluster_currency_info", "Always 1. The currency of the cost figures.", _currency, "currency"),
]
