"""A row for each cluster, pool, node, namespace, workload, pod or quota."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct, structs

from exporter.capacity import cost_shares
from exporter.capacity.allocation import Columns
from exporter.capacity.assessment import Assessment
from exporter.capacity.ceilings import Ceiling, ceilings
from exporter.capacity.cost import Costs, monthly
from exporter.capacity.figures import PodUsage
from exporter.capacity.nodes import NodeInfo, Totals
from exporter.capacity.shares import Fullest, Shares, fullest, shares_of
from exporter.capacity.workloads import Namespace, PodTotals, Workload, measure
from exporter.kube.kinds.quotas import Quota
from exporter.model.quantity import CPU, NOTHING, PODS, SAMPLED, Amounts, whole_units

_OF_NODES = ("capacity", "allocatable", "requests", "limits", "usage", "schedulable", "reclaimable", "idle")


class Row(Struct, frozen=True, gc=False):
    cluster: str
    name: str
    facts: Mapping[str, str] = {}
    """Where it is and what it is, such as `pool`, `namespace`, `kind` and `state`."""
    counts: Mapping[str, int] = {}
    """Such as `nodes`, `pods` and `pending`. What is unknown is missing."""
    amounts: Columns = {}
    """By measure, then by resource."""
    shares: Shares = {}
    fullest: Fullest | None = None
    monthly_cost: float | None = None
    monthly_idle_cost: float | None = None
    currency: str = ""


def of_cluster(name: str, assessment: Assessment) -> Row:
    row = _of_nodes(name, name, assessment.totals, assessment.nodes, assessment)
    known = assessment.snapshot.known
    counts = dict(row.counts) if "nodes" in known else {}
    if "pods" in known:
        counts |= {"pods": len(assessment.bound), "pending": len(assessment.waiting)}
    growth = assessment.once(ceilings).growth if known >= {"nodes", "pods"} else NOTHING
    return structs.replace(row, counts=counts, amounts={**row.amounts, "growth": growth})


def of_pools(cluster: str, assessment: Assessment) -> Iterator[Row]:
    present = {pool.name: pool for pool in assessment.pools}
    for name, ceiling in (
        assessment.once(ceilings).pools.items() if "nodes" in assessment.snapshot.known else ()
    ):
        pool = present.get(name)
        row = _of_nodes(
            cluster, name, pool.totals if pool else Totals({}, {}), pool.nodes if pool else (), assessment
        )
        more = {} if ceiling.more_nodes is None else {"more_nodes": ceiling.more_nodes}
        growth = ceiling.growth if "pods" in assessment.snapshot.known else NOTHING
        amounts = {**row.amounts, "ceiling": ceiling.capacity, "growth": growth}
        yield structs.replace(
            row, facts={"scaling": _scaling(ceiling)}, counts={**row.counts, **more}, amounts=amounts
        )


def _scaling(ceiling: Ceiling) -> str:
    if ceiling.autoscaled:
        return "unlimited" if ceiling.is_unlimited else "autoscaled"
    return "unknown" if ceiling.more_nodes is None else "fixed"


def facts_of_node(info: NodeInfo) -> dict[str, str]:
    node = info.node
    facts = {
        "pool": info.pool,
        "zone": node.zone,
        "instance_type": node.instance_type,
        "capacity_type": node.capacity_type,
    }
    return {**facts, "state": node.state}


def of_node(cluster: str, info: NodeInfo, assessment: Assessment) -> Row:
    row = _of_nodes(cluster, info.node.name, info.totals, [info], assessment)
    return structs.replace(row, facts=facts_of_node(info))


def _of_nodes(
    cluster: str, name: str, totals: Totals, nodes: Sequence[NodeInfo], assessment: Assessment
) -> Row:
    shares = shares_of(totals)
    states: Counter[str] = Counter(each.node.state for each in nodes if each.node.state != "ready")
    pods = {"pods": totals.requests[PODS]} if totals.requests else {}
    priced, currency = assessment.once(cost_shares.node_costs), _currency(assessment)
    unpriced = {"unpriced_nodes": sum(each.node.name not in priced for each in nodes)} if currency else {}
    return Row(
        cluster,
        name,
        counts={"nodes": len(nodes), **pods, **states, **unpriced},
        amounts={each: getattr(totals, each) for each in _OF_NODES},
        shares=shares,
        fullest=fullest(shares) if totals.requests else None,  # usage alone would look roomy
        monthly_cost=_monthly(cost_shares.of_nodes(assessment, nodes)),
        currency=currency,
    )


def of_namespace(cluster: str, namespace: Namespace, assessment: Assessment) -> Row:
    labels = assessment.snapshot.namespace_labels(namespace.name)
    exported = {
        f"label:{key}": labels[key] for key in assessment.settings.export_labels.namespaces if key in labels
    }
    charge = (
        assessment.once(cost_shares.namespace_charges)[namespace.name] if assessment.settings.prices else None
    )
    return _of_pods(Row(cluster, namespace.name, exported), namespace.totals, charge, assessment)


def facts_of_workload(workload: Workload) -> dict[str, str]:
    key = workload.key
    return {
        "namespace": key.namespace,
        "kind": key.kind,
        **{f"label:{name}": value for name, value in key.labels},
    }


def of_workload(cluster: str, workload: Workload, assessment: Assessment) -> Row:
    charge = (
        assessment.once(cost_shares.workload_charges)[workload.key] if assessment.settings.prices else None
    )
    row = _of_pods(
        Row(cluster, workload.key.name, facts_of_workload(workload)), workload.totals, charge, assessment
    )
    return structs.replace(row, amounts={**row.amounts, "peak": workload.peak})


def of_pod(cluster: str, workload: Workload, pod: PodUsage, assessment: Assessment) -> Row:
    key = workload.key
    facts = {"namespace": key.namespace, "workload": key.name, "kind": key.kind, "node": pod.pod.node}
    charge = (
        cost_shares.charge([pod], assessment.once(cost_shares.node_costs))
        if assessment.settings.prices
        else None
    )
    return _of_pods(Row(cluster, pod.pod.name, facts), measure([pod]), charge, assessment)


def _of_pods(row: Row, totals: PodTotals, charge: cost_shares.Charge | None, assessment: Assessment) -> Row:
    pods = totals.requests.get(PODS, 0)
    unknown = dict.fromkeys(SAMPLED if pods else ())
    return structs.replace(
        row,
        counts={"pods": pods, "pending": totals.pending.get(PODS, 0)},
        amounts={
            "requests": totals.requests,
            "limits": totals.limits,
            "usage": {**unknown, **totals.usage},
            "idle": {**unknown, **totals.idle},
            "pending": totals.pending,
            "hpa_growth": totals.hpa_growth,
        },
        monthly_cost=_monthly(charge.cost) if charge else None,
        monthly_idle_cost=_monthly(charge.idle) if charge and len(totals.idle) == len(SAMPLED) else None,
        currency=_currency(assessment),
    )


def of_quotas(cluster: str, quotas: Iterable[Quota]) -> Iterator[Row]:
    """One for each key."""
    for quota in quotas:
        for key, hard in quota.hard.items():
            resource, used = key.removeprefix("requests.").removeprefix("limits."), quota.used[key]
            amounts: dict[str, Amounts] = {
                side: {resource: nanos if resource == CPU else whole_units(nanos)}
                for side, nanos in (("hard", hard), ("used", used))
            }
            # A limit of 0 forbids something, and is no shortage.
            share = Fullest(used / hard, resource, "used") if hard else None
            yield Row(
                cluster,
                quota.name,
                {"namespace": quota.namespace, "key": key},
                amounts=dict(amounts),
                fullest=share,
            )


def _currency(assessment: Assessment) -> str:
    return assessment.settings.prices.currency if assessment.settings.prices else ""


def _monthly(costs: Costs) -> float | None:
    return monthly(sum(costs.values())) if costs else None
