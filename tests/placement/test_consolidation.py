import time

import pytest

from exporter.placement.resizing import NewRequests
from exporter.queries.consolidation import SimulateConsolidation
from tests.placement import objects as o
from tests.placement.asking import ask, consolidation
from tests.placement.objects import node, running
from tests.support import autoscaling

FULLER = [node("keeper", pool="web", cpu="8"), running("stays", "keeper", kind=None)]
SCRATCH = [{"name": "tmp", "emptyDir": {}}]
CA = "cluster-autoscaler.kubernetes.io"


def removable(found):
    return [each.name for each in found.removable]


def fate(*objects, its_node=None, **options):
    found = consolidation(FULLER, its_node or node("a", pool="web"), *objects, **options)
    return next(each for each in found.nodes if each.name == "a")


def test_nodes_that_could_each_go_cannot_all_go():
    found = consolidation([node(name) for name in "abc"], running("web", *"abc", cpu="2"))
    [gone] = found.removable
    assert [pod for pod, home in gone.moves if home != gone.name] == [f"default/web-{'abc'.index(gone.name)}"]
    assert all("finds no other node: too little cpu" in each.held_by for each in found.nodes[1:])


def test_a_node_stays_if_only_a_tight_packing_would_empty_it():
    nodes = [node(name) for name in "abc"]
    rest = running("x", "b", kind=None), running("y", "c", cpu="3", kind=None)
    found = consolidation(nodes, rest, running("small", "a"), running("large", "a", cpu="3"))
    assert removable(found) == []
    assert "only if the scheduler chose well" in found.nodes[0].held_by


@pytest.mark.parametrize(
    ("pods", "objects", "why"),
    [
        (running("web", "a", kind=None), [], "has no controller"),
        (running("web", "a", volumes=SCRATCH), [], "has local storage"),
        (running("web", "a", volumes=[{"name": "logs", "hostPath": {"path": "/"}}]), [], "has local storage"),
        (running("web", "a", annotations={f"{CA}/safe-to-evict": "false"}), [], "safe-to-evict"),
        (running("web", "a", annotations={"karpenter.sh/do-not-disrupt": "true"}), [], "do-not-disrupt"),
        (running("web", "a"), [o.budget("web", 0)], "budget web, which allows no eviction"),
        (running("web", "a"), [o.budget("web", 1), o.budget("web", 1, "too")], "budgets too and web"),
        (
            running("web", "a", annotations={f"{CA}/safe-to-evict": "true"}),
            [o.budget("web", 0)],
            "budget web",
        ),
    ],
)
def test_a_pod_can_hold_its_node(pods, objects, why):
    assert why in fate(pods, objects).held_by


@pytest.mark.parametrize(
    "objects",
    [
        running("web", "a", kind=None, volumes=SCRATCH, annotations={f"{CA}/safe-to-evict": "true"}),
        running("web", "a", volumes=SCRATCH, annotations={f"{CA}/safe-to-evict-local-volumes": "x,tmp"}),
        running("web", "a", volumes=[{"name": "tmp", "emptyDir": {"medium": "Memory"}}]),
        running("agent", "a", kind="DaemonSet", volumes=SCRATCH),
        [running("web", "a"), o.budget("web", 0, namespace="other"), o.budget("api", 0)],
    ],
)
def test_what_looks_alike_holds_nothing(objects):
    assert fate(objects).held_by == ""


def test_karpenter_minds_no_local_storage_and_protects_a_pod_for_as_long_as_it_asks():
    def held(duration):
        [web] = running("web", "a", volumes=SCRATCH, annotations={"karpenter.sh/do-not-disrupt": duration})
        web["status"]["startTime"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 3600))
        its_node = node("a", labels={autoscaling.KARPENTER: "spot"})
        return bool(fate(web, autoscaling.nodepool("spot"), its_node=its_node).held_by)

    assert (held("2h"), held("30m"), held("false")) == (True, False, False)


@pytest.mark.parametrize(
    "options",
    [
        {"annotations": {f"{CA}/scale-down-disabled": "true"}},
        {"annotations": {"karpenter.sh/do-not-disrupt": "true"}},
        {"labels": {"node-role.kubernetes.io/control-plane": ""}},
    ],
)
def test_a_node_can_hold_itself(options):
    assert fate(its_node=node("a", **options)).held_by


def test_a_pool_keeps_its_minimum_size():
    nodes = [node(name, pool="web") for name in "abcd"]
    group = autoscaling.node_group("eks-web-00000000-0000-0000-0000-000000000000", 4, 9, least=3)
    assert len(consolidation(nodes, autoscaling.autoscaler_status(group, at=time.time())).removable) == 1
    found = consolidation(nodes, config={"pools": [{"name": "web", "min_nodes": 2}]})
    assert [each.held_by for each in found.nodes] == ["", "", *["pool web has a minimum of 2 nodes"] * 2]


@pytest.mark.parametrize("source", ["poddisruptionbudgets", "autoscaler_status", "persistentvolumeclaims"])
def test_a_node_is_unknown_if_what_might_hold_it_was_not_read(source):
    volume = o.bound_volume("data", o.label_is(o.HOST, "Exists"))
    cluster = FULLER, node("a", pool="web"), running("web", "a", volumes=o.mounting("data")), volume
    assert ask(SimulateConsolidation(), *cluster).errors == []
    result = ask(SimulateConsolidation(), *cluster, forbidden=[source])
    assert result.errors == ["c: cannot tell whether node a could go"]
    assert result.clusters["c"].consolidation.removable == []


def test_a_budget_that_allows_fewer_than_must_go_makes_the_drain_slower():
    result = ask(SimulateConsolidation(), FULLER, node("a"), running("web", "a", "a"), o.budget("web", 1))
    assert removable(result.clusters["c"].consolidation) == ["a"]
    assert "in steps, because of the disruption budget default/web" in result.notes[0]


def test_the_saving_needs_a_price_for_each_node_that_goes():
    def saving(*more):
        priced = node("a", annotations={"kubecap/hourly-price": "0.5"})
        config = {"prices": {"currency": "EUR", "instance_types": {"other": "1"}}}
        return ask(SimulateConsolidation(), FULLER, priced, *more, config=config).clusters["c"].monthly

    assert (saving(), saving(node("b"))) == (365, None)


@pytest.mark.parametrize(
    ("cluster", "cores", "count"), [("other", 0.5, 1), ("c", 0.5, 3), ("c", 2, 0), ("c", 9, 0)]
)
def test_new_requests_are_applied_first(cluster, cores, count):
    new = NewRequests(cluster, "default", "Deployment", "web", "app", {"cpu": int(cores * 10**9)})
    pods = running("web", *"aaabbbcd", cpu="1300m")
    assert len(consolidation([node(name) for name in "abcd"], pods, new_requests=(new,)).removable) == count


def test_a_pod_that_outgrows_its_pool_holds_only_that_pool():
    new = NewRequests("c", "default", "Deployment", "db", "app", {"cpu": 5 * 10**9})
    db = running("db", "a", nodeSelector={o.POOL: "data"})
    found = consolidation(node("a", pool="data"), node("b", pool="web"), db, new_requests=(new,))
    assert (removable(found), found.outgrown) == (["b"], ["default/db-0"])
