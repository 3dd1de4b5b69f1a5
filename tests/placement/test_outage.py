import pytest

from exporter.queries.outage import SimulateOutage
from tests.placement import objects as o
from tests.placement.asking import ask, outage
from tests.placement.objects import ZONE, node, running
from tests.support import autoscaling
from tests.support.manifests import pod

NODES = [node("a", "z1", "web"), node("b", "z2", "web"), node("c", "z3", "web")]
A = {"nodes": ("a",)}


def causes(found):
    return {cause: pods for cause, pods in found.by_cause().items() if pods}


def test_room_that_adds_up_can_still_strand_pods():
    found = outage(A, NODES, running("large", "a", "a", cpu="2"), running("rest", "b", "c", cpu="2100m"))
    assert (found.verdict, found.displaced, causes(found)) == ("does not fit", 2, {"room": 2})
    assert [(row.workload, row.reason) for row in found.rows] == [("large", "too little cpu (2 nodes)")]
    assert [(each.pool, each.nodes) for each in found.more_nodes] == [("web", 1)]


def test_daemon_bare_and_terminating_pods_need_no_place():
    leaving = running("old", "a")[0]
    leaving["metadata"]["deletionTimestamp"] = "2027-01-01T00:00:00Z"
    pods = running("agent", "a", kind="DaemonSet"), running("bare", "a", kind=None), leaving
    found = outage(A, node("a"), pods)
    assert (found.verdict, found.displaced, found.bare_pods) == ("fits", 0, ["default/bare-0"])


@pytest.mark.parametrize(
    ("question", "pods", "objects"),
    [
        (
            {"zone": "z1"},
            running("db", "a", volumes=o.mounting("data")),
            o.bound_volume("data", o.label_is(ZONE, "In", "z1")),
        ),
        (
            A,
            running("db", "a", volumes=o.mounting("data")),
            o.bound_volume("data", o.label_is(o.HOST, "In", "a")),
        ),
        ({"zone": "z1"}, running("db", *"abc", affinity=o.apart(o.term("db", ZONE))), []),
        ({"selector": f"{o.POOL}=web"}, running("db", "a"), []),
    ],
)
def test_a_pod_is_pinned_if_no_node_added_elsewhere_would_take_it(question, pods, objects):
    assert causes(outage(question, NODES, pods, objects)) == {"pinned": 1}


def test_a_zonal_volume_needs_only_another_node_in_its_zone():
    volume = o.bound_volume("data", o.label_is(ZONE, "In", "z1"))
    assert causes(outage(A, NODES, running("db", "a", volumes=o.mounting("data")), volume)) == {"room": 1}


@pytest.mark.parametrize(
    ("limits", "forbidden", "expected"),
    [
        ({"cpu": "99"}, [], {"growth": 8}),
        ({"cpu": "16"}, [], {"growth": 4, "room": 4}),
        ({"cpu": "12"}, [], {"room": 8}),
        ({}, ["nodepools"], {"unknown": 8}),
    ],
)
def test_the_cause_says_what_the_autoscaler_could_do(limits, forbidden, expected):
    nodes = [node(name, labels={autoscaling.KARPENTER: "general"}) for name in "abc"]
    cluster = nodes, running("web", *"abc" * 4), autoscaling.nodepool("general", limits=limits)
    assert causes(outage({"nodes": ("a", "b")}, *cluster, forbidden=forbidden)) == expected


@pytest.mark.parametrize(
    ("pods", "forbidden"),
    [
        (running("db", "a", volumes=o.mounting("data")), ["persistentvolumeclaims"]),
        (running("batch", "a", schedulerName="volcano"), []),
        ([pod("odd", node="a", requests={"cpu": "1K"})], []),
    ],
)
def test_what_is_unknown_about_a_pod_is_no_comfort(pods, forbidden):
    found = outage(A, NODES, pods, forbidden=forbidden)
    assert (found.verdict, causes(found)) == ("cannot tell", {"unknown": 1})


def test_an_outcome_that_hangs_on_the_order_cannot_be_told():
    pods = (
        running("small", "a"),
        running("large", "a", cpu="3"),
        running("rest", "b"),
        running("more", "c", cpu="3"),
    )
    found = outage(A, NODES, pods)
    assert (found.verdict, found.stranded, found.unsure) == ("cannot tell", 0, 1)


def test_a_spread_counts_a_dead_zone_until_its_nodes_are_deleted():
    def waiting(**policy):
        web = running("web", *"abc", topologySpreadConstraints=[o.spread("web", **policy)])
        found = outage({"zone": "z1"}, NODES, web)
        return found.verdict, found.waiting_for_deletion

    assert (waiting(), waiting(nodeTaintsPolicy="Honor")) == (("fits", 1), ("fits", 0))


def test_the_worst_node_strands_the_most():
    pods = running("few", "a", cpu="3"), running("many", *"bbb", cpu="1300m"), running("full", "c", cpu="4")
    assert outage({"worst": "node"}, NODES, pods).nodes == ["b"]
    assert outage({"worst": "zone"}, NODES, pods).title == "zone z2"


@pytest.mark.parametrize("question", [{"nodes": ("a", "typo")}, {"zone": "typo"}, {"selector": "a=typo"}])
def test_a_name_that_matches_nothing_is_no_comfort(question):
    result = ask(SimulateOutage(**question), NODES)
    assert result.verdict == "cannot tell"
    assert "typo" in result.errors[0]
