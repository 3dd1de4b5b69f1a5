import pytest

from tests.support.autoscaling import hpa, utilization
from tests.support.manifests import container, node, pod
from tests.support.offline import NOW, OfflineCluster, changed, node_sample, pod_sample, scrape_of, stamp

CPU = {"resource": "cpu"}
WARM = {"reclaim": {"warm_up": "0s"}}
BY_VALUE = {
    "type": "Resource",
    "resource": {"name": "cpu", "target": {"type": "AverageValue", "averageValue": "1"}},
}


def replica(number, cpu="1", *, age=3600, node="n", owner=("StatefulSet", "web")):
    made = pod(f"web-{number}", node=node, requests={"cpu": cpu, "memory": "1Gi"}, owner=owner)
    return changed(made, "metadata", creationTimestamp=stamp(NOW - age))


@pytest.mark.parametrize(
    ("metric", "idle"),
    [
        (utilization(60), 0),
        (utilization(75), 0.2),
        (utilization(75, container="app"), 0.2),
        (utilization(200), 0.31),
        (utilization(50, "memory"), 0.31),
        (BY_VALUE, 0.31),
    ],
)
def test_a_pod_needs_its_peak_over_its_hpas_target_yet_reclaimable_is_the_same(metric, idle):
    usage = pod_sample("web-0", app=("600m", "1Mi")), node_sample("n", "600m")
    scrape = scrape_of(node("n", cpu="10"), replica(0), hpa("web", 5, metric), *usage, **WARM)
    assert scrape.value("kubecap_workload_idle", **CPU) == scrape.value("kubecap_cluster_idle", **CPU) == idle
    assert scrape.value("kubecap_node_reclaimable", **CPU) == 7.31


def test_growth_is_of_the_newest_pod_up_to_the_maximum():
    pods = replica(0), replica(1, "2", age=60), replica(2, node=None)
    clones = replica(3, owner=("CloneSet", "clones")), hpa("clones", 3, kind="CloneSet")
    scrape = scrape_of(*pods, *clones, hpa("web", 10), hpa("web", 99, namespace="elsewhere"))
    assert scrape.by("kubecap_workload_hpa_growth", "workload", **CPU) == {"web": 14, "_other": 2}
    assert scrape.by("kubecap_cluster_hpa_growth", "resource") == {"cpu": 16, "memory": 9 * 2**30, "pods": 9}
    assert scrape.value("kubecap_namespace_hpa_growth", **CPU) == 16
    assert scrape.by("kubecap_cluster_uncounted", "reason") == {"hpas_without_pods": 1}


def test_growth_is_0_with_no_hpas_and_absent_if_they_are_unknown():
    assert scrape_of(replica(0)).value("kubecap_cluster_hpa_growth", **CPU) == 0
    unknown = scrape_of(replica(0), hpa("web", 3), down=["horizontalpodautoscalers"])
    assert not [name for name in unknown.names if "hpa" in name]


@pytest.mark.parametrize(
    ("most", "desired", "scaled_ago", "expected"),
    [(9, 5, 9999, 3), (9, 2, 100, 1), (2, 2, 100, None), (9, 2, 30, None), (9, 2, 700, None)],
    ids=["wants more", "scaled up lately", "at its maximum", "scaled down lately", "long ago"],
)
def test_an_hpa_that_is_scaling_up_shows_its_next_replicas(most, desired, scaled_ago, expected):
    scaler = hpa("web", most, desiredReplicas=desired, lastScaleTime=stamp(NOW - scaled_ago))
    assert (
        scrape_of(replica(0), replica(1, age=100), scaler).value("kubecap_workload_hpa_scaling", **CPU)
        == expected
    )


def test_each_container_has_its_own_peak_across_pods_for_one_to_two_windows():
    pair = [container("app"), container("proxy")]
    pods = [pod(f"web-{n}", node="n", owner=("StatefulSet", "web"), containers=pair) for n in range(2)]
    cluster = OfflineCluster()

    def at(later, app, proxy):
        first = pod_sample("web-0", app=(app, "1Gi"), proxy=("1m", "1Mi"), POD=("9", "1Mi"))
        scrape = cluster.scrape(
            *pods, first, pod_sample("web-1", app=("1", "2Gi"), proxy=(proxy, "1Mi")), now=NOW + later
        )
        return [scrape.by(f"kubecap_workload_container_{m}", "container", **CPU) for m in ("peak", "busiest")]

    assert at(0, "3", "50m") == [{"app": 3, "proxy": 0.05}] * 2
    assert at(590, "2", "20m") == [{"app": 3, "proxy": 0.05}, {"app": 2, "proxy": 0.02}]
    cluster.configure(reclaim={"window": "1h"})
    assert at(3000, "0", "20m")[0] == {"app": 3, "proxy": 0.05}
    assert at(4000, "0", "20m")[0] == {"app": 3, "proxy": 0.05}
    assert at(7300, "0", "20m")[0] == {"app": 1, "proxy": 0.02}


@pytest.mark.parametrize(("compute", "next_replica"), [("ec2", [1]), ("fargate", [])])
def test_replicas_that_fargate_will_take_need_no_room(compute, next_replica):
    scaling = changed(hpa("web", 5), "status", desiredReplicas=2)
    scrape = scrape_of(node("n", labels={"eks.amazonaws.com/compute-type": compute}), replica(0), scaling)
    assert list(scrape.by("kubecap_workload_hpa_scaling", "workload", **CPU).values()) == next_replica
