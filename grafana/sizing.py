"""Right-sizing: what each container should request."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from exporter.history.rules import duration
from grafana import advice
from grafana import queries as q
from grafana.advice import RULE
from grafana.board import all_of, board, some_of
from grafana.looks import BYTES, MEBIBYTES, MILLICORES
from grafana.panels import Column, Panel, Rows, graph, table, text
from grafana.promql import CLUSTER

BY_CONTAINER = "{{" + CLUSTER + "}} {{workload}}/{{container}}"
LIMITS = (
    "**Run `kubecap recommend -n NAMESPACE` before you change a request.** This table has its default rule, "
    "but cannot see OOM kills, VPAs, pod-level resources or limits. After an OOM kill the command may advise "
    "more memory, and under a VPA or pod-level resources it advises nothing. "
    "Advice is for one container, while a pod's request is that of all its containers."
)


def containers() -> list[Panel]:
    return [
        text("What this table cannot see", LIMITS),
        table(
            "Advice by container",
            f"From the last {duration(RULE.history)}, whatever the time range. "
            f"CPU is {RULE.cpu_margin_percent:g}% above percentile {RULE.cpu_percentile:g} of the busiest "
            f"pod's usage, and memory {RULE.memory_margin_percent:g}% above the highest sample.",
            Rows([*advice.CONTAINER], "Pod CPU request", note=("withheld", advice.WITHHELD), height=14),
            [
                Column("CPU advice", advice.MILLICORES, MILLICORES),
                Column("Memory advice", advice.MEBIBYTES, MEBIBYTES),
                Column("Pod CPU request", advice.POD_MILLICORES, MILLICORES),
                Column("Pod memory request", advice.POD_MEBIBYTES, MEBIBYTES),
            ],
        ),
    ]


def usage() -> list[Panel]:
    return [
        graph(
            "CPU of the busiest pod",
            f"Cores, averaged over {duration(RULE.step)}.",
            {BY_CONTAINER: advice.BUSIEST_CPU},
            height=10,
        ),
        graph(
            "Memory peak",
            "The highest sample of any one pod.",
            {BY_CONTAINER: advice.memory_peak("$__rate_interval")},
            BYTES,
            height=10,
        ),
    ]


def dashboard() -> Dashboard:
    return board(
        "right-sizing",
        "What each container should request, by the rule of kubecap recommend.",
        [
            all_of("cluster", q.CLUSTER_NAMES),
            # With no All: weeks of every container's samples are more than one query may read.
            some_of("namespace", q.NAMESPACE_NAMES),
            all_of("workload", advice.WORKLOAD_NAMES),
        ],
        {"Right-sizing: $namespace": containers(), "Usage": usage()},
        since=duration(RULE.history),
    )
