"""Nodes are really deleted from seeded clusters, and the pods that then stay Pending are counted."""

import pytest

from tests.placement import scenarios
from tests.placement.asking import consolidation, outage
from tests.placement.oracle import drained

pytestmark = pytest.mark.slow

OUTAGES, CONSOLIDATIONS = 120, 80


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
