"""Objects of autoscalers and of DRA that a real API server accepts."""

import time

import yaml

KARPENTER = "karpenter.sh/nodepool"
DRIVER = "gpu.example.com"
NODEPOOL_DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "nodepools.karpenter.sh"},
    "spec": {
        "group": "karpenter.sh",
        "scope": "Cluster",
        "names": {"plural": "nodepools", "kind": "NodePool"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
                },
            }
        ],
    },
}


def _object(api_version, kind, name, namespace=None, **parts):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **parts}


def nodepool(name, used=None, **spec):
    return _object("karpenter.sh/v1", "NodePool", name, spec=spec, status={"resources": used or {}})


def node_group(name, nodes, most, least=1, status="NoActivity"):
    counts = {"registered": {"total": nodes}}
    health = {"minSize": least, "maxSize": most, "cloudProviderTarget": nodes, "nodeCounts": counts}
    return {"name": name, "health": health, "scaleUp": {"status": status}}


def autoscaler_status(*groups, at, text=None, namespace="kube-system"):
    text = text or yaml.safe_dump({"autoscalerStatus": "Running", "nodeGroups": list(groups)})
    status = _object("v1", "ConfigMap", "cluster-autoscaler-status", namespace, data={"status": text})
    updated = time.strftime("%Y-%m-%d %H:%M:%S.123456789 +0000 UTC", time.gmtime(at))
    status["metadata"]["annotations"] = {"cluster-autoscaler.kubernetes.io/last-updated": updated}
    return status


def utilization(percent, resource="cpu", container=None):
    metric = {"name": resource, "target": {"type": "Utilization", "averageUtilization": percent}}
    if container:
        return {"type": "ContainerResource", "containerResource": metric | {"container": container}}
    return {"type": "Resource", "resource": metric}


def hpa(name, most, *metrics, kind="StatefulSet", namespace="default", least=1, **status):
    target = {"apiVersion": "apps/v1", "kind": kind, "name": name}
    spec = {"scaleTargetRef": target, "minReplicas": least, "maxReplicas": most, "metrics": list(metrics)}
    return _object("autoscaling/v2", "HorizontalPodAutoscaler", name, namespace, spec=spec, status=status)


def _dra(kind, name, namespace=None, version="v1", **parts):
    return _object(f"resource.k8s.io/{version}", kind, name, namespace, **parts)


def device(name, kind="gpu", **fields):
    return {"name": name, **({"attributes": {"type": {"string": kind}}} if kind else {}), **fields}


def resource_slice(pool, *devices, name=None, generation=1, slices=1, driver=DRIVER, **spec):
    """Of the node that has the pool's name, unless `spec` says where else."""
    where = spec if spec.keys() & {"allNodes", "perDeviceNodeSelection"} else {"nodeName": pool, **spec}
    pool_of = {"name": pool, "generation": generation, "resourceSliceCount": slices}
    spec = {"driver": driver, "pool": pool_of, "devices": list(devices), **where}
    return _dra("ResourceSlice", name or f"{pool}-{generation}", spec=spec)


def device_class(name="gpu", expression=f"device.driver == '{DRIVER}'", **spec):
    return _dra("DeviceClass", name, spec={"selectors": [{"cel": {"expression": expression}}], **spec})


def claim_spec(count=1, of_class="gpu", **exactly):
    return {
        "devices": {
            "requests": [{"name": "r", "exactly": {"deviceClassName": of_class, "count": count, **exactly}}]
        }
    }


def claim(name, *allocated, count=1, namespace="default", admin=False):
    """Each of `allocated` is `pool/device`."""
    made = _dra("ResourceClaim", name, namespace, spec=claim_spec(len(allocated) or count))
    results = [
        {"request": "r", "driver": DRIVER, "pool": pool, "device": each, "adminAccess": admin}
        for pool, _, each in (text.partition("/") for text in allocated)
    ]
    return made | ({"status": {"allocation": {"devices": {"results": results}}}} if allocated else {})


def claim_template(name, count=1, namespace="default"):
    return _dra("ResourceClaimTemplate", name, namespace, spec={"spec": claim_spec(count)})


def taint_rule(name, effect="NoSchedule", **selector):
    spec = {"deviceSelector": selector, "taint": {"key": "example.com/broken", "effect": effect}}
    return _dra("DeviceTaintRule", name, version="v1alpha3", spec=spec)


def claiming(*names):
    """For a pod's spec."""
    return {"resourceClaims": [{"name": f"c{n}", "resourceClaimName": name} for n, name in enumerate(names)]}
