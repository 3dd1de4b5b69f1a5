"""What is called proven must hold for any choice of nodes, however unlikely."""

import random

import pytest

from exporter.placement import stages
from exporter.placement.scoring import TIGHT, Style
from exporter.placement.trial import run
from tests.placement import scenarios
from tests.placement.asking import fit
from tests.placement.features import POD_FEATURES


def crowded(seed):
    """Small pods of several workloads with rules, so that the bounds are near their limits."""
    scenario = scenarios.Scenario(seed, fewest_nodes=6)
    rng = scenario.rng
    for number in range(rng.randint(1, 3)):
        features = dict.fromkeys(rng.sample(POD_FEATURES[3:9], rng.randint(0, 2)))
        scenario.add_workload(
            f"w{number}", "Deployment", rng.randint(1, 4), features, rng.choice(["100m", "500m"])
        )
    return scenario


@pytest.mark.parametrize("first", range(0, 120, 30))
def test_no_choice_of_nodes_or_order_changes_a_proven_outcome(first, monkeypatch):
    judge, rng, proven = stages.judge, random.Random(first), []

    def checked(cluster, batches, effort):
        outcome = judge(cluster, batches, effort.shared_by(10**6))
        for style in [] if outcome.trials else [TIGHT, Style("mixed", 1000), Style("shuffled", 1000)] * 5:
            with cluster.attempt():
                assert bool(run(cluster, batches, style, rng).left) == bool(outcome.best.left)
        proven.append(not outcome.trials)
        return outcome

    monkeypatch.setattr(stages, "judge", checked)
    for scenario in map(crowded, range(first, first + 30)):
        fit(scenario.manifest, scenario.base)
    assert sum(proven) >= 5
