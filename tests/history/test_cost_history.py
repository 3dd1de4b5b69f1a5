"""`kubecap cost` over a period, on a real Prometheus and a real VictoriaMetrics."""

import csv
import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.cli.output import stdout
from tests.history.objects import NOW, capacity
from tests.history.servers import DAY, BackfilledPrometheus, VictoriaMetrics, gauge
from tests.support.kubecap import run_kubecap

pytestmark = pytest.mark.slow

THIS_MONTH = datetime.fromtimestamp(NOW - 4 * DAY, UTC).replace(day=1, hour=0, minute=0)
MONTH = (THIS_MONTH - timedelta(days=1)).replace(day=1)
START, END = int(MONTH.timestamp()), int(THIS_MONTH.timestamp())
HOURS = (END - START) / 3600


def scraped(cluster, start, end, *, times=1, currency="USD", unpriced=0, workloads=True, node="a", **target):
    """One replica's gauges of a cluster that costs 1 an hour, or so many times that."""

    def series(name, value, **labels):
        return gauge(
            f"kubecap_{name}", {"cluster": cluster, **labels, **target}, range(start, end, 240), value
        )

    def cost(name, value, **labels):
        return series(name, value * times, resource="cpu", **labels)

    web = {"namespace": "shop", "workload": "web", "workload_kind": "Deployment"}
    of_workloads = [
        cost("workload_cost", 0.4, **web, label_team="sales"),
        cost("workload_cost", 0.1, **web, label_team="qa"),
        cost("workload_cost", 0.2, namespace="lab", workload="train", workload_kind="StatefulSet"),
    ]
    return [
        *capacity(cluster, [node], range(start, end, 240), **target),
        cost("cluster_cost", 1),
        cost("pool_cost", 1, pool="general"),
        cost("cluster_unallocated_cost", 0.3),
        cost("namespace_cost", 0.5, namespace="shop", label_team="sales"),
        cost("namespace_cost", 0.2, namespace="lab"),
        *of_workloads * workloads,
        series("cluster_unpriced_nodes", unpriced),
        series("cluster_currency_info", 1, currency=currency),
    ]


def past():
    return [
        # An HA pair for ten days, and another shard from then on. The days around the month cost more.
        *scraped("prod", START - DAY, START - 300, times=50, instance="before"),
        *scraped("prod", START, START + 10 * DAY, instance="0"),
        *scraped("prod", START, START + 10 * DAY, instance="1"),
        *scraped("prod", START + 10 * DAY, END, instance="shard"),
        *scraped("prod", END + 300, END + DAY, times=50, instance="after"),
        *scraped("gone", START, START + 6 * DAY, times=2, currency="EUR"),
        *scraped("coarse", NOW - 3 * DAY, NOW + 3600, workloads=False),
        *scraped("partly", NOW - 3 * DAY, NOW + 3600, unpriced=1),
        *scraped("local", NOW - 3 * DAY, NOW + 3600, site="near"),
        *scraped("local", NOW - 3 * DAY, NOW + 3600, site="far", node="b"),
        *(each for each in scraped("dropped", NOW - 3 * DAY, NOW + 3600) if "cluster_cost" not in each[0]),
    ]


@pytest.fixture(scope="module", params=[BackfilledPrometheus, VictoriaMetrics])
def cost(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cost")
    with request.param(folder / "server", past()) as server:
        yield lambda *args: run_kubecap(folder, "cost", f"--prometheus.url={server.url}", *args)


def near(value):
    return pytest.approx(value, rel=0.002)


def by(done, *levels, code=0):
    return {
        tuple(row[level] for level in levels): row["cost"] for row in json.loads(stdout(done, code))["rows"]
    }


def test_a_month_counts_each_hour_once_and_states_its_gaps(cost):
    done = cost(f"--month={MONTH:%Y-%m}", "-o", "csv")
    rows = list(csv.DictReader(stdout(done).splitlines()))
    assert {(row["cluster"], row["namespace"], row["currency"]): float(row["cost"]) for row in rows} == {
        ("prod", "shop", "USD"): near(0.5 * HOURS),
        ("prod", "lab", "USD"): near(0.2 * HOURS),
        ("prod", "_unallocated", "USD"): near(0.3 * HOURS),
        ("gone", "shop", "EUR"): near(144),
        ("gone", "lab", "EUR"): near(57.6),
        ("gone", "_unallocated", "EUR"): near(86.4),
    }
    assert {row["cluster"]: float(row["coverage"]) for row in rows} == {
        "prod": near(1),
        "gone": near(144 / HOURS),
    }
    assert "gone: history covers" in done.stderr
    assert "are in no sum" in done.stderr


def test_it_groups_by_pool_and_by_the_labels_of_pods(cost):
    month = (f"--month={MONTH:%Y-%m}", "-C", "prod", "-o", "json")
    assert by(cost(*month, "-g", "pool"), "pool") == {("general",): near(HOURS)}
    assert by(cost(*month, "-g", "label:team,workload", "-n", "shop"), "label:team", "workload") == {
        ("sales", "web"): near(0.4 * HOURS),
        ("qa", "web"): near(0.1 * HOURS),
    }


def test_without_series_of_workloads_labels_are_those_of_namespaces_and_workloads_an_error(cost):
    lately = ("--since=2d", "-C", "coarse", "-o", "json")
    teams = by(cost(*lately, "-g", "label:team"), "label:team")
    assert teams == {("sales",): near(24), ("",): near(9.6), ("_unallocated",): near(14.4)}
    assert "its shares add up to 30% of its nodes" in stdout(cost(*lately, "-g", "workload"), 1)


def test_what_history_lacks_is_an_error(cost):
    errors = json.loads(stdout(cost("--since=2d", "-C", "partly", "-o", "json"), 1))["errors"]
    assert errors == ["partly: for 2d it had nodes with no price, which are in no sum"]
    errors = json.loads(stdout(cost("--since=2d", "-C", "coarse,prdo", "-g", "label:x", "-o", "json"), 1))[
        "errors"
    ]
    assert "no cost gauges of prdo" in errors[0]
    assert "no series has the label x" in errors[1]


def test_two_clusters_of_one_name_are_not_taken_for_replicas(cost):
    answer = json.loads(stdout(cost("--since=2d", "-C", "local", "-o", "json"), 1))
    assert answer["rows"] == []
    assert answer["errors"] == ["local: left out, as for 2d several clusters had that name"]


def test_namespaces_need_no_gauge_of_the_clusters_cost(cost):
    assert by(cost("--since=2d", "-C", "dropped", "-o", "json"), "namespace")["shop",] == near(24)
