"""Nodes, pods and namespaces as an API server would return them."""

import time
import zlib
from collections.abc import Mapping, Sequence

from exporter.demo.world import Object

Amounts = Mapping[str, str]

DAY = 86400

_NODE_INFO = {
    **dict.fromkeys(
        ("bootID", "kernelVersion", "kubeProxyVersion", "machineID", "osImage", "systemUUID"), ""
    ),
    "architecture": "amd64",
    "containerRuntimeVersion": "containerd://2.1.4",
    "kubeletVersion": "v1.34.3",
    "operatingSystem": "linux",
}


def timestamp(seconds_ago: float = 0) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - seconds_ago))


def suffix(text: str, length: int) -> str:
    """What Kubernetes appends to generated names, here fixed by `text`."""
    alphabet = "bcdfghjklmnpqrstvwxz2456789"
    number = zlib.crc32(text.encode()) * 2654435761
    return "".join(alphabet[number // 27**place % 27] for place in range(length))


def condition(kind: str, status: str, since: str, **more: str) -> Object:
    return {"type": kind, "status": status, "lastTransitionTime": since, **more}


def usage(cores: float, memory_bytes: float) -> Object:
    return {"cpu": f"{int(cores * 1e9)}n", "memory": f"{int(memory_bytes / 1024)}Ki"}


def namespace(name: str, labels: Mapping[str, str] | None = None) -> Object:
    return {
        "kind": "Namespace",
        "metadata": {
            "name": name,
            "creationTimestamp": timestamp(200 * DAY),
            "labels": {"kubernetes.io/metadata.name": name, **(labels or {})},
        },
        "spec": {"finalizers": ["kubernetes"]},
        "status": {"phase": "Active"},
    }


def node(
    name: str,
    capacity: Amounts,
    allocatable: Amounts | None = None,
    labels: Mapping[str, str] | None = None,
    taints: Sequence[Object] = (),
) -> Object:
    created = timestamp(12 * DAY)
    pressures = [condition(f"{kind}Pressure", "False", created) for kind in ("Memory", "Disk", "PID")]
    return {
        "kind": "Node",
        "metadata": {
            "name": name,
            "creationTimestamp": created,
            "labels": {
                "kubernetes.io/arch": "amd64",
                "kubernetes.io/hostname": name,
                "kubernetes.io/os": "linux",
                **(labels or {}),
            },
        },
        "spec": {"taints": list(taints)} if taints else {},
        "status": {
            "capacity": {"pods": "110", **capacity},
            "allocatable": {"pods": "110", **capacity, **(allocatable or {})},
            "conditions": [*pressures, condition("Ready", "True", created, reason="KubeletReady")],
            "nodeInfo": _NODE_INFO,
        },
    }


def cordon(target: Object) -> None:
    target["spec"]["unschedulable"] = True
    _taint(target, "node.kubernetes.io/unschedulable")


def lose_contact(target: Object) -> None:
    target["status"]["conditions"][-1] = condition(
        "Ready", "Unknown", timestamp(1500), reason="NodeStatusUnknown"
    )
    _taint(target, "node.kubernetes.io/unreachable")


def _taint(target: Object, key: str) -> None:
    target["spec"].setdefault("taints", []).append({"key": key, "effect": "NoSchedule"})


def container(name: str, requests: Amounts | None = None, limits: Amounts | None = None) -> Object:
    resources = {"limits": limits, "requests": requests}
    return {
        "name": name,
        "image": f"registry.example/{name}:1.4.2",
        "resources": {key: dict(amounts) for key, amounts in resources.items() if amounts},
    }


def pod(namespace: str, name: str, containers: Sequence[Object], age: float = 3600, **spec: object) -> Object:
    """A pod that waits for the scheduler, until `run` or `refuse`."""
    return {
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "creationTimestamp": timestamp(age)},
        "spec": {
            "containers": list(containers),
            "restartPolicy": "Always",
            "schedulerName": "default-scheduler",
            "priority": 0,
            **spec,
        },
        "status": {"phase": "Pending"},
    }


def own(target: Object, kind: str, name: str, labels: Mapping[str, str] | None = None) -> Object:
    """Give a pod its controller and labels."""
    owner = {
        "apiVersion": "batch/v1" if kind == "Job" else "apps/v1",
        "kind": kind,
        "name": name,
        "uid": f"{zlib.crc32(name.encode()):08x}-5c1e-4b7a-9d42-7e0f3a6b8c19",
        "controller": True,
        "blockOwnerDeletion": True,
    }
    target["metadata"] |= {
        "generateName": f"{name}-",
        "labels": dict(labels or {}),
        "ownerReferences": [owner],
    }
    return target


def run(target: Object, node_name: str) -> Object:
    """Bind a pod and start its containers."""
    spec, started = target["spec"], target["metadata"]["creationTimestamp"]
    spec["nodeName"] = node_name
    stages = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    target["status"] = {
        "phase": "Running",
        "conditions": [condition(stage, "True", started) for stage in stages],
        "startTime": started,
        "containerStatuses": [_running(each, started) for each in spec["containers"]],
        "qosClass": _qos_class(spec),
    }
    if sidecars := spec.get("initContainers"):
        target["status"]["initContainerStatuses"] = [_running(each, started) for each in sidecars]
    return target


def refuse(target: Object, message: str) -> Object:
    """Mark a pod Unschedulable since its creation."""
    since = target["metadata"]["creationTimestamp"]
    target["status"] = {
        "phase": "Pending",
        "conditions": [condition("PodScheduled", "False", since, reason="Unschedulable", message=message)],
        "qosClass": _qos_class(target["spec"]),
    }
    return target


def _running(spec: Object, started: str) -> Object:
    return {
        "name": spec["name"],
        "state": {"running": {"startedAt": started}},
        "ready": True,
        "restartCount": 0,
        "image": spec["image"],
        "imageID": "",
        "started": True,
        "allocatedResources": spec["resources"].get("requests", {}),
        "resources": spec["resources"],
    }


def _qos_class(spec: Object) -> str:
    resources = [each["resources"] for each in (*spec["containers"], *spec.get("initContainers", ()))]
    if not any(resources):
        return "BestEffort"
    pinned = all(
        name in each.get("limits", {}) and each["limits"][name] == each.get("requests", {}).get(name)
        for each in resources
        for name in ("cpu", "memory")
    )
    return "Guaranteed" if pinned else "Burstable"
