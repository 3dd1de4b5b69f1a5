"""Objects go through the real engine, and its scrape through the real rules."""

from itertools import product

import pytest

from exporter.fleet.report import make_report
from exporter.kube.kinds.table import KINDS
from exporter.placement.simulation import simulate
from tests.deploy.alert_series import series
from tests.deploy.platforms import (
    FULL,
    GPU,
    HEALTHY,
    aks,
    control_plane,
    eks,
    gke,
    k3s,
    kubeadm,
    nodes,
    openshift,
    replica,
)
from tests.deploy.promtool import assert_rules, gives
from tests.deploy.scrapes import as_series
from tests.support import autoscaling as auto
from tests.support.manifests import node, quota
from tests.support.offline import NOW, OfflineCluster, changed, node_sample, pod_sample, stamp, text_of
from tests.support.scrape import Scrape

OPTIONAL = [kind.source for kind in KINDS if not kind.required]
SUBJECTS = "alertname, pool, node, workload, quota, group"


def scrape_of(objects, *, simulated=True, **config):
    cluster = OfflineCluster(**config)
    cluster.report(*objects, now=NOW - 300)
    report = cluster.report(*objects)
    if simulated:
        seen = report.assessment
        report = make_report(
            report.cluster, seen.snapshot, report.statuses, report.scope, seen.history, simulate(seen)
        )
    return Scrape(text_of(report))


def alert(name, **labels):
    return {"alertname": f"Kubecap{name}", **labels}


IN_ZONES = ["NearlyFull", "CannotLoseNode", "CannotLoseZone"]
FULL_WORKERS = [alert("PoolNearlyFull", pool="none"), alert("PoolCannotLoseNode", pool="none")]


@pytest.fixture
def assert_fires(tmp_path):
    def assert_fires(objects, *alerts, **config):
        """Pending ones count too, so a quiet cluster would stay quiet for good."""
        expectation = gives(f"group by ({SUBJECTS}) (ALERTS)", 1, *alerts)
        scraped = {series("build_info"): 1} | as_series(scrape_of(objects, **config))
        assert_rules(tmp_path, scraped, 1, step_minutes=10, promql_expr_test=[expectation])

    return assert_fires


@pytest.mark.parametrize("platform", [kubeadm, k3s, eks, gke, aks, openshift])
def test_a_healthy_cluster_fires_nothing(assert_fires, platform):
    assert_fires(platform(HEALTHY))


@pytest.mark.parametrize(
    ("platform", "pool", "alerts"),
    [
        (kubeadm, "none", ["NearlyFull", "CannotLoseNode"]),
        (k3s, "k3s", ["NearlyFull"]),
        (eks, "general", IN_ZONES),
        (gke, "default", IN_ZONES),
        (aks, "user", IN_ZONES),
        (openshift, "m6i.2xlarge", IN_ZONES),
    ],
)
def test_a_full_cluster_names_its_full_pool(assert_fires, platform, pool, alerts):
    assert_fires(platform(FULL), *(alert(f"Pool{name}", pool=pool) for name in alerts))


def test_each_pool_has_a_count_for_each_cause_once_it_is_simulated():
    def stranded(**options):
        scrape = scrape_of(eks(HEALTHY), **options)
        return scrape.by("kubecap_pool_stranded_pods", "pool", "cause", loss="node")

    counts = stranded()
    assert counts.keys() == set(
        product(["system", "general", "batch"], ["growth", "room", "pinned", "unknown"])
    )
    assert {key for key, pods in counts.items() if pods} == {("general", "growth"), ("batch", "growth")}
    assert not stranded(simulated=False)


def test_until_it_is_simulated_a_fixed_pool_is_judged_by_sums(assert_fires):
    assert_fires(kubeadm(FULL), *FULL_WORKERS, simulated=False)


def test_a_pod_that_fits_no_other_node_fires_though_the_sums_would_do(assert_fires):
    large = replica("large", 0, "worker-0", requests={"cpu": "4"})
    objects = [*nodes("worker", "-", 30), *nodes("other", "---", HEALTHY), *large]
    assert_fires(objects, alert("PoolCannotLoseNode", pool="none"))
    assert_fires(objects, simulated=False)


def test_a_full_pool_fires_though_its_pods_volumes_cannot_be_read(assert_fires):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    assert_fires(nodes("worker", "---", FULL, volumes=volumes), *FULL_WORKERS, skip_sources=OPTIONAL)


def test_without_the_optional_sources_fixed_pools_are_judged_and_autoscaled_ones_not(assert_fires):
    assert_fires(kubeadm(FULL), *FULL_WORKERS, skip_sources=OPTIONAL)
    assert_fires(eks(FULL), skip_sources=OPTIONAL)
    assert_fires(aks(FULL), skip_sources=OPTIONAL, autoscaled_pools=["user"])


def test_a_pool_that_is_meant_to_be_full_fires_nothing(assert_fires):
    assert_fires(kubeadm(FULL), pools=[{"name": "none", "meant_full": True}])


def test_cordoned_nodes_are_lost_room_and_not_a_pool_of_their_own(assert_fires):
    cordon = {
        "unschedulable": True,
        "taints": [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}],
    }
    cordoned = [node(f"old-{number}", cpu="8", **cordon) for number in range(6)]
    samples = [node_sample(each["metadata"]["name"], "1") for each in cordoned]
    assert_fires([*nodes("worker", "-", HEALTHY), *cordoned, *samples], *FULL_WORKERS)


def test_a_gpu_pool_is_full_once_pods_wait_for_gpus(assert_fires):
    assert_fires(
        [*gke(HEALTHY), *replica("tuning", 0, requests={"cpu": "1", GPU: "1"})],
        *(alert(f"Pool{name}", pool="training") for name in IN_ZONES),
        alert("PodsUnschedulable", workload="tuning"),
    )


def test_a_dra_pool_is_full_once_pods_wait_for_its_devices(assert_fires):
    held = [
        *nodes("gpu", "-", HEALTHY),
        auto.device_class(),
        auto.resource_slice("gpu-0", auto.device("h100")),
        auto.claim("held", "gpu-0/h100", namespace="shop"),
        *replica("train", 0, "gpu-0", requests={"cpu": "1"}, **auto.claiming("held")),
    ]
    assert_fires(held)
    waiting = [
        auto.claim("wanted", namespace="shop"),
        *replica("tuning", 0, requests={"cpu": "1"}, **auto.claiming("wanted")),
    ]
    assert_fires(
        [*held, *waiting], alert("PoolNearlyFull", pool="none"), alert("PodsUnschedulable", workload="tuning")
    )


def test_a_spent_quota_fires_and_one_that_forbids_does_not(assert_fires):
    spent = quota("team", hard={"cpu": "10"}, used={"cpu": "9500m"})
    forbids = quota("no-gpus", hard={f"requests.{GPU}": "0"}, used={f"requests.{GPU}": "0"})
    assert_fires([*k3s(HEALTHY), spent, forbids], alert("QuotaNearlySpent", quota="team"))


def test_a_node_group_in_backoff_fires_once_pods_wait(assert_fires):
    name = "aks-user-12345678-vmss"
    failing = [*aks(HEALTHY), auto.autoscaler_status(auto.node_group(name, 3, 10, status="Backoff"), at=NOW)]
    assert_fires(failing)
    assert_fires(
        [*failing, *replica("web", 0, requests={"cpu": "1"})],
        alert("NodeGroupInBackoff", pool="user", group=name),
        alert("PodsUnschedulable", workload="web"),
    )


def test_an_hpa_fires_once_it_wants_more_than_the_workers_have(assert_fires):
    def wanting(replicas):
        hpa = auto.hpa("worker", 500, namespace="shop", currentReplicas=54, desiredReplicas=replicas)
        return [*kubeadm(HEALTHY), hpa]

    assert_fires(wanting(54 + 60))
    assert_fires(wanting(54 + 61), alert("HpaLacksRoom", workload="worker"))


@pytest.mark.parametrize(
    ("pods", "alerts"), [(2500, []), (4200, [alert("NodeMemoryOvercommitted", node="n")])]
)
def test_memory_is_judged_as_the_kubelet_judges_it(assert_fires, pods, alerts):
    machine = node("n", memory="7000Mi")
    machine["status"]["allocatable"]["memory"] = "4600Mi"
    made, _ = replica("db", 0, "n", requests={"cpu": "1", "memory": "1Gi"}, limits={"memory": "6Gi"})
    samples = [
        node_sample("n", "1", f"{pods + 1800}Mi"),
        pod_sample("db-0", namespace="shop", app=("1", f"{pods}Mi")),
    ]
    assert_fires([machine, made, *samples], *alerts)


def test_pods_with_no_memory_limit_overcommit_a_node_too(assert_fires):
    made, _ = replica("db", 0, "n", requests={"cpu": "1", "memory": "1Gi"})
    samples = [node_sample("n", "1", "6900Mi"), pod_sample("db-0", namespace="shop", app=("1", "6700Mi"))]
    assert_fires([node("n", memory="7000Mi"), made, *samples], alert("NodeMemoryOvercommitted", node="n"))


def test_a_tight_control_plane_is_quiet_under_the_name_that_kops_gives_it(assert_fires):
    group = "kops.k8s.io/instancegroup"
    masters = control_plane("a", {group: "control-plane-a"})
    assert_fires([*masters, *nodes("worker", "abc", HEALTHY, {group: "nodes"})])


def test_pods_with_no_sample_fire_unless_they_are_new(assert_fires):
    def unsampled(**status):
        made, _ = replica("sandboxed", 0, "worker-0", requests={"cpu": "2"})
        return [*kubeadm(HEALTHY), changed(made, "metadata", **status)]

    assert_fires(unsampled(), alert("PodsUnsampled"))
    assert_fires(unsampled(creationTimestamp=stamp(NOW - 30)))


def test_an_unreadable_pod_fires(assert_fires):
    odd, _ = replica("odd", 0, "server-0", requests={"cpu": "1K"})
    assert_fires([*k3s(HEALTHY), odd], alert("ObjectsUnreadable"))
