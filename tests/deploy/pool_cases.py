"""For each alert about pools, the changes to a healthy fleet that fire it or must not."""

from tests.deploy.alert_series import GPU, ROOM, case, east, growth, pool, stranded, until_hour, waiting

MAIN = {"cluster": "east", "pool": "main"}
IN_MAIN = MAIN | {"resource": "cpu"}
SPREAD = pool("spread", 5, 5, zones="ab")
BACKOFF = east("node_group_backoff", group="eks-main", pool="main")
IN_BACKOFF = "Node group eks-main of east fails to grow while pods wait."

CASES = {
    "KubecapPoolNearlyFull": [
        case(
            "5% is left",
            {ROOM: 1.5},
            "Pool main of east has 5% of its cpu left, counting any growth.",
            **IN_MAIN,
        ),
        case("11% is left", {ROOM: 3.3}),
        case(
            "an autoscaled pool is near its limit",
            growth("elastic", 1.25),
            "Pool elastic of east has 5.882% of its cpu left, counting any growth.",
            **IN_MAIN | {"pool": "elastic"},
        ),
        case("it can add a node", growth("elastic", 9)),
        case(
            "a pool that is meant to be full", pool("batch", 10, 10, meant_full="true") | growth("batch", 0)
        ),
        case("a full control plane", pool("control-plane", 10, 10, 10) | growth("control-plane", 0)),
        case(
            "pods wait for GPUs",
            waiting(GPU),
            f"Pool training of east has 0% of its {GPU} left, counting any growth.",
            cluster="east",
            pool="training",
            resource=GPU,
        ),
        case("pods wait for something else", waiting("cpu")),
    ],
    "KubecapPoolFillingUp": [
        case(
            "a tenth goes each day",
            {ROOM: lambda day: 15 - 3 * day},
            "Pool main of east runs out of cpu in 2.8 days at this rate.",
            hours=52,
            **IN_MAIN,
        ),
        case("one large rollout", {ROOM: until_hour(40, 20, 5)}, hours=52),
    ],
    "KubecapPoolCannotLoseNode": [
        case(
            "8 must move and 6 are free",
            pool("main", 9, 7, 7),
            "Pool main of east would lack 2 of cpu for the pods of a lost node.",
            **IN_MAIN,
        ),
        case("6 must move and 6 are free, since DaemonSets stay behind", pool("main", 7, 7, 7)),
        case(
            "the room of one node is unknown",
            pool("main", 8, 8, 1)
            | {east("node_schedulable", node="main-2", pool="main", resource="cpu"): None},
        ),
        case(
            "the simulation strands pods that the sums would not",
            stranded("main", "node", room=2),
            "Pool main of east would have no room for 2 pod(s) of a lost node.",
            **MAIN,
        ),
        case("the simulation finds room in another pool", pool("main", 9, 7, 7) | stranded("main", "node")),
        case("room is not the cause", stranded("main", "node", growth=1, pinned=1, unknown=1)),
        case("a pool of one node", pool("single", 5) | stranded("single", "node", room=3)),
        case("GPUs that are all in use", stranded("training", "node", room=8)),
        case("an autoscaled pool whose limit is unknown", stranded("elastic", "node", room=3)),
        case("the control plane", pool("control-plane", 7, 7, 7) | stranded("control-plane", "node", room=3)),
    ],
    "KubecapPoolCannotLoseZone": [
        case(
            "two zones",
            SPREAD | stranded("spread", "zone", room=4),
            "Pool spread of east would have no room for 4 pod(s) of a lost zone.",
            cluster="east",
            pool="spread",
        ),
        case("one zone", stranded("main", "zone", room=15)),
        case(
            "one zone, and nodes with none", pool("bare", 5, zones=[""]) | stranded("main", "zone", room=15)
        ),
        case("volumes pin the pods", SPREAD | stranded("spread", "zone", pinned=4)),
        case("a pool of one node", pool("single", 5, zones="b") | stranded("single", "zone", room=3)),
    ],
    "KubecapNodeGroupInBackoff": [
        case("pods wait", {BACKOFF: 1} | waiting("pods"), IN_BACKOFF, group="eks-main", **MAIN),
        case(
            "the autoscaler keeps trying again",
            {BACKOFF: lambda day: round(day * 24 * 60) % 20 < 5} | waiting("pods"),
            IN_BACKOFF,
            group="eks-main",
            **MAIN,
        ),
        case("no pod waits", {BACKOFF: 1}),
        case("no group is in backoff", {BACKOFF: 0} | waiting("pods")),
    ],
}
