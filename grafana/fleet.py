"""Fleet: which cluster is full, which has room, and where the waste is."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from grafana import queries as q
from grafana.board import all_of, board, link, resource_picker
from grafana.looks import COUNT, FULLNESS, NOTICE, PART, SHARE, TROUBLE, UP
from grafana.panels import Column, Panel, Rows, graph, stat, table
from grafana.promql import CLUSTER, DEVICES, Scope

picked = q.clusters.where(q.PICKED)
pods = q.clusters.where(q.PODS)
USAGE = picked.total("cluster_usage", CLUSTER)
BY_CLUSTER = "{{" + CLUSTER + "}}"


def fullness(scope: Scope, level: str, usage: str) -> list[Panel]:
    """`usage` is a query by cluster."""
    return [
        stat("Allocatable", "What the nodes offer to pods.", scope.total(f"{level}_allocatable")),
        stat(
            "Requested",
            "Requests over allocatable.",
            scope.share(f"{level}_requests", f"{level}_allocatable"),
            FULLNESS,
        ),
        stat(
            "Used",
            "Usage over the allocatable of sampled nodes. cpu and memory only.",
            q.used(scope, usage, [CLUSTER]),
            FULLNESS,
        ),
    ]


def summary() -> list[Panel]:
    return [
        stat("Clusters down", "Clusters that no replica is in sync with.", q.CLUSTERS_DOWN, TROUBLE),
        *fullness(picked, "cluster", USAGE),
        stat("Schedulable", "What the schedulers can still hand out.", picked.total("cluster_schedulable")),
        stat(
            "Reclaimable",
            "What lower-priority work could still use, whatever is requested. cpu and memory only.",
            picked.total("cluster_reclaimable"),
        ),
        stat("Idle", "Requested and not needed. cpu and memory only.", picked.total("cluster_idle")),
        stat(
            "Unschedulable pods",
            "Pods that have found no node for over 5 minutes.",
            q.sum_or_unknown(pods.total("cluster_unschedulable", CLUSTER), q.CLUSTER_UP, CLUSTER),
            TROUBLE,
        ),
    ]


def room() -> list[Panel]:
    requested = picked.share("cluster_requests", "cluster_allocatable", CLUSTER)
    return [
        table(
            "Clusters, fullest first",
            "Untainted is the part of Schedulable that a pod without tolerations can have. "
            "Growth is what autoscalers may still add, if they all have a known limit. "
            "Schedulable, Reclaimable and Idle overlap: do not add them.",
            Rows([CLUSTER], "Requested", {CLUSTER: link("cluster", CLUSTER)}),
            [
                Column("State", q.CLUSTER_UP, UP),
                Column("Allocatable", picked.total("cluster_allocatable", CLUSTER)),
                Column("Requested", requested, FULLNESS),
                Column("Used", q.used(picked, USAGE, [CLUSTER], CLUSTER), FULLNESS),
                Column("Limits", picked.share("cluster_limits", "cluster_allocatable", CLUSTER), SHARE),
                Column("Schedulable", picked.total("cluster_schedulable", CLUSTER)),
                Column("Untainted", picked.total("cluster_schedulable_untainted", CLUSTER)),
                Column("Growth", picked.total("cluster_growth", CLUSTER)),
                Column("Reclaimable", picked.total("cluster_reclaimable", CLUSTER)),
                Column("Idle", picked.total("cluster_idle", CLUSTER)),
                Column("Pending pods", pods.total("cluster_pending", CLUSTER), COUNT),
            ],
        ),
        graph("Requested", "Requests over allocatable.", {BY_CLUSTER: requested}, SHARE),
        graph(
            "Schedulable",
            "What each cluster's scheduler can still hand out.",
            {BY_CLUSTER: picked.total("cluster_schedulable", CLUSTER)},
        ),
    ]


def devices() -> list[Panel]:
    scope, by = q.clusters.where(DEVICES), (CLUSTER, "resource")
    in_play = q.any_above_zero(scope, by, "cluster_allocatable", "cluster_requests", "cluster_pending")
    return [
        table(
            "Devices by cluster",
            "GPUs and other extended resources, and DRA's devices as `dra:`. Pending is how many devices "
            "the waiting pods ask for. Follow a resource to see who holds it.",
            Rows(
                by,
                "Allocatable",
                {CLUSTER: link("planning", *by, keep=()), "resource": link("teams", *by, keep=())},
                only=in_play,
                height=6,
            ),
            [
                Column("Allocatable", scope.total("cluster_allocatable", *by), COUNT),
                Column("Requested", scope.share("cluster_requests", "cluster_allocatable", *by), PART),
                Column("Schedulable", scope.total("cluster_schedulable", *by), COUNT),
                Column("Growth", scope.total("cluster_growth", *by), COUNT),
                Column("Pending", scope.total("cluster_pending", *by), NOTICE),
            ],
        )
    ]


def waste() -> list[Panel]:
    return [
        table(
            "Most idle namespaces",
            "The 20 namespaces with the most requested and not needed just now. cpu and memory only.",
            Rows(q.NAMESPACE, "Idle", {"namespace": link("teams", *q.NAMESPACE)}, height=8),
            [Column("Idle", q.largest(20, picked.total("namespace_idle", *q.NAMESPACE)))],
            width=12,
        ),
        graph(
            "Idle",
            "Requested and not needed. The lowest point of a line is what could be given back.",
            {BY_CLUSTER: picked.total("cluster_idle", CLUSTER)},
        ),
    ]


def dashboard() -> Dashboard:
    return board(
        "fleet",
        "Which cluster is full, which has room, and where the waste is.",
        [all_of("cluster", q.CLUSTER_NAMES), resource_picker(q.NODE_RESOURCES)],
        {"Fleet: $resource": summary(), "Room": room(), "Devices": devices(), "Waste": waste()},
    )
