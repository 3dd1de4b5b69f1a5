"""Cluster: pools, nodes, what waits, what still fits, and how evenly the load lies."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from grafana import queries as q
from grafana.board import all_of, board, link, resource_picker, some_of
from grafana.fleet import fullness
from grafana.looks import COUNT, FULLNESS, NOTICE, SHARE, TROUBLE
from grafana.panels import Column, Panel, Rows, graph, stat, table
from grafana.promql import CLUSTER

picked = q.pools.where(q.PICKED)
cluster_pods = q.clusters.where(q.PODS)
NODE_FACTS = ("state", "zone", "instance_type")
STRANDED = (
    "At least so many pods would find no other node after the worst loss of one {}, whatever autoscalers do. "
    "A dash means that kubecap cannot tell."
)


def stranded_stat(loss: str, width: int) -> Panel:
    return stat(
        f"{loss.capitalize()} loss strands", STRANDED.format(loss), q.stranded(loss), TROUBLE, width=width
    )


def total(measure: str) -> str:
    return f"sum({q.of_chosen_pools(measure)})"


def summary() -> list[Panel]:
    return [
        stat("Nodes", "Nodes in any state.", q.pools.total("node_info"), COUNT),
        *fullness(picked, "pool", q.of_chosen_pools("usage")),
        stat("Schedulable", "What the scheduler can still hand out.", total("schedulable")),
        stat("Largest slot", "The most that is schedulable on any one node.", q.largest_slot()),
        stranded_stat("node", width=3),
        stat(
            "Pending pods",
            "Pods that wait for a node, in any pool.",
            cluster_pods.total("cluster_pending"),
            NOTICE,
        ),
    ]


def pools() -> list[Panel]:
    requested = picked.share("pool_requests", "pool_allocatable", *q.POOL)
    used = q.used(picked, picked.total("pool_usage", *q.POOL), q.POOL, *q.POOL)
    return [
        table(
            "Pools",
            "A Largest slot far below Schedulable means that the room is in fragments. "
            f"Stranded: {STRANDED.format('node')}",
            Rows(
                [*q.POOL, "autoscaled"],
                "Requested",
                {"pool": link("cluster", *q.POOL), CLUSTER: link("teams", CLUSTER)},
                described_by=q.pools.total("pool_info", *q.POOL, "autoscaled"),
                height=7,
            ),
            [
                Column("Nodes", q.pools.total("node_info", *q.POOL), COUNT),
                Column("Allocatable", picked.total("pool_allocatable", *q.POOL)),
                Column("Requested", requested, FULLNESS),
                Column("Used", used, FULLNESS),
                Column("Schedulable", picked.total("pool_schedulable", *q.POOL)),
                Column("Largest slot", q.largest_slot(*q.POOL)),
                Column("Stranded", q.stranded("node", *q.POOL), TROUBLE),
                Column("Reclaimable", picked.total("pool_reclaimable", *q.POOL)),
            ],
        ),
        graph(
            "Requests, limits and usage",
            "Totals of the chosen pools. A gap is a time at which too many nodes had no figure.",
            {measure: picked.total(f"pool_{measure}") for measure in ("allocatable", "limits", "requests")}
            | {measure: total(measure) for measure in ("usage", "reclaimable")},
        ),
        graph(
            "Requested by pool",
            "Requests over allocatable.",
            {"{{" + CLUSTER + "}} {{pool}}": requested},
            SHARE,
        ),
    ]


def scheduling() -> list[Panel]:
    return [
        graph(
            "Waiting pods",
            "Pending pods wait for a node. Unschedulable ones have found none for over 5 minutes.",
            {measure: cluster_pods.total(f"cluster_{measure}") for measure in ("pending", "unschedulable")},
            COUNT,
            width=8,
        ),
        table(
            "Who waits",
            "Pods that wait for a node, and how much of the picked resource they ask for.",
            Rows(q.NAMESPACE, "Pods", {"namespace": link("teams", *q.NAMESPACE)}, height=8),
            [
                Column("Pods", cluster_pods.total("namespace_pending", *q.NAMESPACE), COUNT),
                Column("Requests", q.clusters.where(q.PICKED).total("namespace_pending", *q.NAMESPACE)),
            ],
            width=8,
        ),
        table(
            "What still fits",
            "How many more pods of each shape today's nodes have room for. Needs `shapes` in the config.",
            Rows([*q.POOL, "shape"], "Pods", height=8),
            [Column("Pods", q.pools.total("pool_fits", *q.POOL, "shape"), COUNT)],
            width=8,
        ),
    ]


def nodes() -> list[Panel]:
    return [
        table(
            "Nodes, fullest first",
            "A node that is not ready has nothing schedulable or reclaimable.",
            Rows(
                [*q.NODE, *NODE_FACTS],
                "Requested",
                described_by=q.pools.total("node_info", *q.NODE, *NODE_FACTS),
                height=10,
            ),
            [
                Column("Allocatable", picked.total("node_allocatable", *q.NODE)),
                Column("Requested", picked.share("node_requests", "node_allocatable", *q.NODE), FULLNESS),
                Column("Used", picked.share("node_usage", "node_allocatable", *q.NODE), FULLNESS),
                Column("Limits", picked.share("node_limits", "node_allocatable", *q.NODE), SHARE),
                Column("Schedulable", picked.total("node_schedulable", *q.NODE)),
                Column("Reclaimable", picked.total("node_reclaimable", *q.NODE)),
            ],
        )
    ]


def balance() -> list[Panel]:
    return [
        graph(
            "Nodes by load",
            "Nodes under, between and over the thresholds. Needs `balance` in the config.",
            {"{{class}}": q.pools.total("node_balance", "class")},
            COUNT,
        ),
        graph(
            "Evictions, as a dry run",
            "What a descheduler would evict from the whole cluster, and what only its limits prevent.",
            {kind: q.clusters.total(f"cluster_{kind}_evictions") for kind in ("planned", "blocked")},
            COUNT,
        ),
    ]


def dashboard() -> Dashboard:
    return board(
        "cluster",
        "Pools, nodes, pending pods, fragmentation and balance.",
        [
            some_of("cluster", q.CLUSTER_NAMES),
            all_of("pool", q.POOL_NAMES),
            resource_picker(q.NODE_RESOURCES),
        ],
        {
            "$cluster: $resource": summary(),
            "Pools": pools(),
            "Scheduling": scheduling(),
            "Nodes": nodes(),
            "Balance": balance(),
        },
    )
