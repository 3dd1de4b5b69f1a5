"""`kubecap cost` at the present rate, and both money commands on the demo."""

import csv
import json

import msgspec
import pytest

from exporter.queries.cost import Cost, Part
from exporter.queries.cost_table import Table
from tests.cli.output import stdout, words
from tests.support.manifests import node, pod
from tests.support.offline import OfflineCluster

PRICES = {"rates": {"cpu": "0.25", "memory": "0"}}  # a node costs 1 an hour
CLUSTER = (
    node("a", labels={"karpenter.sh/nodepool": "web"}),
    node("b", labels={"karpenter.sh/nodepool": "batch"}),
    {"kind": "Namespace", "metadata": {"name": "shop", "labels": {"team": "sales"}}},
    pod("web-0", namespace="shop", node="a", requests={"cpu": "2"}, owner=("StatefulSet", "web")),
    pod(
        "web-1",
        namespace="shop",
        node="b",
        requests={"cpu": "1"},
        owner=("StatefulSet", "web"),
        labels={"team": "qa"},
    ),
    pod("web-0", namespace="lab", node="b", requests={"cpu": "1"}, owner=("StatefulSet", "web")),
)


def answer(query, **clusters):
    """By way of JSON, as from shards."""
    parts = {}
    for name, config in clusters.items():
        report = OfflineCluster(name, **config).report(*CLUSTER)
        parts[name] = msgspec.json.decode(
            msgspec.json.encode(query.ask(report.scope, report.assessment)), type=Part
        )
    return msgspec.json.decode(msgspec.json.encode(query.combine(parts)), type=Table)


@pytest.mark.parametrize(
    ("groups", "hourly"),
    [
        (("pool",), {("web",): 1, ("batch",): 1}),
        (("label:team",), {("sales",): 0.5, ("qa",): 0.25, ("",): 0.25, ("_unallocated",): 1}),
        (("workload",), {("shop", "web"): 0.75, ("lab", "web"): 0.25, ("_unallocated",) * 2: 1}),
        (
            ("namespace", "pool"),
            {
                ("shop", "web"): 0.5,
                ("shop", "batch"): 0.25,
                ("lab", "batch"): 0.25,
                ("_unallocated", "web"): 0.5,
                ("_unallocated", "batch"): 0.5,
            },
        ),
    ],
)
def test_each_grouping_adds_up_to_the_nodes(groups, hourly):
    table = answer(Cost(groups=groups), c={"prices": PRICES})
    assert {row.path: row.hourly for row in table.leaves} == hourly
    assert (table.rows[0].path, table.rows[0].total) == ((), 1460)


def test_currencies_are_never_added_and_a_cluster_without_prices_is_named():
    query = Cost(groups=("namespace",), namespaces=("shop",))
    table = answer(
        query, a={"prices": PRICES}, b={"prices": PRICES}, c={"prices": PRICES | {"currency": "EUR"}}, d={}
    )
    assert [(row.currency, row.hourly) for row in table.leaves] == [("EUR", 0.75), ("USD", 1.5)]
    assert table.errors == ["d: there are no prices: set `prices` in the config"]


def test_the_table_is_a_tree_and_the_csv_has_its_leaves(kubecap, save, tmp_path):
    (tmp_path / "kubecap.yaml").write_text(json.dumps({"prices": PRICES}))
    flags = ("cost", save(*CLUSTER), "--config.file=kubecap.yaml", "-g", "namespace,workload")
    assert words(kubecap(*flags)) == [
        "namespace / workload CPU Memory A month An hour Share",
        "All, in USD 1,460.00 0.00 1,460.00 2.000 100.0%",
        "├─ shop 547.50 0.00 547.50 0.750 37.5%",
        "│ └─ web 547.50 0.00 547.50 0.750 37.5%",
        "├─ lab 182.50 0.00 182.50 0.250 12.5%",
        "│ └─ web 182.50 0.00 182.50 0.250 12.5%",
        "└─ _unallocated 730.00 0.00 730.00 1.000 50.0%",
    ]
    assert stdout(kubecap(*flags, "-o", "csv")).splitlines() == [
        "namespace,workload,currency,hourly,monthly,monthly_cpu,monthly_memory,monthly_devices",
        "shop,web,USD,0.75,547.5,547.5,0,0",
        "lab,web,USD,0.25,182.5,182.5,0,0",
        "_unallocated,_unallocated,USD,1,730,730,0,0",
    ]


def test_nodes_with_no_price_are_an_error():
    errors = answer(Cost(), c={"prices": {"instance_types": {"m": "1"}}}).errors
    assert errors[0].startswith("c: no price for a, b: there is no instance type")


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (("cost", "--since=30"), 2, "with its unit"),
        (("cost", "--month=2999-01"), 2, "has not begun"),
        (("cost", "--since=1d", "-g", "pool,namespace"), 2, "in which pool"),
        (("cost", "--since=1d", "--server=http://kubecap.example"), 2, "has no history"),
        (("cost", "-g", ",".join(f"label:{n}" for n in range(13))), 2, "limit of 12"),
        (("cost", "--since=1d"), 1, "give --prometheus.url"),
        (("recommend", "--prometheus.url=https://me:hunter2@prom.example"), 2, "no user, password"),
    ],
)
def test_a_mistake_is_named(kubecap, args, code, message):
    done = kubecap(*args)
    assert not stdout(done, code)
    assert message in done.stderr
    assert "hunter2" not in done.stderr


def test_the_demo_has_prices_and_a_past(kubecap):
    def total(key, *args):
        return sum(
            float(row[key])
            for row in csv.DictReader(stdout(kubecap("cost", "--demo", *args, "-o", "csv")).splitlines())
        )

    assert total("cost", "--since=30d", "-g", "label:team") == pytest.approx(total("monthly"), rel=0.1)
    table = stdout(kubecap("recommend", "--demo"))
    for part in (
        "Over-requested",
        "Under-requested",
        "under 1d of history",
        "HPA",
        "consolidation --recommended",
    ):
        assert part in table


def test_pods_on_unknown_nodes_are_named():
    report = OfflineCluster(prices=PRICES).report(*CLUSTER, pod("lost", node="gone"))
    assert "left out 1 pod on unknown nodes" in Cost().ask(report.scope, report.assessment).notes


def test_patches_for_several_clusters_come_with_a_note(kubecap):
    patch = ("recommend", "--demo", "-o", "patch", "coredns")
    assert "for several clusters" in kubecap(*patch).stderr
    assert "for several clusters" not in kubecap(*patch, "-C", "staging").stderr
