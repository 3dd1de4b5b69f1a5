"""The objects of autoscalers, quotas and DRA, as their controllers would write them."""

import time
from collections.abc import Iterable, Iterator

import yaml

from exporter.demo.objects import suffix
from exporter.demo.plan import DRIVER, Plan, Workload
from exporter.demo.world import Object


def _object(kind: str, name: str, namespace: str = "", **parts: object) -> Object:
    return {
        "kind": kind,
        "metadata": {"name": name, **({"namespace": namespace} if namespace else {})},
        **parts,
    }


def fixtures(plan: Plan) -> Iterator[Object]:
    """Those that never change."""
    for pool in plan.pools:
        if pool.cpu_limit:
            used = {"cpu": str(pool.cores * len(pool.nodes)), "nodes": str(len(pool.nodes))}
            yield _object(
                "NodePool", pool.name, spec={"limits": {"cpu": pool.cpu_limit}}, status={"resources": used}
            )
    if any(pool.devices for pool in plan.pools):
        expression = f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == 'gpu'"
        yield _object("DeviceClass", DRIVER, spec={"selectors": [{"cel": {"expression": expression}}]})


def autoscaler_status(plan: Plan) -> Object:
    """As on GKE."""
    groups = [
        {
            "name": f"projects/ml/zones/{plan.zones[0]}/instanceGroups/"
            + plan.node_name.format(pool=pool.name, group=suffix(pool.name, 8), suffix="grp"),
            "health": {
                "nodeCounts": {"registered": {"total": len(pool.nodes)}},
                "cloudProviderTarget": len(pool.nodes),
                "minSize": 1,
                "maxSize": pool.max_nodes,
            },
            "scaleUp": {"status": "NoActivity"},
        }
        for pool in plan.pools
        if pool.max_nodes
    ]
    text = yaml.safe_dump({"autoscalerStatus": "Running", "nodeGroups": groups})
    status = _object("ConfigMap", "cluster-autoscaler-status", "kube-system", data={"status": text})
    updated = time.strftime("%Y-%m-%d %H:%M:%S.0 +0000 UTC", time.gmtime(time.time()))
    status["metadata"]["annotations"] = {"cluster-autoscaler.kubernetes.io/last-updated": updated}
    return status


def quota(namespace: str, hard: int, used: int) -> Object:
    """Of millicores."""
    limits = {"requests.cpu": f"{hard}m"}
    status = {"hard": limits, "used": {"requests.cpu": f"{used}m"}}
    return _object("ResourceQuota", "compute", namespace, spec={"hard": limits}, status=status)


def hpa(workload: Workload, replicas: int) -> Object:
    target = {"type": "Utilization", "averageUtilization": 75}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": workload.kind, "name": workload.name},
        "minReplicas": workload.replicas,
        "maxReplicas": workload.replicas + 2 * workload.surge,
        "metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": target}}],
    }
    status = {"currentReplicas": replicas, "desiredReplicas": replicas}
    return _object("HorizontalPodAutoscaler", workload.name, workload.namespace, spec=spec, status=status)


def resource_slice(node: str, count: int) -> Object:
    spec = {
        "driver": DRIVER,
        "nodeName": node,
        "pool": {"name": node, "generation": 1, "resourceSliceCount": 1},
        "devices": [{"name": f"gpu-{n}", "attributes": {"type": {"string": "gpu"}}} for n in range(count)],
    }
    return _object("ResourceSlice", f"{node}-{DRIVER}", spec=spec)


def claim_for(pod: Object, node: str, numbers: Iterable[int]) -> Object:
    """An allocated claim, which the pod is made to name."""
    name, namespace = f"{pod['metadata']['name']}-gpus", pod["metadata"]["namespace"]
    pod["spec"]["resourceClaims"] = [{"name": "gpus", "resourceClaimName": name}]
    results = [{"request": "gpus", "driver": DRIVER, "pool": node, "device": f"gpu-{n}"} for n in numbers]
    request = {"name": "gpus", "exactly": {"deviceClassName": DRIVER, "count": len(results)}}
    status = {"allocation": {"devices": {"results": results}}}
    return _object("ResourceClaim", name, namespace, spec={"devices": {"requests": [request]}}, status=status)
