"""Whose series are whose, on a real Prometheus."""

import json

import pytest

from tests.history.objects import between, capacity, own_series, pod, pod_name, replica, save, used
from tests.history.servers import DAY, HOUR, BackfilledPrometheus
from tests.support.kubecap import run_kubecap

pytestmark = pytest.mark.slow

ODD = 'a"b\\c.*'


def web(suffix, cpu, **labels):
    return used(pod_name("web", suffix), cpu, 100, between(DAY + 600), **labels)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    past = [
        *web("bbbbb", 1, cluster="east"),
        *web("ccccc", 2, cluster=ODD),
        *web("ddddd", 4, k8s_cluster="north"),
        *web("fffff", 6, namespace="plain"),
        *web("ggggg", 6, namespace="plain"),
        *web("hhhhh", 1, namespace="sites", site="near", topology_kubernetes_io_zone="a"),
        *web("jjjjj", 8, namespace="sites", site="far"),
        *used("db-0", 1, 100, between(DAY + 600), namespace="sites", site="near", node="a"),
        *used("db-0", 8, 100, between(DAY + 600), namespace="sites", site="far", node="b"),
        *web("kkkkk", 1, namespace="zones", topology_kubernetes_io_zone="a", node="a", replica="0"),
        *web("kkkkk", 1, namespace="zones", topology_kubernetes_io_zone="a", node="a", replica="1"),
        *web("lllll", 2, namespace="zones", topology_kubernetes_io_zone="b", node="b", replica="1"),
        *own_series("web", 1, 100, between(DAY + 600), namespace="sites"),
        *capacity("local", ["a"], between(HOUR), site="near"),
        *capacity("local", ["b"], between(HOUR), site="far"),
    ]
    with BackfilledPrometheus(tmp_path_factory.mktemp("server"), past) as server:
        yield server


@pytest.fixture
def recommend(server, tmp_path):
    def recommend(*args, **clusters):
        files = [save(tmp_path, pods, name=name) for name, pods in clusters.items()]
        done = run_kubecap(
            tmp_path, "recommend", *files, f"--prometheus.url={server.url}", "-o", "json", *args
        )
        answer = json.loads(done.stdout)
        assert done.returncode == bool(answer["errors"])
        cpu = {row["cluster"]: row["recommended"] for row in answer["rows"] if row["resource"] == "cpu"}
        return cpu, " ".join(answer["errors"])

    return recommend


def plain(suffix, **options):
    return replica("web", suffix, namespace="plain", **options)


def test_a_cluster_is_found_by_its_name_or_else_by_its_pods(recommend):
    clusters = {"east": replica("web"), "x": replica("web", "ccccc"), "y": replica("web", "ddddd")}
    assert recommend(**clusters) == ({"east": 1.15, "x": 2.3, "y": 4.6}, "")


def test_series_with_no_label_go_only_to_the_cluster_whose_pods_they_are(recommend):
    cpu, errors = recommend(
        a=plain("fffff"), b=plain("zzzzz"), c=pod("web-0", ("StatefulSet", "web"), namespace="plain")
    )
    assert cpu == {"a": 6.9}
    assert errors.count("series with no label, and nothing shows that they are this cluster's") == 2


def test_series_of_two_clusters_with_no_label_go_to_neither(recommend):
    cpu, errors = recommend(a=plain("fffff"), b=plain("ggggg"))
    assert cpu == {}
    assert "no label in Prometheus tells the series of a, b apart" in errors


def test_another_clusters_prometheus_is_not_taken_for_ours_unless_the_user_says_so(recommend):
    assert recommend(a=plain("zzzzz"))[0] == {}
    assert recommend("--prometheus.cluster=", a=plain("zzzzz")) == ({"a": 6.9}, "")
    assert recommend("--prometheus.cluster=east", a=replica("web", "zzzzz")) == ({"a": 1.15}, "")


@pytest.mark.parametrize(
    "ours",
    [replica("web", "hhhhh", namespace="sites"), pod("db-0", ("StatefulSet", "db"), namespace="sites")],
)
def test_clusters_that_only_an_unusual_label_tells_apart_are_not_mixed(recommend, tmp_path, ours):
    cpu, errors = recommend("--prometheus.cluster=", a=ours)
    assert cpu == {}
    assert 'with site="near", and of others named like them with site="far"' in errors
    (tmp_path / "c.yaml").write_text(
        "prometheus: {url: 'http://localhost', cluster_label: site, cluster: near}"
    )
    assert recommend("--config.file=c.yaml", a=ours) == ({"a": 1.15}, "")


def test_a_pod_that_has_just_gone_from_another_zone_is_no_other_cluster(recommend):
    assert recommend(a=replica("web", "kkkkk", namespace="zones")) == ({"a": 2.3}, "")


def test_two_clusters_of_one_name_in_kubecaps_series_are_not_mixed(recommend):
    cpu, errors = recommend("--source=kubecap", a=replica("web", namespace="sites"))
    assert cpu == {}
    assert 'several clusters with cluster="local"' in errors
