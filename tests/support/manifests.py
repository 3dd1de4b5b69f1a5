"""Kubernetes objects that a real API server accepts, with the status that a kubelet would give them."""


def node(name, *, cpu="4", memory="16Gi", pods="110", extra=None, labels=None, ready=True, **spec):
    amounts = {"cpu": cpu, "memory": memory, "pods": pods, **(extra or {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": spec,
        "status": {
            "capacity": amounts,
            "allocatable": dict(amounts),
            "conditions": [{"type": "Ready", "status": str(ready)}],
        },
    }


def container(name="app", *, requests=None, limits=None, **fields):
    resources = {"requests": requests or {}, "limits": limits or {}}
    return {"name": name, "image": "registry.example/app:1", "resources": resources, **fields}


def owned_by(kind, name):
    group = "batch/v1" if kind == "Job" else "apps/v1"
    return [{"apiVersion": group, "kind": kind, "name": name, "uid": f"uid-of-{name}", "controller": True}]


def pod(name, *, namespace="default", node=None, requests=None, limits=None, labels=None, owner=None, **spec):
    """Running on `node`, or else pending for good. `owner` is (kind, name); other keywords go in the spec."""
    spec = {"containers": [container(requests=requests, limits=limits)], "schedulerName": "none", **spec}
    metadata = {"name": name, "namespace": namespace, "labels": labels or {}}
    if owner:
        metadata["ownerReferences"] = owned_by(*owner)
    manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    if node:
        spec["nodeName"] = node
        statuses = [running(each) for each in spec["containers"]]
        manifest["status"] = {"phase": "Running", "containerStatuses": statuses}
    return manifest


def running(container):
    return {
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "ready": True,
        "restartCount": 0,
        "state": {"running": {}},
    }


def rule(verbs, resources, group=""):
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


READ_PODS = [rule("list watch", "pods"), rule("list", "pods", "metrics.k8s.io")]
READ_NODES = [rule("list watch", "nodes"), rule("list", "nodes", "metrics.k8s.io")]
RELEASED_RULES = READ_PODS + READ_NODES


def kubeconfig(**contexts):
    """Each keyword names a context and gives its (cluster, user). The first is the current one."""
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": next(iter(contexts)),
        "clusters": [{"name": name, "cluster": cluster} for name, (cluster, _) in contexts.items()],
        "users": [{"name": name, "user": user} for name, (_, user) in contexts.items()],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}} for name in contexts],
    }


def quota(name, *, hard, used=None, namespace="shop", **spec):
    """With `used`, it has the status that the quota controller would give it."""
    manifest = {
        "apiVersion": "v1",
        "kind": "ResourceQuota",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"hard": hard, **spec},
    }
    return manifest | ({} if used is None else {"status": {"hard": hard, "used": used}})
