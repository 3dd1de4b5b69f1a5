"""For each alert about workloads, the changes to a healthy fleet that fire it or must not."""

from tests.deploy.alert_series import GIB, GPU, case, east, node_memory, quota, replica, team, until_hour

SHOP = {"cluster": "east", "namespace": "shop"}
WEB = {"namespace": "shop", "workload": "web", "workload_kind": "Deployment"}
STUCK = east("namespace_unschedulable", namespace="shop", resource="pods")


def scaling(wanted, *, untainted, tainted=0, growth=0, resource="cpu"):
    room = {"schedulable": untainted + tainted, "schedulable_untainted": untainted, "growth": growth}
    cluster = {east(f"cluster_{measure}", resource=resource): amount for measure, amount in room.items()}
    return cluster | {east("workload_hpa_scaling", resource=resource, **WEB): wanted}


CASES = {
    "KubecapPodsUnschedulable": [
        case(
            "two replicas see the same pods",
            replica("b", started=2000) | {STUCK: 3, STUCK.replace('instance="a"', 'instance="b"'): 3},
            "Namespace shop of east has 3 unschedulable pod(s).",
            cluster="east",
            namespace="shop",
        ),
        case(
            "only a replica that is cut off sees them",
            replica("a", up=0) | replica("b", started=2000) | {STUCK: 3},
        ),
        case(
            "the workload is known",
            {STUCK: 3, east("workload_unschedulable", resource="pods", **WEB): 3},
            "Deployment shop/web of east has 3 unschedulable pod(s).",
            **SHOP | WEB,
        ),
    ],
    "KubecapQuotaNearlySpent": [
        *(
            case(
                key,
                quota(key, 19, 20),
                f"Namespace shop of east uses 95% of {key} in its quota team.",
                quota="team",
                resource=key,
                **SHOP,
            )
            for key in (
                "limits.memory",
                f"requests.{GPU}",
                "count/pods",
                "gpu.deviceclass.resource.k8s.io/devices",
            )
        ),
        case("a fifth is left", quota("requests.cpu", 16, 20)),
        case("a quota of 0 forbids", quota("pods", 2, 0) | quota(f"requests.{GPU}", 0, 0)),
        case("no compute", quota("services.loadbalancers", 1, 1) | quota("requests.storage", 5, 5)),
    ],
    "KubecapHpaLacksRoom": [
        case(
            "the only room is on tainted nodes",
            scaling(4, untainted=1, tainted=6, growth=1),
            "Deployment shop/web of east needs 2 more of cpu than the cluster has or can add.",
            resource="cpu",
            **SHOP | WEB,
        ),
        case(
            "too few GPUs",
            scaling(2, untainted=0, tainted=1, resource=GPU),
            f"Deployment shop/web of east needs 1 more of {GPU} than the cluster has or can add.",
            resource=GPU,
            **SHOP | WEB,
        ),
        case(
            "GPU pods have room on tainted nodes",
            scaling(1, untainted=0, tainted=1, resource=GPU) | scaling(16, untainted=2, tainted=30),
        ),
        case("the autoscaler can add it", scaling(4, untainted=1, growth=7)),
        case("growth is unlimited", scaling(4, untainted=1, growth=None)),
    ],
    "KubecapNodeMemoryOvercommitted": [
        case(
            "overcommitted and in use",
            node_memory(limits=150, pods=95),
            "Node main-0 of east uses 95% of its memory, and its pods' limits allow more than it has.",
            cluster="east",
            node="main-0",
        ),
        case(
            "the older replica has no samples, so the younger one counts",
            replica("b", started=2000)
            | {east("source_up", source="node_usage"): 0}
            | node_memory(limits=150, pods=None)
            | node_memory(limits=150, pods=95, instance="b"),
            "Node main-0 of east uses 95% of its memory, and its pods' limits allow more than it has.",
            cluster="east",
            node="main-0",
        ),
        case("only overcommitted", node_memory(limits=150, pods=60)),
        case("only in use", node_memory(limits=99, pods=95)),
        case("the system's use is within what is reserved", node_memory(limits=150, pods=55, system=39)),
        case(
            "the system leaves the node nearly none",
            node_memory(limits=150, pods=60, system=73),
            "Node main-0 of east uses 95% of its memory, and its pods' limits allow more than it has.",
            cluster="east",
            node="main-0",
        ),
    ],
    "KubecapEvictionsBlocked": [
        case(
            "blocked for hours",
            {east("cluster_blocked_evictions"): 7},
            "Limits prevent 7 eviction(s) that would balance east.",
            cluster="east",
        ),
        case("the next run catches up", {east("cluster_blocked_evictions"): until_hour(3, 0, 7)}),
    ],
    "KubecapLastingWaste": [
        case(
            "idle all day but for a rollout",
            team(requests=20, idle=lambda day: 0 if 25.5 < day * 24 < 25.8 else 15),
            "Namespace shop of east has left 15 of requested cpu idle for a day.",
            hours=26,
            cluster="east",
            namespace="shop",
            resource="cpu",
        ),
        case(
            "idle memory",
            team(requests=40 * GIB, idle=30 * GIB, resource="memory"),
            "Namespace shop of east has left 32.21G of requested memory idle for a day.",
            hours=26,
            cluster="east",
            namespace="shop",
            resource="memory",
        ),
        case(
            "needed for three hours a day", team(20, lambda day: 1 if 0.5 < day % 1 < 0.625 else 15), hours=26
        ),
        case(
            "a nightly job that is idle for the three hours that it runs",
            team(20, lambda day: 15 if day % 1 < 0.125 else None),
            hours=26,
        ),
        case("too little to matter", team(3, 2.5) | team(8 * GIB, 7 * GIB, "memory"), hours=26),
        case("watched for less than a day", team(20, 15), hours=20),
    ],
}
