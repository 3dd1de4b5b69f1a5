"""A seeded cluster in which a third of the pods have spread or anti-affinity, and a launch for it."""

import itertools
import random

from tests.bench import peer_objects
from tests.placement import objects as o
from tests.support import manifests

_REPLICAS = (1, 2, 2, 3, 3, 3, 4, 5, 6, 8, 10, 12, 20, 30, 100)
_POOLS = ("general", "compute", "memory", "batch")
_PODS_PER_NAMESPACE = 150


def _rules(name, rng):
    roll = rng.random()
    if roll < 1 / 6:
        return {"topologySpreadConstraints": [o.spread(name, o.ZONE)]}
    if roll < 1 / 3:
        return {"affinity": o.apart(o.term(name))}
    return {"nodeSelector": {o.POOL: rng.choice(_POOLS)}} if roll < 0.45 else {}


def _requests(rng, scale):
    return {
        "cpu": f"{int(rng.randrange(50, 950, 25) * scale)}m",
        "memory": f"{rng.randrange(128, 4096, 64)}Mi",
    }


def cluster(node_count, pod_count, scale=1.0, sizes=None):
    """Nodes and bound pods. `scale` multiplies each cpu request, and `sizes` makes the requests."""
    rng = random.Random(1)
    nodes = [peer_objects.node(number) for number in range(node_count)]
    names = [each["metadata"]["name"] for each in nodes]
    free = {each["metadata"]["name"]: int(each["status"]["allocatable"]["cpu"][:-1]) - 300 for each in nodes}
    pods = [
        _pod(
            f"{daemon}-{n}",
            "kube-system",
            name,
            ("DaemonSet", daemon),
            {"cpu": "100m", "memory": "128Mi"},
            {"app": daemon},
        )
        for daemon in ("proxy", "cni", "logs")
        for n, name in enumerate(names)
    ]
    for serial in itertools.count():
        name, requests = f"service-{serial}", (sizes or _requests)(rng, scale)
        namespace, rules = (
            f"team-{rng.randrange(max(1, pod_count // _PODS_PER_NAMESPACE))}",
            _rules(name, rng),
        )
        is_stateful, taken = rng.random() < 0.1, set()
        pool = _POOLS.index(rules["nodeSelector"][o.POOL]) if "nodeSelector" in rules else None
        for replica in range(rng.choice(_REPLICAS)):
            if len(pods) == pod_count:
                return nodes, pods
            # The emptier of a few that its rules allow. A node's number gives its zone and its pool.
            numbers = [
                n for n in rng.sample(range(node_count), min(node_count, 60))
                if pool in (None, n % 4) and n not in taken
                and ("topologySpreadConstraints" not in rules or n % 3 == (serial + replica) % 3)
            ]  # fmt: skip
            number = max(numbers[:3], key=lambda n: free[names[n]], default=None)
            if number is None or free[names[number]] < int(requests["cpu"][:-1]):
                break
            taken.add(number)
            free[names[number]] -= int(requests["cpu"][:-1])
            own = (
                {"statefulset.kubernetes.io/pod-name": f"{name}-{replica}"}
                if is_stateful
                else {"pod-template-hash": "1"}
            )
            owner = ("StatefulSet", name) if is_stateful else ("ReplicaSet", f"{name}-1")
            pods.append(
                _pod(
                    f"{name}-{replica}",
                    namespace,
                    names[number],
                    owner,
                    requests,
                    {"app": name, **own},
                    **rules,
                )
            )
    raise AssertionError


def _pod(name, namespace, node, owner, requests, labels, **rules):
    options = {"namespace": namespace, "node": node, "owner": owner, "requests": requests, "labels": labels}
    pod = manifests.pod(name, schedulerName="default-scheduler", **options, **rules)
    pod.pop("status", None)
    return pod


def launch(pod_count):
    """Deployments of 100 replicas, with the same mix of rules."""
    rng = random.Random(2)
    return [
        o.workload(
            f"new-{n}", 100, namespace="launch", containers=[manifests.container(requests=_requests(rng, 1))],
            **_rules(f"new-{n}", rng),
        )
        for n in range(pod_count // 100)
    ]  # fmt: skip


def pods_of(deployment):
    """As its ReplicaSet would make them."""
    name, template = deployment["metadata"]["name"], deployment["spec"]["template"]
    for number in range(deployment["spec"]["replicas"]):
        pod = o.named("v1", "Pod", f"{name}-{number}", "launch", spec=template["spec"])
        pod["metadata"] |= template["metadata"] | {"ownerReferences": manifests.owned_by("ReplicaSet", name)}
        yield pod
