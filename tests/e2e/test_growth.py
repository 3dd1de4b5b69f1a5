"""Quotas, HPAs and DRA with the real controllers and scheduler doing the work, and autoscalers' objects."""

import time
from contextlib import ExitStack

import pytest

from exporter.kube.kinds.table import KINDS
from tests.cli.output import allocations
from tests.support.autoscaling import (
    DRIVER,
    KARPENTER,
    NODEPOOL_DEFINITION,
    autoscaler_status,
    claim,
    claim_template,
    claiming,
    device,
    device_class,
    hpa,
    node_group,
    nodepool,
    resource_slice,
    taint_rule,
    utilization,
)
from tests.support.control_plane import ControllerManager, ControlPlane, Scheduler
from tests.support.manifests import container, node, pod, quota, running
from tests.support.waiting import eventually

GPU = {"resource": f"dra:{DRIVER}/gpu"}
QUICK = {"poll": 0.5, "skipped": 1}
ALL_RULES = [{"apiGroups": [k.group], "resources": [k.plural], "verbs": list(k.verbs)} for k in KINDS]
CONTROLLERS = [
    "deployment",
    "replicaset",
    "resourcequota",
    "horizontalpodautoscaling",
    "resource-claim-controller",
]
ALPHA_GATES = {"feature-gates": "DRAPartitionableDevices=true,DRADeviceTaints=true,DRAExtendedResource=true"}


def running_cluster(folder, gates):
    hpas = {
        f"horizontal-pod-autoscaler-{name}": "1s" for name in ("sync-period", "cpu-initialization-period")
    }
    alpha = {"runtime-config": "resource.k8s.io/v1alpha3=true"} if gates else {}
    with ExitStack() as running:
        plane = running.enter_context(ControlPlane(folder, options=gates | alpha))
        running.enter_context(Scheduler(plane, gates))
        running.enter_context(ControllerManager(plane, CONTROLLERS, gates | hpas))
        yield plane


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    yield from running_cluster(tmp_path_factory.mktemp("usual"), {})


@pytest.fixture(scope="module")
def alpha(tmp_path_factory):
    yield from running_cluster(tmp_path_factory.mktemp("alpha"), ALPHA_GATES)


def deployment(name, replicas, namespace, requests, **spec):
    template = {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [container(requests=requests)], **spec},
    }
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template},
    }


def pods_of(plane, namespace):
    return plane.get(f"/api/v1/namespaces/{namespace}/pods")["items"]


def test_a_quota_is_as_the_controller_accounts_for_it(usual, watch):
    usual.create(quota("team", namespace="spent", hard={"cpu": "2500m", "pods": "9", "nvidia.com/gpu": "1"}))
    exporter = watch(timing=QUICK, real=usual.context(ALL_RULES))
    exporter.shows("kubecap_quota_used", 0, namespace="spent", resource="pods")
    usual.create(deployment("web", 5, "spent", {"cpu": "1"}, schedulerName="none"))
    scrape = exporter.shows("kubecap_quota_used", 2, namespace="spent", resource="pods")
    assert scrape.by("kubecap_quota_used", "resource", namespace="spent") == {"requests.cpu": 2, "pods": 2}
    assert scrape.by("kubecap_quota_hard", "resource", namespace="spent") == {"requests.cpu": 2.5, "pods": 9}
    assert scrape.samples("kubecap_source_skipped", reason="forbidden") == []


def test_an_hpa_scales_by_what_was_said_and_leaves_nothing_idle_at_its_target(usual, watch):
    def run_pods(cpu):
        """As their kubelet, with metrics-server."""
        pods = pods_of(usual, "scaled")
        for each in pods:
            ready = [{"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"}]
            statuses = [running(each["spec"]["containers"][0])]
            status = {
                "phase": "Running",
                "startTime": "2020-01-01T00:00:00Z",
                "conditions": ready,
                "containerStatuses": statuses,
            }
            usual.patch(each | {"apiVersion": "v1", "kind": "Pod"}, {"status": status}, "status")
            usual.usage.set_pod(
                each["metadata"]["name"], namespace="scaled", labels={"app": "web"}, app=(cpu, "1Mi")
            )
        return len(pods)

    usual.create(node("big", cpu="64"), deployment("web", 2, "scaled", {"cpu": "1"}, nodeName="big"))
    eventually(lambda: run_pods("600m"), equals=2)
    exporter, labels = (
        watch(timing=QUICK, real=usual.context(ALL_RULES)),
        {"namespace": "scaled", "resource": "cpu"},
    )
    exporter.shows("kubecap_workload_idle", 0.62, **labels)
    usual.create(hpa("web", 6, utilization(60), kind="Deployment", namespace="scaled"))
    exporter.shows("kubecap_workload_idle", 0, **labels)
    assert (
        exporter.shows("kubecap_workload_hpa_growth", 4, **labels).value(
            "kubecap_workload_requests", **labels
        )
        == 2
    )

    eventually(lambda: run_pods("5"), equals=6)
    assert (
        exporter.shows("kubecap_workload_requests", 6, **labels).value(
            "kubecap_workload_hpa_growth", **labels
        )
        == 0
    )


@pytest.mark.parametrize("gates", ["usual", "alpha"])
def test_the_scheduler_allocates_exactly_the_devices_that_were_schedulable(request, watch, gates):
    plane = request.getfixturevalue(gates)
    broken = device("broken", taints=[{"key": "example.com/broken", "effect": "NoSchedule"}])
    devices = [device(f"d{number}") for number in range(5)]
    plane.create(node("h100"), resource_slice("h100", broken, *devices), device_class())
    plane.create(claim_template("one", namespace="ml"), claim("shared", namespace="ml"))
    if gates == "alpha":
        plane.create(taint_rule("blocks", driver=DRIVER, pool="h100", device="d0"))
    room = 4 if gates == "alpha" else 6  # without the gate, the server drops a device's taints
    exporter = watch(timing=QUICK, real=plane.context(ALL_RULES))
    exporter.shows("kubecap_node_schedulable", room, node="h100", **GPU)

    plane.create(deployment("pair", 2, "ml", {}, **claiming("shared")))
    exporter.shows("kubecap_node_requests", 1, node="h100", **GPU)
    eventually(lambda: sum("nodeName" in each["spec"] for each in pods_of(plane, "ml")), equals=2)
    plane.create(
        deployment(
            "each", room + 1, "ml", {}, resourceClaims=[{"name": "c", "resourceClaimTemplateName": "one"}]
        )
    )
    exporter.shows("kubecap_workload_requests", room - 1, workload="each", **GPU)
    scrape = exporter.shows("kubecap_namespace_pending", 2, namespace="ml", **GPU)
    assert scrape.value("kubecap_workload_requests", workload="pair", **GPU) == 1
    levels = {
        m: scrape.value(f"kubecap_node_{m}", node="h100", **GPU)
        for m in ("capacity", "requests", "schedulable")
    }
    assert levels == {"capacity": 6, "requests": room, "schedulable": 0}


def test_partitions_have_no_total_and_an_extended_resource_counts_once(alpha, watch):
    driver = "other.example.com"
    counters = {"memory": {"value": "80Gi"}}
    half = {"consumesCounters": [{"counterSet": "gpu", "counters": {"memory": {"value": "40Gi"}}}]}
    parts = resource_slice(
        "mig",
        *(device(name, "mig", **half) for name in "abc"),
        driver="mig.example.com",
        sharedCounters=[{"name": "gpu", "counters": counters}],
    )
    whole = resource_slice("plain", device("a"), device("b"), driver=driver)
    by_name = device_class("other", f"device.driver == '{driver}'", extendedResourceName="example.com/gpu")
    asks = pod("asks", namespace="old", limits={"example.com/gpu": "1"}, schedulerName="default-scheduler")
    alpha.create(node("mig"), node("plain"), parts, whole, by_name, asks)
    exporter = watch(timing=QUICK, real=alpha.context(ALL_RULES))
    scrape = exporter.shows("kubecap_namespace_requests", 1, namespace="old", resource=f"dra:{driver}/gpu")
    assert scrape.value("kubecap_node_schedulable", node="plain", resource=f"dra:{driver}/gpu") == 1
    assert scrape.samples("kubecap_node_requests", resource="example.com/gpu") == []
    assert scrape.samples("kubecap_cluster_capacity", resource="dra:mig.example.com/mig") == []
    assert scrape.value("kubecap_cluster_uncounted", reason="overlapping_devices") == 3


def test_autoscalers_are_found_once_they_are_installed_and_read_alike_from_a_file(
    usual, watch, kubecap, tmp_path
):
    exporter = watch(timing=QUICK, real=usual.context(ALL_RULES), released=usual.context())
    exporter.shows("kubecap_source_skipped", 1, cluster="released", source="nodepools", reason="not_served")
    exporter.shows(
        "kubecap_source_skipped", 1, cluster="released", source="resourcequotas", reason="forbidden"
    )
    usual.create(NODEPOOL_DEFINITION, node("k", cpu="8", labels={KARPENTER: "spot"}))
    usual.create(node("aks-apps-1-vmss000000", labels={"kubernetes.azure.com/agentpool": "apps"}))
    usual.create(autoscaler_status(node_group("aks-apps-1-vmss", 1, 3), at=time.time()))
    eventually(lambda: usual.create(nodepool("spot", limits={"cpu": 30})) or True)
    exporter.shows("kubecap_pool_growth", 16, cluster="real", pool="spot", resource="cpu")
    exporter.shows("kubecap_pool_ceiling", 12, cluster="real", pool="apps", resource="cpu")
    scrape = exporter.shows(
        "kubecap_source_skipped", 1, cluster="released", source="nodepools", reason="forbidden"
    )
    assert scrape.samples("kubecap_pool_ceiling", cluster="released") == []

    everything = usual.kubectl(
        "get", "nodes,pods,nodepools,resourceslices,resourceclaims", "-A", "-o", "yaml"
    ).stdout
    status = usual.kubectl(
        "get", "-n", "kube-system", "configmap/cluster-autoscaler-status", "-o", "yaml"
    ).stdout
    (tmp_path / "saved.yaml").write_text(f"{everything}---\n{status}")
    question = ("allocations", "-g", "pool", "--ceiling", "-o", "json")
    live = allocations(kubecap(*question, f"--kubeconfig={usual.kubeconfig}"))
    assert allocations(kubecap(*question, "--file=saved.yaml")) == live
    assert (live["cpu spot"]["ceiling"], live["cpu apps"]["growth"]) == (30, 8)
