"""The dashboards' arithmetic on two replicas, against kubecap's commands and independent sums."""

import random
from urllib.parse import urlencode

import pytest

from tests.deploy.boards import filled, query_of
from tests.history import objects
from tests.history.objects import MIB, NOW, rows_of, save
from tests.history.servers import DAY, HOUR, BackfilledPrometheus, gauge
from tests.support import autoscaling as auto
from tests.support.kubecap import run_kubecap
from tests.support.manifests import container, node, pod, quota
from tests.support.offline import OfflineCluster, pod_sample
from tests.support.scrape import key_of
from tests.support.web import fetch

THEN = NOW // 300 * 300 - 600  # on a step and before the command runs, so that both read the same samples
GPU = "nvidia.com/gpu"
ADVICE = ("right-sizing", "Advice by container")

# By workload and container: the most cores and MiB that it uses, and for how long it has run.
PASTS = {
    ("web", "app"): (0.7, 700, 2 * DAY),
    ("web", "envoy"): (0.002, 4, 2 * DAY),
    ("scaled", "app"): (0.5, 300, 2 * DAY),
    ("a-day-old", "app"): (3, 5000, DAY),
    ("young", "app"): (0.5, 300, DAY - 300),
    ("agent", "app"): (0.2, 100, 2 * DAY),
}
SIDECAR = {"containers": [container(requests=objects.ASKS), container("envoy", requests={"cpu": "100m"})]}
PODS = [
    *(objects.replica("web", suffix, **SIDECAR) for suffix in ("aaaaa", "bbbbb")),
    *(objects.replica(name) for name in ("scaled", "a-day-old", "young")),
    objects.pod("agent-x7k2p", ("DaemonSet", "agent")),
    objects.pod("bare", None),
]
SHOP = [
    node("a", cpu="64", memory="256Gi"),
    *PODS,
    auto.hpa("scaled", 1, auto.utilization(70), kind="Deployment", namespace="shop"),
]
SAMPLES = [
    pod_sample(
        each["metadata"]["name"],
        namespace="shop",
        **{it["name"]: ("1m", "1Mi") for it in each["spec"]["containers"]},
    )
    for each in PODS
]

# A core costs 0.1 an hour, a GiB 0.01 and a GPU 1: the node 1 + 1 + 2.
RATES = {"cpu": 0.1, "memory": 0.01, GPU: 1}
OFFICE = [
    node("a", cpu="10", memory="100Gi", extra={GPU: "2", "example.com/absent": "0"}),
    pod("api", node="a", requests={"cpu": "2", "memory": "10Gi"}, labels={"team": "red"}),
    pod_sample("api", app=("1", "20Gi")),
    pod("train", namespace="ml", node="a", requests={"cpu": "1", GPU: "1"}),
    quota("team", hard={"cpu": "4", "services": "0"}, used={"cpu": "5", "services": "0"}),
]


def scraped(name, manifests, down=(), **config):
    cluster = OfflineCluster(name, **config)
    cluster.scrape(*manifests, now=THEN - 400, down=down)
    scrape = cluster.scrape(*manifests, now=THEN - 30, down=down)
    return [
        gauge(family, sample.labels | {"job": "kubecap", "instance": instance}, [THEN - 30], sample.value)
        for family in scrape.names
        for sample in scrape.samples(family)
        for instance in "ab"
    ]


def past(cluster):
    """A replica that is gone saw all but the last hours."""
    chance = random.Random(1)
    for (workload, name), (cores, mebibytes, age) in PASTS.items():
        kind = "DaemonSet" if workload == "agent" else "Deployment"
        labels = {"cluster": cluster, "namespace": "shop", "workload": workload, "workload_kind": kind}
        for instance, since, until in (("gone", age, 3 * HOUR), ("0", 3 * HOUR, 0), ("1", 3 * HOUR, 0)):
            times = range(THEN - since + 60, THEN - until, 150)
            for family, resource, most in (("busiest", "cpu", cores), ("peak", "memory", mebibytes * MIB)):
                yield gauge(
                    f"kubecap_workload_container_{family}",
                    labels | {"container": name, "resource": resource, "instance": instance},
                    times,
                    lambda _, most=most: most * chance.random(),
                )


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    by_team = {"export_labels": {"pods": ["team"]}}
    unpriced = node("b")
    unpriced["metadata"]["annotations"] = {"kubecap/hourly-price": "much"}
    series = [
        *scraped("prod", [*SHOP, *SAMPLES]),
        *past("prod"),
        *scraped("blind", [*SHOP, *SAMPLES], down=["horizontalpodautoscalers"]),
        *past("blind"),
        *scraped("dollars", OFFICE, prices={"rates": RATES}, **by_team),
        *scraped("coarse", OFFICE, prices={"rates": RATES}, detail="namespace"),
        *scraped("euros", [*OFFICE, unpriced], prices={"currency": "EUR", "rates": RATES}, **by_team),
        *scraped("down", OFFICE, down=["pods"], prices={"rates": RATES}),
    ]
    with BackfilledPrometheus(tmp_path_factory.mktemp("past"), series) as server:
        yield server


@pytest.fixture
def shown(server):
    def shown(board, title, column=None, *keys, **chosen):
        question = urlencode({"query": filled(query_of(board, title, column), **chosen), "time": THEN})
        rows = fetch(f"{server.url}/api/v1/query?{question}").json()["data"]["result"]
        found = {key_of(row["metric"], keys): float(row["value"][1]) for row in rows}
        assert len(found) == len(rows)
        return found

    return shown


def test_advice_is_that_of_kubecap_recommend(server, shown, tmp_path):
    arguments = [save(tmp_path, *SHOP), f"--prometheus.url={server.url}", "--source=kubecap", "-ojson"]
    rows = rows_of(run_kubecap(tmp_path, "recommend", *arguments))
    advised = {key: row["recommended"] for key, row in rows.items() if row["recommended"]}
    assert len(advised) == 9
    del advised["scaled", "app", "memory"]  # the gauges do not say what an HPA scales on
    assert advised == {
        (*key, resource): amount * times / over
        for resource, column, times, over in (
            ("cpu", "CPU advice", 1, 1000),
            ("memory", "Memory advice", MIB, 1),
        )
        for key, amount in shown(*ADVICE, column, "workload", "container", cluster="prod").items()
    }
    assert shown(*ADVICE, None, "workload", "withheld", cluster="prod").keys() == {
        ("scaled", "it has an HPA"),
        ("young", "under 1d of history"),
    }


def test_where_hpas_are_not_read_only_what_none_can_scale_gets_advice(shown):
    for column in ("CPU advice", "Memory advice"):
        assert shown(*ADVICE, column, "workload", cluster="blind").keys() == {"agent"}
    reasons = shown(*ADVICE, None, "workload", "container", "withheld", cluster="blind")
    assert [reason for *_, reason in reasons] == 5 * ["HPAs are not read"]


def test_a_pods_request_stands_beside_each_of_its_containers(shown):
    for column, amount in {"Pod CPU request": 1100, "Pod memory request": 1024}.items():
        found = shown(*ADVICE, column, "container", cluster="prod", workload="web|_other")
        assert found == {"app": amount, "envoy": amount}


def monthly(hourly):
    return pytest.approx({key: 730 * amount for key, amount in hourly.items()})


def test_teams_and_unallocated_add_up_to_the_nodes(shown):
    def of_teams(column):
        return shown("cost", "Cost by team", column, "team", cluster="dollars", team="label_team")

    assert shown("cost", "Nodes", None, "currency", cluster="dollars") == monthly({"USD": 4})
    assert of_teams("A month") == monthly({"red": 0.4, "(none)": 1.1, "_unallocated": 2.5})
    assert of_teams("Share") == pytest.approx({"red": 0.1, "(none)": 0.275, "_unallocated": 0.625})
    assert of_teams("CPU") == monthly({"red": 0.2, "(none)": 0.1, "_unallocated": 0.7})
    assert of_teams("Devices") == monthly({"(none)": 1, "_unallocated": 1})
    assert of_teams("Idle") == monthly({"red": (2 - 1.15) * 0.1})


def test_currencies_are_kept_apart_and_a_cluster_with_no_workloads_counts(shown):
    one = {"default": 0.4, "ml": 1.1, "_unallocated": 2.5}
    assert shown("cost", "Cost by team", "A month", "team", "currency") == monthly(
        {(team, currency): n * cost for team, cost in one.items() for currency, n in (("USD", 2), ("EUR", 1))}
    )
    shares = shown("cost", "Cost by team", "Share", "team", "currency")
    assert [shares["ml", "USD"], shares["ml", "EUR"]] == pytest.approx([0.275, 0.275])


def test_without_prices_there_is_no_cost_and_the_dashboard_says_what_it_leaves_out(shown):
    for title in ("Nodes", "Unallocated", "Idle", "Unpriced nodes", "Cost by team", "Cost by pool"):
        assert not shown("cost", title, cluster="prod")
    assert shown("cost", "Clusters left out") == {(): 3}
    assert shown("cost", "Clusters left out", cluster="dollars") == {(): 0}
    assert shown("cost", "Unpriced nodes") == {(): 1}


@pytest.mark.parametrize(
    ("board", "title", "unknown"),
    [("cost", "Unpriced nodes", "prod"), ("fleet", "Unschedulable pods", "down")],
)
def test_a_count_is_0_only_if_every_cluster_has_one(shown, board, title, unknown):
    assert shown(board, title, cluster="dollars") == {(): 0}
    assert not shown(board, title, cluster=f"dollars|{unknown}")


def test_a_quota_can_be_overspent_and_one_that_forbids_has_no_share(shown):
    quotas = ("teams", "Quotas, most spent first")
    assert shown(*quotas, "Hard", "resource", cluster="dollars") == {"requests.cpu": 4, "services": 0}
    assert shown(*quotas, "Spent", "resource", cluster="dollars") == {"requests.cpu": 1.25}


def test_a_device_that_no_node_has_and_no_pod_wants_is_not_listed(shown):
    for table in (("fleet", "Devices by cluster"), ("planning", "Devices by pool")):
        assert shown(*table, "Schedulable", "resource", cluster="dollars") == {GPU: 1}
