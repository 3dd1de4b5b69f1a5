"""Pods and samples that are odd, yet that a real API server or metrics-server hands out."""

import pytest

from tests.support.manifests import container, node, pod, quota, running
from tests.support.offline import NOW, OfflineCluster, changed, node_sample, pod_sample, scrape_of, stamp

CPU = {"resource": "cpu"}
WARM = {"reclaim": {"warm_up": "0s"}}


def replica(number, cpu="2", *, started=NOW - 3600, **options):
    made = pod(
        f"web-{number}", **{"node": "n", "requests": {"cpu": cpu}, "owner": ("StatefulSet", "web")} | options
    )
    made["status"]["containerStatuses"][0]["state"] = {"running": {"startedAt": stamp(started)}}
    return made


def sampled(*numbers):
    return [pod_sample(f"web-{number}", app=("1", "1Gi")) for number in numbers]


@pytest.mark.parametrize(("samples", "usage"), [(1, None), (8, None), (9, 9), (10, 10)])
def test_a_sum_of_pods_that_misses_over_a_tenth_of_them_is_absent(samples, usage):
    scrape = scrape_of(node("n", cpu="64"), *map(replica, range(10)), *sampled(*range(samples)), **WARM)
    for family in ("namespace_usage", "workload_usage", "node_pod_usage"):
        assert scrape.value(f"kubecap_{family}", **CPU) == usage
    for family in ("namespace_idle", "workload_idle", "workload_peak", "node_idle", "cluster_idle"):
        assert (scrape.value(f"kubecap_{family}", **CPU) is None) == (usage is None)


def test_one_large_pod_without_a_sample_is_too_much_to_miss():
    scrape = scrape_of(node("n", cpu="64"), *map(replica, range(19)), replica(19, "20"), *sampled(*range(19)))
    assert scrape.by("kubecap_namespace_usage", "resource") == {"memory": 19 * 2**30}


def test_a_namespace_may_miss_what_its_workload_may_not():
    small = replica(99, "100m", owner=("StatefulSet", "small"))
    other = replica(98, "100m", owner=("StatefulSet", "small"))
    scrape = scrape_of(node("n", cpu="64"), *map(replica, range(10)), small, other, *sampled(*range(10), 98))
    assert scrape.by("kubecap_workload_usage", "workload", **CPU) == {"web": 10}
    assert scrape.value("kubecap_namespace_usage", **CPU) == 11


@pytest.mark.parametrize(
    "other",
    [
        replica(1, started=NOW - 60),
        replica(1, node="lost"),
        changed(replica(1), "status", phase="Pending", containerStatuses=[]),
    ],
    ids=["just started", "on a node that is not Ready", "no running container"],
)
def test_a_pod_that_cannot_have_a_sample_blanks_no_row(other):
    scrape = scrape_of(node("n"), node("lost", ready=False), replica(0), other, *sampled(0))
    assert scrape.value("kubecap_namespace_usage", **CPU) == 1


@pytest.mark.parametrize("absurd", [("18446744074", "1Gi"), ("1", "8Ei"), ("17", "1Gi"), ("1e400", "1Gi")])
def test_a_sample_that_no_node_could_give_is_dropped_and_counted_once(absurd):
    cluster, things = OfflineCluster(**WARM), (node("n", cpu="8"), node("huge", cpu="96"), replica(0))
    cluster.scrape(*things, *sampled(0), node_sample("n", "1"))
    for later in (15, 30):
        odd = pod_sample("web-0", at=NOW + 15, app=absurd), node_sample("n", *absurd, at=NOW + 15)
        scrape = cluster.scrape(*things, *odd, now=NOW + later)
    assert scrape.value("kubecap_workload_peak", **CPU) == 1
    assert scrape.value("kubecap_workload_idle", **CPU) == 0.85
    assert scrape.samples("kubecap_node_usage") == []
    assert scrape.value("kubecap_cluster_dropped_samples_total") == 2


def test_an_item_with_no_containers_and_no_time_is_no_sample():
    scrape = scrape_of(node("n"), replica(0), pod_sample("web-0") | {"timestamp": None})
    assert scrape.value("kubecap_cluster_unreadable_objects") == 0
    assert scrape.value("kubecap_cluster_unsampled_pods") == 1


def test_the_wait_for_a_node_starts_when_a_gate_is_lifted():
    def waiting(reason, **spec):
        condition = {"type": "PodScheduled", "reason": reason, "lastTransitionTime": stamp(NOW - 3600)}
        return changed(pod("p", **spec), "status", conditions=[condition])

    cluster = OfflineCluster()
    held = cluster.scrape(waiting("SchedulingGated", schedulingGates=[{"name": "queue"}]))
    assert [held.value(f"kubecap_cluster_{m}", resource="pods") for m in ("gated", "pending")] == [1, 0]
    for later, expected in ((15, 0), (290, 0), (310, 1)):
        scrape = cluster.scrape(waiting("Unschedulable"), now=NOW + later)
        assert scrape.value("kubecap_cluster_unschedulable", resource="pods") == expected


@pytest.mark.parametrize(
    "limit", ["1e102", "1" + "0" * 200, "1e999999999", "1e-102", "9223372036854775807Ei"]
)
def test_a_limit_beyond_all_measure_costs_the_node_nothing(limit):
    odd = pod("odd", node="n", requests={"cpu": "6"}, limits={"memory": limit})
    scrape = scrape_of(node("n", cpu="16"), pod("usual", node="n", requests={"cpu": "3"}), odd)
    assert scrape.value("kubecap_node_schedulable", **CPU) == 7


@pytest.mark.parametrize(
    "odd",
    [
        replica(0, owner=("Job", "run-" + "9" * 5000)),
        changed(replica(0), "status", startTime="0000-01-01T00:00:00Z", containerStatuses=[]),
        changed(
            replica(0),
            "status",
            containerStatuses=[{"name": "app", "resources": {"requests": {"cpu": "-1"}}}],
        ),
        changed(replica(0), "spec", tolerations=None, volumes=[None]),
    ],
    ids=["digits", "year 0", "negative status", "nulls"],
)
def test_what_the_api_server_does_not_validate_costs_no_pod(odd):
    assert scrape_of(node("n"), odd).value("kubecap_node_requests", **CPU) == 2


@pytest.mark.parametrize("owner", [("StatefulSet", "x" * 2**20), ("x" * 2**20, "web")], ids=["name", "kind"])
def test_an_owner_of_any_length_makes_short_labels(owner):
    scrape = scrape_of(pod("p", owner=owner, requests={"cpu": "1"}))
    assert scrape.by("kubecap_workload_pending", "workload", **CPU) == {"_other": 1}
    assert len(scrape.text) < 10_000


def test_made_up_resources_are_bounded_and_counted_and_push_out_no_real_one():
    made_up = {f"a.example/r{number}": "1" for number in range(12_000)}
    scrape = scrape_of(
        node("n", extra={"z.example/gpu": "1"}), pod("p", requests=made_up | {"z.example/gpu": "1"})
    )
    assert len(scrape.samples("kubecap_workload_pending")) == 64 + 1
    assert scrape.value("kubecap_workload_pending", resource="z.example/gpu") == 1
    assert scrape.value("kubecap_cluster_dropped_resources") == 12_001 - 64


def test_an_extended_resource_that_dra_serves_is_no_request_of_the_node():
    served = {"resourceClaimName": "p-x", "requestMappings": [{"resourceName": "example.com/gpu"}]}
    asks = pod("p", node="n", requests={"example.com/gpu": "1", "cpu": "1"})
    scrape = scrape_of(node("n"), changed(asks, "status", extendedResourceClaimStatus=served))
    assert scrape.samples("kubecap_node_requests", resource="example.com/gpu") == []
    assert scrape.value("kubecap_cluster_dra_pods") == 1


@pytest.mark.parametrize(("version", "requests"), [("v1.36.2", 6), ("v1.37.0-gke.1", 4)])
def test_a_resize_that_moves_cpu_between_containers_counts_as_that_version_does(version, requests):
    wanted = [container("a", requests={"cpu": "1"}), container("b", requests={"cpu": "3"})]
    actual = [
        running(c) | {"resources": {"requests": {"cpu": cpu}}} for c, cpu in zip(wanted, "31", strict=True)
    ]
    resizing = changed(pod("p", node="n", containers=wanted), "status", containerStatuses=actual)
    scrape = scrape_of(changed(node("n"), "status", nodeInfo={"kubeletVersion": version}), resizing)
    assert scrape.value("kubecap_node_requests", **CPU) == requests


def test_a_deployment_config_is_a_workload():
    made = pod(
        "web-7-x", node="n", owner=("ReplicationController", "web-7"), labels={"deploymentconfig": "web"}
    )
    assert scrape_of(made).by("kubecap_workload_requests", "workload", "workload_kind", **CPU) == {
        ("web", "DeploymentConfig"): 0
    }


def test_a_quota_has_only_the_keys_that_are_enforced_and_the_tighter_of_two_synonyms():
    hard = {"cpu": "4", "requests.cpu": "3500m", "memory": "1Gi", "nvidia.com/gpu": "1", "count/pods": "0"}
    used = {"cpu": "5", "requests.cpu": "5", "memory": "0", "count/pods": "0"}
    scrape = scrape_of(quota("team", hard=hard, used=used))
    labels = {"namespace": "shop", "quota": "team"}
    assert scrape.by("kubecap_quota_hard", "resource", **labels) == {
        "requests.cpu": 3.5,
        "requests.memory": 2**30,
        "count/pods": 0,
    }
    assert scrape.value("kubecap_quota_used", resource="requests.cpu") == 5


CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
TYPE, GROUP = "node.kubernetes.io/instance-type", "kops.k8s.io/instancegroup"


@pytest.mark.parametrize(
    ("own", "workers", "tainted", "pools"),
    [
        ({}, {}, True, {"control-plane", "none"}),
        ({TYPE: "m5"}, {TYPE: "m5"}, True, {"control-plane", "m5"}),
        ({GROUP: "masters"}, {GROUP: "nodes"}, True, {"masters", "nodes"}),
        ({}, {}, False, {"none"}),
    ],
)
def test_a_control_plane_that_takes_no_pods_is_a_pool_of_its_own(own, workers, tainted, pools):
    taints = [{"key": CONTROL_PLANE, "effect": "NoSchedule"}] * tainted
    scrape = scrape_of(
        node("cp", labels={CONTROL_PLANE: "", **own}, taints=taints), node("w", labels=workers)
    )
    assert scrape.by("kubecap_pool_info", "pool").keys() == pools
    meant_full = scrape.by("kubecap_pool_info", "pool", meant_full="true")
    assert meant_full.keys() == pools & {"control-plane", "masters"}


def test_a_fargate_node_offers_nothing_and_its_pod_counts_in_its_namespace():
    fargate = node("n", labels={"eks.amazonaws.com/compute-type": "fargate"}, pods="1")
    scrape = scrape_of(fargate, node("ec2"), replica(0))
    assert scrape.value("kubecap_cluster_allocatable", **CPU) == 4
    assert scrape.value("kubecap_namespace_requests", **CPU) == 2
    assert scrape.value("kubecap_cluster_orphaned_pods") == 0


def test_aks_names_spot_nodes_by_priority():
    scrape = scrape_of(node("n", labels={"kubernetes.azure.com/priority": "spot"}))
    assert scrape.by("kubecap_node_info", "capacity_type") == {"spot": 1}
