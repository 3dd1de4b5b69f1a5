"""Cost: what teams and pools cost, and how much of that is not used."""

from grafana_foundation_sdk.models.dashboard import Dashboard

from exporter.capacity.cost import HOURS_A_MONTH
from exporter.queries.cost_table import UNALLOCATED
from grafana import queries as q
from grafana import spending
from grafana.board import all_of, board, label_picker, link
from grafana.looks import MONEY, NOTICE, PART
from grafana.panels import Column, Panel, Rows, graph, stat, table
from grafana.promql import DEVICES
from grafana.spending import by_team, monthly

A_MONTH = f"For {HOURS_A_MONTH} hours at the present rate."
IDLE = "Idle is what pods pay for requests that they do not need, as far as that is known."


def summary() -> list[Panel]:
    amounts = [
        ("Nodes", "What the nodes cost, whatever their state.", "cluster_cost"),
        ("Unallocated", "The part that no pod pays: free room and reservations.", "cluster_unallocated_cost"),
        ("Idle", IDLE, "namespace_idle_cost"),
    ]
    return [
        *(
            stat(title, f"{meaning} {A_MONTH}", monthly(family), MONEY, width=6, named_by="currency")
            for title, meaning, family in amounts
        ),
        stat(
            "Clusters left out",
            "Clusters that have no `prices`, or whose nodes or pods are not read.",
            spending.CLUSTERS_LEFT_OUT,
            NOTICE,
        ),
        stat("Unpriced nodes", "They and their pods are in no figure here.", spending.UNPRICED_NODES, NOTICE),
    ]


def teams() -> list[Panel]:
    return [
        table(
            "Cost by team",
            f"{A_MONTH} A pod pays for the larger of its request and its usage. `{UNALLOCATED}` is what no "
            f"pod pays, and `{spending.NO_TEAM}` is for pods without the label. {IDLE}",
            Rows(["team", "currency"], "A month", height=11),
            [
                Column("A month", by_team(), MONEY),
                Column("Share", spending.TEAM_SHARE, PART),
                Column("CPU", by_team('resource="cpu"'), MONEY),
                Column("Memory", by_team('resource="memory"'), MONEY),
                Column("Devices", by_team(DEVICES), MONEY),
                Column("Idle", spending.IDLE_BY_TEAM, MONEY),
            ],
            width=14,
        ),
        graph(
            "Monthly rate by team",
            "For what a past period cost, run `kubecap cost --month`.",
            {"{{team}} ({{currency}})": by_team()},
            MONEY,
            width=10,
            height=11,
        ),
    ]


def waste() -> list[Panel]:
    return [
        table(
            "Cost by pool",
            f"{A_MONTH} The Planning dashboard says how many nodes could go.",
            Rows(
                [*q.POOL, "currency"], "Unallocated", {"pool": link("planning", *q.POOL, keep=())}, height=10
            ),
            [
                Column("A month", monthly("pool_cost", *q.POOL), MONEY),
                Column("Unallocated", monthly("pool_unallocated_cost", *q.POOL), MONEY),
            ],
            width=10,
        ),
        table(
            "Costliest idle workloads",
            f"The 20 highest of each currency. {IDLE} The bill falls only when nodes go.",
            Rows(
                [*q.WORKLOAD, "currency"],
                "Idle",
                {"workload": link("right-sizing", *q.NAMESPACE, "workload", keep=())},
                height=10,
            ),
            [Column("Idle", f"topk by (currency) (20, {monthly('workload_idle_cost', *q.WORKLOAD)})", MONEY)],
            width=14,
        ),
    ]


def dashboard() -> Dashboard:
    return board(
        "cost",
        "What teams and pools cost, and how much of that is not used.",
        [all_of("cluster", q.CLUSTER_NAMES), label_picker("team", spending.TEAM_LABELS, "label_team")],
        {
            "A month, estimated from the prices in kubecap's config": summary(),
            "Teams": teams(),
            "Waste": waste(),
        },
        since="7d",
    )
