"""A healthy fleet as series, and the parts from which cases change it."""

import pytest

GIB = 2**30
GPU = "nvidia.com/gpu"


def series(name, instance="a", **labels):
    pairs = {"job": "kubecap", "instance": instance, **labels}
    prefix = "" if name.startswith("process_") else "kubecap_"
    return prefix + name + "{" + ",".join(f'{key}="{value}"' for key, value in pairs.items()) + "}"


def east(name, **labels):
    return series(name, cluster="east", **labels)


def pool(name, *requests, autoscaled="false", meant_full="", resource="cpu", zones="a", **labels):
    """Nodes of 10 units, each with one of these requests, of which DaemonSets take 1."""
    labels["pool"] = name
    of_resource = {"resource": resource, **labels}
    found = {
        east("pool_info", autoscaled=autoscaled, meant_full=meant_full, **labels): 1,
        east("pool_allocatable", **of_resource): 10 * len(requests),
        east("pool_schedulable", **of_resource): 10 * len(requests) - sum(requests),
    }
    for number, amount in enumerate(requests):
        node = f"{name}-{number}"
        zone = zones[number % len(zones)]
        found[east("node_info", node=node, zone=zone, tainted="false", state="ready", **labels)] = 1
        for measure, value in {"requests": amount, "daemon_requests": 1, "schedulable": 10 - amount}.items():
            found[east(f"node_{measure}", node=node, **of_resource)] = value
    return found


def node_memory(limits, pods, system=10, instance="a"):
    usage = pods and pods + system
    amounts = {"capacity": 140, "allocatable": 100, "limits": limits, "pod_usage": pods, "usage": usage}
    labels = {"node": "main-0", "pool": "main", "resource": "memory", "instance": instance}
    return {east(f"node_{measure}", **labels): value for measure, value in amounts.items()}


def stranded(pool, loss, **causes):
    counts = dict.fromkeys(("growth", "room", "pinned", "unknown"), 0) | causes
    return {east("pool_stranded_pods", pool=pool, loss=loss, cause=c): count for c, count in counts.items()}


def growth(pool, amount, resource="cpu"):
    return {east("pool_growth", pool=pool, resource=resource): amount}


def waiting(resource):
    return {east("cluster_unschedulable", resource=resource): 1}


def quota(resource, used, hard):
    labels = {"namespace": "shop", "quota": "team", "resource": resource}
    return {east("quota_used", **labels): used, east("quota_hard", **labels): hard}


def team(requests, idle, resource="cpu"):
    labels = {"namespace": "shop", "resource": resource}
    return {east("namespace_requests", **labels): requests, east("namespace_idle", **labels): idle}


def replica(instance, *, up=1, started=1000, shard=0, shards=1):
    return {
        series("build_info", instance): 1,
        series("process_start_time_seconds", instance): started,
        series("shard", instance): shard,
        series("total_shards", instance): shards,
        series("config_last_reload_successful", instance): 1,
        series("discovery_up", instance, discovery="argocd"): 1,
        east("cluster_up", instance=instance): up,
        **{
            east("source_up", instance=instance, source=source): up
            for source in ("pods", "nodes", "pod_usage", "node_usage")
        },
    }


ROOM = east("pool_schedulable", pool="main", resource="cpu")  # of 30
USAGE = east("cluster_usage", resource="cpu")
UNSAMPLED = east("cluster_unsampled_nodes")
HEALTHY = {
    **replica("a"),
    **pool("main", 5, 5, 5),
    **pool("elastic", 10, 10, autoscaled="true"),
    **pool("control-plane", 7),
    **pool("training", 10, 10, resource=GPU),
    **node_memory(limits=80, pods=50),
    **team(requests=20, idle=5),
    USAGE: 12,
    UNSAMPLED: 0,
    east("cluster_blocked_evictions"): 0,
}


def case(name, changes, description=None, *, hours=4, **labels):
    """`changes` gives a series a number, None, or a function of the day. No description means no alert."""
    return pytest.param(changes, hours, description, labels, id=name)


def until_hour(hour, before, after):
    return lambda day: before if day * 24 < hour else after
