"""`kubecap recommend` on a real Prometheus and a real VictoriaMetrics, which hold the same past."""

from urllib.parse import urlencode

import pytest

from tests.history.objects import (
    MIB,
    NOW,
    advised,
    between,
    capacity,
    own_series,
    pod,
    pod_name,
    replica,
    rows_of,
    save,
    used,
    workload,
)
from tests.history.servers import DAY, HOUR, BackfilledPrometheus, VictoriaMetrics, counter
from tests.support.kubecap import run_kubecap
from tests.support.manifests import container, node
from tests.support.tools import ROOT
from tests.support.web import fetch

pytestmark = pytest.mark.slow

LONG = "a-deployment-whose-name-leaves-little-room-for-a-hash"
SPIKE = NOW - DAY - 17 * 60
BURSTS = {"containers": [container(requests={"cpu": "500m"}, limits={"cpu": "600m"})]}

CLUSTER = [
    node("a", cpu="64", memory="256Gi"),
    *(replica(name) for name in ("web", "web-api", "young", "spiky", "unseen", LONG)),
    replica("web", "bbbbb"),
    replica("meshed", containers=[container(requests={"cpu": "1"}), container("envoy")]),
    replica("bursts", **BURSTS),
    pod("db-0", ("StatefulSet", "db"), namespace="data"),
    pod("agent-x7k2p", ("DaemonSet", "agent"), namespace="data"),
    workload("CronJob", "report"),
    workload("CronJob", "rare"),
]


def runs(name, count):
    """Of three minutes each, once a day."""
    starts = [day * DAY - 600 for day in range(1, count + 1)]
    return [
        each for s in starts for each in used(f"{name}-{(NOW - s) // 60}-x7k2p", 2, 400, between(s, s - 180))
    ]


def past():
    bursts = {"namespace": "shop", "pod": pod_name("bursts"), "container": "app"}
    return [
        # An earlier rollout had the most memory, and two Prometheus replicas saw the present one.
        *used(pod_name("web", revision="5c4b79d8f"), 0.4, 400, between(3 * DAY, DAY)),
        *used(pod_name("web"), 0.4, 200, between(DAY), replica="0"),
        *used(pod_name("web"), 0.4, 200, between(DAY), replica="1"),
        *used(pod_name("web", "bbbbb"), 0.1, 100, between(DAY)),
        *used(pod_name("web"), 9, 9000, between(DAY), name=""),
        *used(pod_name("web-api"), 3, 3000),
        *used("web-migrate-x7k2p", 5, 5000),
        *used(pod_name("web"), 7, 7000, namespace="other"),
        *used(pod_name("young"), 0.2, 100, between(20 * HOUR)),
        *used(pod_name("spiky"), lambda t: 4 if t == SPIKE else 0.2, lambda t: 800 if t == SPIKE else 100),
        *used(pod_name("meshed"), 0.6, 200),
        *used(pod_name("meshed"), 0.001, 4, name="envoy"),
        *used(pod_name("bursts"), 0.2, 100),
        counter("container_cpu_cfs_periods_total", bursts, between(DAY), 10),
        counter("container_cpu_cfs_throttled_periods_total", bursts, between(DAY), 4),
        *used(pod_name(LONG, revision="5c4b79d8f"), 0.2, 400, between(2 * DAY, DAY)),
        *used(pod_name(LONG), 0.2, 100, between(DAY)),
        # A restart begins a new series.
        *used("db-0", 1, 2000, between(2 * DAY, DAY), namespace="data", id="first"),
        *used("db-0", 1, 100, between(DAY), namespace="data", id="second"),
        *used("agent-gggg2", 0.1, 80, namespace="data"),
        *runs("report", 4),
        *runs("rare", 2),
        *(each for n in "01" for each in capacity("local", ["a", "b"], between(HOUR), instance=n)),
        *own_series("web", 0.4, 400, between(3 * DAY, DAY), instance="old"),
        *own_series("web", 0.4, 200, between(DAY), instance="0", label_track="stable"),
        *own_series("web", 0.4, 200, between(DAY), instance="1", label_track="stable"),
        *own_series("web", 0.1, 100, between(DAY), instance="1", label_track="canary"),
        *own_series("web", 8, 8000, between(DAY), cluster="elsewhere"),
        *own_series("web", 8, 8000, between(DAY), workload_kind="StatefulSet"),
        *own_series(
            "report",
            2,
            400,
            [t for d in (3, 2, 1) for t in between(d * DAY, d * DAY - 180)],
            workload_kind="CronJob",
        ),
    ]


@pytest.fixture(scope="module", params=[BackfilledPrometheus, VictoriaMetrics])
def server(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("server"), past()) as server:
        yield server


@pytest.fixture(scope="module")
def recommend(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    (folder / "kubecap.yaml").write_text("prices: {rates: {cpu: 0.04, memory: 0.01}}")
    common = ["recommend", save(folder, *CLUSTER), "--config.file=kubecap.yaml", "-o", "json"]
    return lambda *args, url=server.url: run_kubecap(folder, *common, f"--prometheus.url={url}", *args)


@pytest.fixture(scope="module")
def rows(recommend):
    return rows_of(recommend())


def test_earlier_rollouts_count_and_neither_replicas_nor_namesakes_do(rows):
    assert rows["web", "app", "cpu"] == {
        "cluster": "prod",
        "namespace": "shop",
        "workload": "web",
        "workload_kind": "Deployment",
        "container": "app",
        "resource": "cpu",
        "pods": 2,
        "current": 1,
        "recommended": 0.46,
        "reason": "",
        "history_seconds": pytest.approx(3 * DAY, abs=HOUR),
        "monthly_saving": pytest.approx(2 * 0.54 * 0.04 * 730),
    }
    assert advised(rows, "web") == (0.46, 500)
    assert advised(rows, "web-api") == (3.45, 3750)
    assert advised(rows, LONG) == (0.23, 500)
    assert advised(rows, "db") == (1.15, 2500)
    assert advised(rows, "agent") == (0.115, 100)


def test_one_spike_sets_memory_and_not_cpu(rows):
    assert advised(rows, "spiky") == (0.23, 1000)


def test_a_sidecar_is_sized_by_itself_and_no_lower_than_the_floors(rows):
    assert advised(rows, "meshed") == (0.69, 250)
    assert advised(rows, "meshed", "envoy") == (0.01, 32)


def test_a_throttled_container_keeps_its_request(rows):
    assert advised(rows, "bursts") == (0.5, 125)
    assert "throttled in 40% of periods" in rows["bursts", "app", "cpu"]["reason"]


def test_a_cron_job_is_sized_by_its_runs(rows):
    assert advised(rows, "report") == (2.3, 500)


@pytest.mark.parametrize(
    ("name", "reason"),
    [("young", "under 1d of history"), ("unseen", "no history"), ("rare", "too few runs: 2")],
)
def test_too_little_history_is_withheld(rows, name, reason):
    assert advised(rows, name) == (None, None)
    assert reason in rows[name, "app", "memory"]["reason"]


def test_names_and_a_shorter_history_narrow_it(recommend):
    done = recommend("--history=25h", "-n", "shop", "sp*")
    assert list(rows_of(done)) == [("spiky", "app", "cpu"), ("spiky", "app", "memory")]
    assert rows_of(done)["spiky", "app", "memory"]["history_seconds"] == 25 * HOUR


def test_kubecaps_own_series_give_the_same_advice(recommend):
    done = recommend("--source=kubecap")
    assert advised(rows_of(done), "web") == (0.46, 500)
    assert advised(rows_of(done), "report") == (2.3, 500)
    assert 'kubecap\'s series with cluster="local"' in done.stderr


def test_the_manuals_promql_gives_the_same_advice(server):
    block = (ROOT / "docs/recommend.md").read_text().partition("```promql")[2].partition("```")[0]
    web = ' and ignoring (instance, label_track, resource) {cluster="local",workload_kind="Deployment"}'
    replies = [
        fetch(f"{server.url}/api/v1/query?{urlencode({'query': each + web})}") for each in block.split("\n\n")
    ]
    values = [float(each["value"][1]) for reply in replies for each in reply.json()["data"]["result"]]
    assert values == pytest.approx([0.46, 500 * MIB])


LIMITS = {
    BackfilledPrometheus: {"query.max-samples": 2500},
    VictoriaMetrics: {"search.maxSamplesPerQuery": 16000, "search.maxQueryLen": 2500},
}


def test_a_limit_splits_the_query_and_leaves_the_advice_as_it_was(server, recommend, rows, start):
    strict = start(type(server), past(), LIMITS[type(server)])
    done = recommend(url=strict.url)
    assert {key: row["recommended"] for key, row in rows_of(done).items()} == {
        key: row["recommended"] for key, row in rows.items()
    }
    # VictoriaMetrics counts the samples of whole blocks, so this limit leaves room for any one workload.
    assert "cannot select more than" in strict.log or "took several queries each" in done.stderr
