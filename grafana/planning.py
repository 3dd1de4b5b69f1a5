"""Planning: when pools run out, what an outage would strand, and where the devices are."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from grafana import queries as q
from grafana.board import all_of, board, link, resource_picker
from grafana.cluster import stranded_stat
from grafana.looks import COUNT, FULLNESS, NOTICE, PART, SHARE, STRANDED, WEEKS
from grafana.panels import Column, Panel, Rows, graph, stat, table
from grafana.promql import CLUSTER, DEVICES

picked = q.pools.where(q.PICKED)
TO_THE_POOL = {"pool": link("cluster", *q.POOL)}
FORECAST = (
    "Weeks to full are the forecast of the alert KubecapPoolFillingUp, up to the autoscaler's limit. "
    "They need kubecap's recording rules, and a week of their history."
)
CAUSES = {
    "No room": ("room", STRANDED),
    "Pinned": ("pinned", STRANDED),
    "Needs growth": ("growth", COUNT),
    "Cannot tell": ("unknown", NOTICE),
}


def summary() -> list[Panel]:
    return [
        stat(
            "Soonest full, in weeks",
            f"Of the pools that have a forecast. {FORECAST}",
            f"min({q.weeks_to_full()})",
            WEEKS,
            width=5,
        ),
        stat("Pools with no forecast", "The table says why.", q.POOLS_WITHOUT_FORECAST, NOTICE, width=5),
        stranded_stat("node", width=5),
        stranded_stat("zone", width=5),
        stat(
            "Removable nodes",
            "Nodes that could all be drained together. `kubecap simulate consolidation` names them.",
            q.sum_or_unknown(q.REMOVABLE_NODES, q.POOLS, *q.POOL),
            COUNT,
            width=4,
        ),
    ]


def ceilings() -> list[Panel]:
    return [
        table(
            "Ceilings and weeks to full",
            "Ceiling is the capacity at the autoscaler's limit, and Growth what it may still add for pods. "
            f"Taken is the part of allocatable plus growth that cannot be handed out. {FORECAST}",
            Rows(q.POOL, "Taken", TO_THE_POOL, note=("no_forecast", q.WHY_NO_FORECAST), height=12),
            [
                Column("Capacity", picked.total("pool_capacity", *q.POOL)),
                Column("Ceiling", picked.total("pool_ceiling", *q.POOL)),
                Column("Growth", picked.total("pool_growth", *q.POOL)),
                Column("Taken", q.TAKEN, FULLNESS),
                *(
                    Column(f"Weeks: {resource}", q.weeks_to_full(f'resource="{resource}"'), WEEKS)
                    for resource in ("cpu", "memory", "pods")
                ),
            ],
        ),
        graph(
            "Taken, up to the ceiling",
            "The history that the forecast is made from. At 90% a pool is nearly full.",
            {"{{" + CLUSTER + "}} {{pool}}": q.TAKEN},
            SHARE,
            width=24,
        ),
    ]


def outages() -> list[Panel]:
    def stranded(loss: str, *more: Column) -> Panel:
        of_loss = q.pools.where(f'loss="{loss}"')
        return table(
            f"Pods stranded by a {loss} loss",
            "No room: more nodes would place them. Pinned: no node added elsewhere would. Needs growth: the "
            f"autoscaler could. Each is at the {loss} that is worst for it, so do not add them. "
            f"`kubecap simulate outage --worst {loss}` names the pods.",
            Rows(q.POOL, "No room", TO_THE_POOL, described_by=q.POOLS),
            [
                *(
                    Column(
                        title, of_loss.where(f'cause="{cause}"').total("pool_stranded_pods", *q.POOL), look
                    )
                    for title, (cause, look) in CAUSES.items()
                ),
                *more,
            ],
            width=13 if more else 11,
        )

    return [stranded("node", Column("Removable nodes", q.REMOVABLE_NODES, COUNT)), stranded("zone")]


def devices() -> list[Panel]:
    scope, by = q.pools.where(DEVICES), (*q.POOL, "resource")
    physical = q.with_label(q.pools.total("pool_physical_gpus", *q.POOL), "resource", "nvidia.com/gpu")
    columns = [
        Column("Allocatable", scope.total("pool_allocatable", *by), COUNT),
        Column("Physical GPUs", physical, COUNT),
        Column("Requested", scope.share("pool_requests", "pool_allocatable", *by), PART),
        Column("Schedulable", scope.total("pool_schedulable", *by), COUNT),
        Column("Largest slot", scope.aggregate("max", scope.every_replica("node_schedulable"), *by), COUNT),
        Column("Ceiling", scope.total("pool_ceiling", *by), COUNT),
    ]
    return [
        table(
            "Devices by pool",
            "GPUs and other extended resources, and DRA's devices as `dra:`. More allocatable than physical "
            "GPUs means time slices. Largest slot is the most that is schedulable on one node.",
            Rows(
                by,
                "Allocatable",
                {"pool": link("cluster", *by, keep=())},
                only=q.any_above_zero(scope, by, "pool_allocatable", "pool_requests", "pool_ceiling"),
                height=6,
            ),
            columns,
        )
    ]


def dashboard() -> Dashboard:
    return board(
        "planning",
        "When pools run out, what an outage would strand, and where the devices are.",
        [all_of("cluster", q.CLUSTER_NAMES), all_of("pool", q.POOL_NAMES), resource_picker(q.NODE_RESOURCES)],
        {
            "Planning": summary(),
            "Ceilings: $resource": ceilings(),
            "Outages": outages(),
            "Devices": devices(),
        },
        since="14d",
    )
