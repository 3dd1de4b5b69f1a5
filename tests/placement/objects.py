"""Workloads, and what decides where their pods go, as a real API server accepts them."""

from tests.support import manifests

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
POOL = "eks.amazonaws.com/nodegroup"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
GPU = "nvidia.com/gpu"

_GROUPS = {"Job": "batch/v1", "CronJob": "batch/v1"}


def named(api_version, kind, name, namespace=None, **parts):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **parts}


def node(name, zone=None, pool=None, *, labels=None, annotations=None, **options):
    labels = {HOST: name} | ({ZONE: zone} if zone else {}) | ({POOL: pool} if pool else {}) | (labels or {})
    made = manifests.node(name, labels=labels, **options)
    made["metadata"]["annotations"] = annotations or {}
    return made


def workload(
    name, replicas=1, cpu="1", *, kind="Deployment", namespace=None, labels=None, of_spec=None, **spec
):
    """Other keywords go in the pod's spec, and `of_spec` in the workload's."""
    containers = [manifests.container(requests={"cpu": cpu} if cpu else {})]
    template = {
        "metadata": {"labels": {"app": name, **(labels or {})}},
        "spec": {"containers": containers, **spec},
    }
    own = {"selector": {"matchLabels": {"app": name}}, "replicas": replicas}
    if kind == "Job":
        template["spec"]["restartPolicy"], own = "Never", {"parallelism": replicas}
    if kind == "DaemonSet" or replicas is None:
        own.pop("replicas")
    if kind == "StatefulSet":
        own |= {"podManagementPolicy": "Parallel", "serviceName": name}
    spec = {**own, "template": template, **(of_spec or {})}
    return named(_GROUPS.get(kind, "apps/v1"), kind, name, namespace, spec=spec)


def running(
    name, *nodes, cpu="1", kind="Deployment", namespace="default", labels=None, annotations=None, **spec
):
    """The pods of a workload, one for each of `nodes`. A node of None leaves its pod waiting."""
    owner = ("ReplicaSet", f"{name}-old") if kind == "Deployment" else kind and (kind, name)
    labels = {"app": name, "pod-template-hash": "old", **(labels or {})}
    spec = {"schedulerName": "default-scheduler", "requests": {"cpu": cpu} if cpu else {}, **spec}
    pods = [
        manifests.pod(f"{name}-{number}", namespace=namespace, node=home, labels=labels, owner=owner, **spec)
        for number, home in enumerate(nodes)
    ]
    for pod in pods:
        pod["metadata"]["annotations"] = annotations or {}
    return pods


def term(app, key=HOST, **more):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key, **more}


def apart(*terms):
    return {"podAntiAffinity": {REQUIRED: list(terms)}}


def together(*terms):
    return {"podAffinity": {REQUIRED: list(terms)}}


def spread(app, key=ZONE, skew=1, **more):
    return term(app, key, maxSkew=skew, whenUnsatisfiable="DoNotSchedule") | more


def label_is(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


def on_nodes(*terms):
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}


def limit_range(name="limits", namespace=None, of="Container", **item):
    return named("v1", "LimitRange", name, namespace, spec={"limits": [{"type": of, **item}]})


def claim_spec(size="1Gi", mode="ReadWriteOnce"):
    return {"accessModes": [mode], "resources": {"requests": {"storage": size}}, "storageClassName": ""}


def bound_volume(claim, where, namespace="default", mode="ReadWriteOnce"):
    """A claim and its volume, which only nodes that match the term `where` can reach."""
    name = f"{namespace}-{claim}"
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": [mode],
        "csi": {"driver": "disk.example.com", "volumeHandle": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [where]}},
    }
    made = named(
        "v1", "PersistentVolumeClaim", claim, namespace, spec=claim_spec(mode=mode) | {"volumeName": name}
    )
    made["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return [named("v1", "PersistentVolume", name, spec=spec), made]


def mounting(*claims):
    return [{"name": f"v{n}", "persistentVolumeClaim": {"claimName": name}} for n, name in enumerate(claims)]


def with_data(size="1Gi"):
    """For a StatefulSet's spec."""
    return {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim_spec(size)}]}


def budget(app, allowed, name=None, namespace="default"):
    spec = {"selector": {"matchLabels": {"app": app}}, "maxUnavailable": allowed}
    status = {"disruptionsAllowed": allowed}
    return named("policy/v1", "PodDisruptionBudget", name or app, namespace, spec=spec, status=status)
