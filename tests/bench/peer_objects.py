"""Seeded nodes and pods that are as bulky, and as varied, as those of a production cluster."""

import hashlib
import itertools
import random
from typing import NamedTuple

from tests.support import autoscaling, manifests

_SINCE = "2025-01-06T09:00:00Z"
_CRON_MINUTE = 28_935_900  # the same moment, as a CronJob puts it in its Job's name
_DAEMONS = ("kube-proxy", "cni-agent", "log-shipper")
POOLS = (("general", 32, 128), ("compute", 48, 96), ("memory", 32, 256), ("batch", 64, 256))
ZONE, _HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
_REPLICAS = (1, 2, 2, 3, 3, 3, 4, 5, 6, 8, 10, 12, 20, 30, 100)
_PODS_PER_NAMESPACE = 150
_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")


class Workload(NamedTuple):
    kind: str
    name: str
    namespace: str
    containers: dict[str, tuple[int, int]]  # millicores and MiB requested


class Replica(NamedTuple):
    workload: Workload
    number: int
    node: str

    @property
    def controller(self):
        kind, name = self.workload.kind, self.workload.name
        return {
            "Deployment": ("ReplicaSet", f"{name}-{_digest(name)[:10]}"),
            "CronJob": ("Job", f"{name}-{_CRON_MINUTE}"),
        }.get(kind, (kind, name))

    @property
    def name(self):
        suffix = self.number if self.workload.kind == "StatefulSet" else f"{self.number:05x}"
        return f"{self.controller[1]}-{suffix}"

    @property
    def has_device(self):
        """One pod on each of the first nodes."""
        return self.workload.name == _DAEMONS[-1] and self.number < 40

    @property
    def labels(self):
        name = self.workload.name
        revision = "pod-template-hash" if self.workload.kind == "Deployment" else "controller-revision-hash"
        labels = {
            "app.kubernetes.io/name": name,
            "team": self.workload.namespace,
            revision: _digest(name)[:10],
        }
        if self.workload.kind == "StatefulSet":
            labels["statefulset.kubernetes.io/pod-name"] = self.name
        return labels


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def node_name(number):
    return f"worker-{number:04}.eu-west-1.compute.example"


def zone_of(name):
    return f"eu-west-1{'abc'[int(name.split('.')[0].removeprefix('worker-')) % 3]}"


def own_pods(workload):
    return {"matchLabels": {"app.kubernetes.io/name": workload.name}}


def replicas(nodes, pods):
    """Three DaemonSets, then workloads of 1 to 100 replicas spread evenly over the nodes."""
    return list(itertools.islice(_endless_replicas(nodes, max(1, pods // _PODS_PER_NAMESPACE)), pods))


def _endless_replicas(nodes, namespaces):
    for name in _DAEMONS:
        daemon = Workload("DaemonSet", name, "kube-system", {"agent": (100, 128)})
        yield from (Replica(daemon, number, node_name(number)) for number in range(nodes))
    rng = random.Random(1)
    homes = itertools.cycle(map(node_name, range(nodes)))
    for serial in itertools.count():
        containers = {"app": (rng.randrange(50, 950, 25), rng.randrange(128, 4096, 64))}
        if rng.random() < 0.3:
            containers["proxy"] = (50, 64)
        (kind,) = rng.choices(["Deployment", "StatefulSet", "CronJob"], [85, 10, 5])
        workload = Workload(kind, f"service-{serial}", f"team-{rng.randrange(namespaces)}", containers)
        yield from (Replica(workload, number, next(homes)) for number in range(rng.choice(_REPLICAS)))


def node(number):
    pool, cores, gibibytes = POOLS[number % len(POOLS)]
    name = node_name(number)
    labels = {
        _HOST: name,
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/os": "linux",
        "eks.amazonaws.com/nodegroup": pool,
        "node.kubernetes.io/instance-type": f"{pool}.{cores // 4}xlarge",
        "topology.kubernetes.io/region": "eu-west-1",
        ZONE: zone_of(name),
    } | ({autoscaling.KARPENTER: pool} if pool == "batch" else {})
    extra = {"ephemeral-storage": "200Gi", "hugepages-1Gi": "0", "hugepages-2Mi": "0"}
    manifest = manifests.node(name, cpu=str(cores), memory=f"{gibibytes}Gi", extra=extra, labels=labels)
    status = manifest["status"]
    status["allocatable"] |= {"cpu": f"{cores * 1000 - 150}m", "memory": f"{gibibytes - 3}Gi"}
    status["conditions"] += [
        {"type": f"{kind}Pressure", "status": "False", "lastHeartbeatTime": _SINCE, "reason": "KubeletIsFine"}
        for kind in ("Memory", "Disk", "PID")
    ]
    status["images"] = [
        {"names": [_image_id(f"service-{each}"), _image(f"service-{each}")], "sizeBytes": 90_000_000 + each}
        for each in range(number, number + 25)
    ]
    return manifest


def pod(replica):
    workload = replica.workload
    containers = [_container(workload, name) for name in workload.containers]
    manifest = manifests.pod(
        replica.name,
        namespace=workload.namespace,
        node=replica.node,
        labels=replica.labels,
        owner=replica.controller,
        containers=containers,
        schedulerName="default-scheduler",
        volumes=[{"name": "config", "configMap": {"name": workload.name}}, *_claimed_volumes(replica)],
        **_constraints(workload),
        **(autoscaling.claiming(replica.name) if replica.has_device else {}),
    )
    manifest["metadata"]["annotations"] = {"checksum/config": _digest(workload.name)}
    manifest["status"] |= {
        "startTime": _SINCE,
        "conditions": [
            {"type": kind, "status": "True", "lastTransitionTime": _SINCE} for kind in _CONDITIONS
        ],
        "containerStatuses": [_container_status(replica, container) for container in containers],
    }
    return manifest


def _claimed_volumes(replica):
    claim = {"name": "data", "persistentVolumeClaim": {"claimName": f"data-{replica.name}"}}
    return [claim] if replica.workload.kind == "StatefulSet" else []


def _constraints(workload):
    """For a third of the pods."""
    own = {"labelSelector": own_pods(workload)}
    spread = own | {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    linux = {"matchExpressions": [{"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]}]}
    choices = [
        {"topologySpreadConstraints": [spread]},
        {"affinity": {"podAntiAffinity": {required: [own | {"topologyKey": _HOST}]}}},
        {"affinity": {"nodeAffinity": {required: {"nodeSelectorTerms": [linux]}}}},
    ]
    number = int(_digest(workload.name), 16) % 8
    return choices[number] if workload.kind != "DaemonSet" and number < len(choices) else {}


def _image(name):
    return f"registry.example/{name}:1.24.3"


def _image_id(name):
    return f"registry.example/{name}@sha256:{_digest(name)}"


def _container(workload, name):
    millicores, mebibytes = workload.containers[name]
    requests = {"cpu": f"{millicores}m", "memory": f"{mebibytes}Mi"}
    limits = {"memory": f"{mebibytes * 2}Mi"} | ({"cpu": f"{millicores * 2}m"} if millicores % 50 else {})
    container = manifests.container(name, requests=requests, limits=limits, image=_image(name))
    if name == "proxy":
        return container
    return container | {
        "image": _image(workload.name),
        "ports": [{"name": "http", "containerPort": 8080}],
        "env": [
            {"name": "SERVICE_NAME", "value": workload.name},
            {"name": "LOG_LEVEL", "value": "info"},
            {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        ],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
        "securityContext": {"allowPrivilegeEscalation": False, "runAsNonRoot": True},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/service", "readOnly": True}],
    }


def _container_status(replica, container):
    return manifests.running(container) | {
        "containerID": f"containerd://{_digest(replica.name + container['name'])}",
        "imageID": _image_id(replica.workload.name),
        "started": True,
        "state": {"running": {"startedAt": _SINCE}},
        "resources": container["resources"],
        "allocatedResources": container["resources"]["requests"],
    }
