"""Ordinary clusters as their platforms make them. Each is a function of how full its workers are."""

from tests.support.autoscaling import KARPENTER, autoscaler_status, node_group, nodepool
from tests.support.manifests import node, pod
from tests.support.offline import NOW, changed, node_sample, pod_sample, stamp

HEALTHY, FULL = 50, 95
INSTANCE_TYPE, ZONE, HOST = (
    "node.kubernetes.io/instance-type",
    "topology.kubernetes.io/zone",
    "kubernetes.io/hostname",
)
GPU = "nvidia.com/gpu"


def taint(key, value=""):
    return {"key": key, "value": value, "effect": "NoSchedule"}


def replica(workload, suffix, on=None, *, kind="StatefulSet", requests, namespace="shop", **spec):
    """A pod and its sample. With no node, it has been unschedulable for an hour."""
    name = f"{workload}-{suffix}"
    spec = {"schedulerName": "default-scheduler", "labels": {"app": workload}, **spec}
    made = pod(name, namespace=namespace, node=on, requests=requests, owner=(kind, workload), **spec)
    made = changed(made, "metadata", uid=f"uid-{name}", creationTimestamp=stamp(NOW - 3600))
    if on:
        return [made, pod_sample(name, namespace=namespace, app=(requests["cpu"], "100Mi"))]
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    status = {"phase": "Pending", "conditions": [refused | {"lastTransitionTime": stamp(NOW - 3600)}]}
    return [made | {"status": status}]


def nodes(prefix, zones, percent, labels=None, taints=(), *, gpus=0, **spec):
    """A node in each of `zones`, with 8 cores of which 7.5 are allocatable, a DaemonSet's pod and 9 more."""
    made = []
    tolerations = [{"key": each["key"], "operator": "Exists"} for each in taints]
    for number, zone in enumerate(zones):
        name = f"{prefix}-{number}"
        own = {HOST: name, **(labels or {}), **({ZONE: zone} if zone != "-" else {})}
        machine = node(name, cpu="8", memory="32Gi", labels=own, taints=list(taints), extra={GPU: str(gpus)})
        machine["status"]["allocatable"] |= {"cpu": "7500m", "memory": "28Gi"}
        made += [machine, node_sample(name, "3", "6Gi")]
        each = {"cpu": f"{75 * percent // 10}m", "memory": "1Gi"}
        made += replica(
            "agent", name, name, kind="DaemonSet", requests=each, tolerations=[{"operator": "Exists"}]
        )
        for index in range(9):
            requests = each | ({GPU: "1"} if index < gpus else {})
            made += replica(
                prefix, f"{number}{index}", name, requests=requests, tolerations=tolerations, **spec
            )
    return made


def control_plane(zones, labels=None, key="node-role.kubernetes.io/control-plane"):
    """Small and tight, with pods that can run nowhere else."""
    return nodes("master", zones, FULL, {key: "", **(labels or {})}, [taint(key)], nodeSelector={key: ""})


def kubeadm(percent):
    return [*control_plane("---"), *nodes("worker", "------", percent)]


def k3s(percent):
    return nodes(
        "server", "-", percent, {"node-role.kubernetes.io/control-plane": "true", INSTANCE_TYPE: "k3s"}
    )


def eks(percent):
    """Karpenter packs its nodes, so only its limit tells a healthy pool from a full one."""
    made = [
        *nodes(
            "system", "abc", HEALTHY, {"eks.amazonaws.com/nodegroup": "system"}, [taint("CriticalAddonsOnly")]
        ),
        *nodes("general", "abc", FULL, {KARPENTER: "general"}),
        *nodes("batch", "ab", FULL, {KARPENTER: "batch"}, [taint("batch")]),
        nodepool("general", limits={"cpu": 28 if percent == FULL else 100}),
        nodepool("batch"),
    ]
    key = "eks.amazonaws.com/compute-type"
    for name in ("fargate-0", "fargate-1", "fargate-2"):
        labels = {key: "fargate", ZONE: "a"}
        made += [
            node(name, cpu="2", memory="3943Mi", pods="1", labels=labels, taints=[taint(key, "fargate")]),
            node_sample(name, "60m", "200Mi"),
            *replica("job", name, name, requests={"cpu": "200m"}),
        ]
    return made


def gke(percent):
    """A pool with a node group in each zone, and a fixed pool whose GPUs are all in use."""
    made, groups = [], []
    for zone in "abc":
        name = f"gke-prod-default-{zone * 8}"
        made += nodes(name, zone * 2, FULL, {"cloud.google.com/gke-nodepool": "default"})
        url = f"https://www.googleapis.com/compute/v1/projects/p/zones/{zone}/instanceGroups/{name}-grp"
        groups.append(node_group(url, 2, most=2 if percent == FULL else 10))
    training = {"cloud.google.com/gke-nodepool": "training"}
    made += nodes("training", "ab", 30, training, [taint(GPU, "present")], gpus=8)
    return [*made, autoscaler_status(*groups, at=NOW)]


def aks(percent):
    """Its virtual node offers 10,000 cores, and has no sample."""
    pool, user = "kubernetes.azure.com/agentpool", "aks-user-12345678-vmss"
    provider = taint("virtual-kubelet.io/provider", "azure")
    virtual = node("virtual-node-aci-linux", cpu="10k", labels={"type": "virtual-kubelet"}, taints=[provider])
    burst, _ = replica("burst", 0, "virtual-node-aci-linux", requests={"cpu": "1"})
    return [
        *nodes("aks-system-12345678-vmss", "123", HEALTHY, {pool: "system"}, [taint("CriticalAddonsOnly")]),
        *nodes(user, "123", FULL, {pool: "user"}),
        autoscaler_status(node_group(user, 3, most=3 if percent == FULL else 10, least=1), at=NOW),
        virtual,
        burst,
    ]


def openshift(percent):
    """No label names a pool, and all nodes are of one instance type."""
    alike, infra = {INSTANCE_TYPE: "m6i.2xlarge"}, "node-role.kubernetes.io/infra"
    return [
        *control_plane("abc", alike, "node-role.kubernetes.io/master"),
        *nodes("infra", "abc", 20, alike | {infra: ""}, [taint(infra, "reserved")], nodeSelector={infra: ""}),
        *nodes("worker", "abc", percent, alike),
    ]
