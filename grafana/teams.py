"""Teams: what namespaces and workloads ask for, against what they use."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from grafana import queries as q
from grafana.board import all_of, board, link, resource_picker
from grafana.looks import COUNT, FULLNESS, NOTICE, PEAK_SHARE, SHARE
from grafana.panels import Column, Panel, Rows, graph, stat, table

picked = q.namespaces.where(q.PICKED)
pods = q.namespaces.where(q.PODS)


def summary() -> list[Panel]:
    return [
        stat("Pods", "Pods that hold a place on a node.", pods.total("namespace_requests"), COUNT, width=4),
        stat("Requests", "What those pods ask for.", picked.total("namespace_requests"), width=4),
        stat("Usage", "What they use. cpu and memory only.", picked.total("namespace_usage"), width=4),
        stat(
            "Used of requests",
            "Usage over the requests of the namespaces that have samples.",
            picked.share("namespace_usage", "namespace_requests"),
            SHARE,
            width=4,
        ),
        stat("Idle", "Requested and not needed just now.", picked.total("namespace_idle"), width=4),
        stat(
            "Pods without limit",
            "Pods with no ceiling on this resource. cpu and memory only.",
            picked.total("namespace_unlimited_pods"),
            COUNT,
            width=4,
        ),
    ]


def columns(level: str, *by: str) -> list[Column]:
    return [
        Column("Pods", pods.total(f"{level}_requests", *by), COUNT),
        Column("Requests", picked.total(f"{level}_requests", *by)),
        Column("Limits", picked.total(f"{level}_limits", *by)),
        Column("Usage", picked.total(f"{level}_usage", *by)),
        Column("Used of requests", picked.share(f"{level}_usage", f"{level}_requests", *by), PEAK_SHARE),
        Column("Idle", picked.total(f"{level}_idle", *by)),
        Column("Pending pods", pods.total(f"{level}_pending", *by), NOTICE),
    ]


def namespaces() -> list[Panel]:
    return [
        table(
            "Namespaces, most idle first",
            "Idle is taken pod by pod, so a busy pod does not hide an idle one.",
            Rows(q.NAMESPACE, "Idle", {"namespace": link("teams", *q.NAMESPACE)}),
            columns("namespace", *q.NAMESPACE),
        ),
        graph(
            "Usage against requests",
            "Totals of the chosen namespaces.",
            {measure: picked.total(f"namespace_{measure}") for measure in ("requests", "usage", "idle")},
        ),
        graph(
            "Idle by namespace",
            "The ten highest at each moment, summed over the chosen clusters.",
            {"{{namespace}}": q.largest(10, picked.total("namespace_idle", "namespace"))},
        ),
    ]


def quotas() -> list[Panel]:
    by = (*q.NAMESPACE, "quota", "resource")
    return [
        table(
            "Quotas, most spent first",
            "Each enforced key of each ResourceQuota, whatever the picked resource. Pending pods count.",
            Rows(by, "Spent", height=7),
            [
                Column("Hard", q.namespaces.total("quota_hard", *by)),
                Column("Used", q.namespaces.total("quota_used", *by)),
                Column("Spent", q.namespaces.share("quota_used", "quota_hard", *by), FULLNESS),
            ],
        )
    ]


def workloads() -> list[Panel]:
    to_advice = link("right-sizing", *q.NAMESPACE, "workload", keep=())
    return [
        table(
            "Workloads, most idle first",
            "Figures of this moment. Before you change a request, follow the workload to its right-sizing.",
            Rows(q.WORKLOAD, "Idle", {"workload": to_advice}, height=12),
            columns("workload", *q.WORKLOAD),
        )
    ]


def dashboard() -> Dashboard:
    return board(
        "teams",
        "Namespaces and workloads: usage against requests, idle capacity, quotas.",
        [
            all_of("cluster", q.CLUSTER_NAMES),
            all_of("namespace", q.NAMESPACE_NAMES),
            resource_picker(q.REQUESTED_RESOURCES),
        ],
        {
            "Teams: $resource": summary(),
            "Namespaces": namespaces(),
            "Quotas": quotas(),
            "Workloads": workloads(),
        },
        since="7d",
    )
