"""All that kubecap reads besides nodes and pods, so that every feature has work to do."""

import time
from collections import Counter

from exporter.model.grouping import group
from tests.bench import peer_objects
from tests.support import autoscaling, manifests

_DEVICES_A_NODE = 8
_DEVICE_NODES = 50


def lasting(nodes, replicas):
    """Objects that are made once."""
    sizes = Counter(each.workload.name for each in replicas)
    workloads = {each.workload.name: each.workload for each in replicas}.values()
    yield autoscaling.device_class()
    yield autoscaling.nodepool("batch", limits={"cpu": str(nodes * 20)})
    for number in range(min(nodes, _DEVICE_NODES)):
        devices = (autoscaling.device(f"d{each}") for each in range(_DEVICES_A_NODE))
        yield autoscaling.resource_slice(peer_objects.node_name(number), *devices, name=f"gpus-{number}")
    for namespace in sorted({each.namespace for each in workloads}):
        limits = [{"type": "Container", "defaultRequest": {"cpu": "100m"}}]
        yield _object("v1", "LimitRange", "defaults", namespace, {"limits": limits})
        yield autoscaling.claim_template("gpu", namespace=namespace)
    for number, each in enumerate(each for each in workloads if each.kind in ("Deployment", "StatefulSet")):
        size, place = sizes[each.name], {"kind": each.kind, "namespace": each.namespace}
        if number % 5 == 0:
            yield autoscaling.hpa(each.name, size * 2, autoscaling.utilization(70), **place)
        if number % 4 == 0:
            spec = {"maxUnavailable": 1, "selector": peer_objects.own_pods(each)}
            yield _object("policy/v1", "PodDisruptionBudget", each.name, each.namespace, spec)
    for each in replicas:
        if each.workload.kind == "StatefulSet":
            yield from _volume(each)
        if each.has_device:
            device = f"{each.node}/d{each.number % _DEVICES_A_NODE}"
            yield autoscaling.claim(each.name, device, namespace=each.workload.namespace)


def renewed(nodes, replicas):
    """Objects that a controller would keep current."""
    for namespace, its in group(replicas, lambda each: each.workload.namespace).items():
        cpu, memory = map(
            sum, zip(*(c for each in its for c in each.workload.containers.values()), strict=True)
        )
        used = {"requests.cpu": f"{cpu}m", "requests.memory": f"{memory}Mi"}
        hard = {"requests.cpu": f"{cpu + 500_000}m", "requests.memory": f"{memory + 2_000_000}Mi"}
        yield manifests.quota("compute", namespace=namespace, hard=hard, used=used)
    size = nodes // len(peer_objects.POOLS)
    groups = [autoscaling.node_group(name, size, size * 2) for name, *_ in peer_objects.POOLS[:2]]
    yield autoscaling.autoscaler_status(*groups, at=time.time())


def _object(api_version, kind, name, namespace, spec):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def _volume(replica):
    name, namespace = f"data-{replica.name}", replica.workload.namespace
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk"}
    zone = {"key": peer_objects.ZONE, "operator": "In", "values": [peer_objects.zone_of(replica.node)]}
    volume = common | {
        "capacity": {"storage": "10Gi"},
        "csi": {"driver": "disk.example.com", "volumeHandle": name},
        "claimRef": {"namespace": namespace, "name": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [zone]}]}},
    }
    yield _object("v1", "PersistentVolume", name, None, volume)
    claim = common | {"volumeName": name, "resources": {"requests": {"storage": "10Gi"}}}
    yield _object("v1", "PersistentVolumeClaim", name, namespace, claim) | {"status": {"phase": "Bound"}}
