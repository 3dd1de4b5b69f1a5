"""Nodes are really deleted from seeded clusters, and the pods that then stay Pending are counted."""

import pytest

from tests.placement import scenarios
from tests.placement.asking import consolidation, outage
from tests.placement.oracle import oracle
from tests.support.admin import path_of

pytestmark = pytest.mark.slow

OUTAGES, CONSOLIDATIONS = 120, 80


def drained(folder, scenarios, choose):
    """`choose` takes a scenario and its objects, and gives its answer and the nodes to delete.

    For each scenario: its objects, that answer, and how many pods then stay Pending.
    """
    with oracle(folder) as real:
        real.create(*(each.base + each.old for each in scenarios))
        pods = real.settle()
        # Pods that wait already would blur the count.
        short = [
            w for s in scenarios for w in s.old if (p := pods[s.name][w["metadata"]["name"]]).bound < p.wanted
        ]
        for workload in short:
            assert real.send("PATCH", path_of(workload), {"spec": {"replicas": 0}})[0] == 200
        real.settle()
        before = real.objects()
        answers = [choose(each, before[each.name]) for each in scenarios]
        lost = {name for _, nodes in answers for name in nodes}
        everything = [each for objects in before.values() for each in objects]
        real.delete(
            each for each in everything if each["kind"] == "Node" and each["metadata"]["name"] in lost
        )
        # As the pod garbage collector would, a minute later.
        real.delete(each for each in everything if each["kind"] == "Pod" and each["spec"]["nodeName"] in lost)
        after = real.settle()
    return [
        (each, before[each.name], answer, sum(pods.wanted - pods.bound for pods in after[each.name].values()))
        for each, (answer, _) in zip(scenarios, answers, strict=True)
    ]


def choose(scenario, objects):
    number = int(scenario.name[1:])
    if number >= OUTAGES:
        answer = consolidation(objects)
        return answer, [each.name for each in answer.removable]
    questions = [
        {"worst": "node"},
        {"worst": "zone"},
        {"selector": f"host-{scenario.name}={scenario.name}-n1"},
    ]
    answer = outage(questions[number % 3], objects)
    return answer, answer.nodes


@pytest.fixture(scope="module")
def drains(tmp_path_factory):
    clusters = list(map(scenarios.running_cluster, range(OUTAGES + CONSOLIDATIONS)))
    return drained(tmp_path_factory.mktemp("drains"), clusters, choose)


def test_an_outage_strands_as_many_as_was_said(drains):
    outages = [(scenario, answer, pending) for scenario, _, answer, pending in drains[:OUTAGES]]
    assert [each for each in outages if not 0 <= each[2] - each[1].stranded <= each[1].unsure] == []
    verdicts = [answer.verdict for _, answer, _ in outages]
    assert min(verdicts.count("fits"), verdicts.count("does not fit")) > OUTAGES / 6
    # The scheduler placed these pods, so the clusters differ from run to run, and the share with them.
    assert verdicts.count("cannot tell") <= OUTAGES * 0.1


def test_no_pod_waits_once_the_removable_nodes_are_gone(drains):
    assert [(scenario, answer) for scenario, _, answer, pending in drains[OUTAGES:] if pending] == []
    removable = [node for _, _, answer, _ in drains[OUTAGES:] for node in answer.removable]
    assert sum(bool(node.moves) for node in removable) > CONSOLIDATIONS
