"""Workloads, their pods, and the series that cAdvisor would have of them."""

import json
import time

from tests.cli.output import listed, stdout
from tests.history.servers import DAY, counter, gauge
from tests.support import manifests
from tests.support.manifests import container
from tests.support.offline import changed, stamp

NOW = int(time.time()) // 60 * 60
MIB = 2**20
HASH = "7d9f8c6b54"
ASKS = {"cpu": "1", "memory": "1Gi"}


def between(start, end=-3600):
    """Each minute from so long ago until so long ago. By default that outlasts the tests."""
    return range(NOW - start, NOW - end, 60)


def used(pod, cpu, memory, times=None, *, namespace="shop", name="app", **labels):
    """Cores and MiB, as numbers or as functions of the time."""
    labels = {"namespace": namespace, "pod": pod, "container": name, **labels}
    times = times or between(2 * DAY)
    in_bytes = (lambda t: memory(t) * MIB) if callable(memory) else memory * MIB
    return [
        counter("container_cpu_usage_seconds_total", labels, times, cpu),
        gauge("container_memory_working_set_bytes", labels, times, in_bytes),
    ]


def own_series(workload, cpu, memory, times, **labels):
    labels = {"cluster": "local", "namespace": "shop", "workload": workload, "container": "app", **labels}
    labels.setdefault("workload_kind", "Deployment")
    return [
        gauge("kubecap_workload_container_busiest", labels | {"resource": "cpu"}, times, cpu),
        gauge("kubecap_workload_container_peak", labels | {"resource": "cpu"}, times, 9),
        gauge("kubecap_workload_container_peak", labels | {"resource": "memory"}, times, memory * MIB),
    ]


def capacity(cluster, nodes, times, **target):
    """What one replica of kubecap has of a cluster's nodes."""
    labels = {"cluster": cluster, "resource": "cpu", **target}
    of_nodes = [gauge("kubecap_node_capacity", labels | {"node": each}, times, 4) for each in nodes]
    return [gauge("kubecap_cluster_capacity", labels, times, 4 * len(nodes)), *of_nodes]


def pod_name(workload, suffix="x7k2p", revision=HASH):
    return f"{workload}-{revision}-"[:58] + suffix


def pod(name, owner, *, namespace="shop", age=3 * DAY, **spec):
    made = manifests.pod(name, namespace=namespace, owner=owner, **({"node": "a", "requests": ASKS} | spec))
    return changed(made, "metadata", creationTimestamp=stamp(NOW - age))


def replica(deployment, suffix="x7k2p", **spec):
    owner, labels = ("ReplicaSet", f"{deployment}-{HASH}"), {"pod-template-hash": HASH}
    return pod(pod_name(deployment, suffix), owner, labels=labels, **spec)


def workload(kind, name, *, namespace="shop", **pod_spec):
    labels = {"app": name}
    template = {
        "metadata": {"labels": labels},
        "spec": {"containers": [container(requests=ASKS)], **pod_spec},
    }
    spec = {"selector": {"matchLabels": labels}, "template": template}
    if kind == "CronJob":
        template["spec"]["restartPolicy"] = "Never"
        spec = {"schedule": "0 3 * * *", "jobTemplate": {"spec": {"template": template}}}
    return {
        "apiVersion": "batch/v1" if kind == "CronJob" else "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace},
        "spec": spec,
    }


def save(folder, *objects, name="prod"):
    path = folder / f"{name}.json"
    path.write_text(json.dumps(listed(*objects)))
    return f"--file={path}"


def rows_of(done, code=0):
    """Of `recommend -o json`, by workload, container and resource."""
    rows = json.loads(stdout(done, code))["rows"]
    return {(row["workload"], row["container"], row["resource"]): row for row in rows}


def advised(rows, workload, name="app"):
    """Cores and MiB."""
    cpu, memory = (rows[workload, name, resource]["recommended"] for resource in ("cpu", "memory"))
    return cpu, memory and memory / MIB
