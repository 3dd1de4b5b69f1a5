"""Health: whether kubecap's figures can be trusted, and what it costs to run."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from grafana import queries as q
from grafana.board import all_of, board
from grafana.looks import AMOUNT, BYTES, COUNT, NOTICE, SECONDS, TROUBLE, UP, Look
from grafana.panels import Column, Panel, Rows, graph, stat, table
from grafana.promql import CLUSTER

GAPS = {
    "Unsampled pods": "unsampled_pods",
    "Unsampled nodes": "unsampled_nodes",
    "Orphaned pods": "orphaned_pods",
    "Unreadable": "unreadable_objects",
}


def summary() -> list[Panel]:
    return [
        stat("Clusters up", "Clusters that some replica is in sync with.", q.CLUSTERS_UP, COUNT, width=4),
        stat("Clusters down", "Clusters that no replica is in sync with.", q.CLUSTERS_DOWN, TROUBLE, width=4),
        stat("Sources down", "Sources that no replica can read.", q.SOURCES_DOWN, TROUBLE, width=4),
        stat(
            "Failed reloads",
            "Exporters that refused a config or kubeconfig file.",
            q.FAILED_RELOADS,
            TROUBLE,
            width=4,
        ),
        stat(
            "Failed discoveries",
            "Lists of clusters that cannot be read.",
            q.FAILED_DISCOVERIES,
            TROUBLE,
            width=4,
        ),
        stat(
            "Duplicate clusters", "Clusters that are counted under two names.", q.DUPLICATES, TROUBLE, width=4
        ),
    ]


def sources() -> list[Panel]:
    return [
        table(
            "Sources, longest silent first",
            "Each replica's view of each source.",
            Rows([CLUSTER, "source", "instance"], "Last success"),
            [Column("State", q.SOURCE_UP, UP), Column("Last success", q.SOURCE_AGE, SECONDS)],
            width=12,
        ),
        table(
            "What the figures miss",
            "Objects that are left out of some figures. Uncounted ones are missing from ceilings, devices or "
            "HPA growth: the `reason` of `kubecap_cluster_uncounted` says which.",
            Rows([CLUSTER], "Unsampled pods"),
            [
                Column(title, q.clusters.total(f"cluster_{gap}", CLUSTER), NOTICE)
                for title, gap in GAPS.items()
            ]
            + [Column("Uncounted", q.UNCOUNTED, NOTICE)],
            width=12,
        ),
        graph(
            "Errors",
            "Failed requests by cause, over all replicas. Empty when all is well.",
            {"{{" + CLUSTER + "}} {{source}}: {{reason}}": q.SOURCE_ERRORS},
            Look("reqps"),
        ),
        graph(
            "Refresh time",
            "How long a cluster's figures take to work out. It should stay far below the interval.",
            {"{{" + CLUSTER + "}}": q.REFRESH_TIME},
            SECONDS,
        ),
    ]


def processes() -> list[Panel]:
    return [
        table(
            "Exporters",
            "One row for each process that Prometheus scrapes.",
            Rows(["instance", "version"], "Series", described_by=q.VERSIONS, height=6),
            [Column("Uptime", q.UPTIME, SECONDS), Column("Series", q.SERIES, COUNT)],
        ),
        graph(
            "Memory",
            "Resident memory. Size the pod's request by it.",
            {"{{instance}}": q.MEMORY},
            BYTES,
            width=8,
        ),
        graph("CPU", "Cores in use. Near one core, add a shard.", {"{{instance}}": q.CPU}, AMOUNT, width=8),
        graph("Scrape time", "As Prometheus measures it.", {"{{instance}}": q.SCRAPE_TIME}, SECONDS, width=8),
    ]


def dashboard() -> Dashboard:
    return board(
        "health",
        "Whether kubecap's figures can be trusted, and what it costs to run.",
        [all_of("cluster", q.CLUSTER_NAMES)],
        {"Health": summary(), "Sources": sources(), "Processes": processes()},
        since="6h",
    )
