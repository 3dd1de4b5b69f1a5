"""Figures that are worked out on columns, and what a refresh takes over from the last."""

import random

import pytest

from exporter.capacity.figures import FIELDS, figures_of
from exporter.capacity.pod_table import PodTable
from tests.support.autoscaling import hpa, utilization
from tests.support.manifests import container, node, pod
from tests.support.offline import NOW, OfflineCluster, node_sample, pod_sample, scrape_of, text_of

CONFIG = {
    "reclaim": {"warm_up": "30s"},
    "prices": {"rates": {"cpu": "0.03"}},
    "export_labels": {"pods": ["tier"]},
}
MOVING = ("usage", "peak", "idle", "reclaimable", "busiest", "cost", "seconds", "unsampled")


def refreshes(seed):
    """The time and the objects of each, while pods and their samples come and go."""
    rng, now, pods = random.Random(seed), NOW, {}
    for _ in range(12):
        now += rng.choice([15, 15, 200, 700])
        for number in rng.sample(range(12), rng.choice([0, 0, 4])):
            names = ["app", "proxy"][: rng.choice([1, 2])]
            pods[number] = rng.random() < 0.8 and pod(
                f"p-{number}",
                node=rng.choice(["a", "a", "b", "gone", None]),
                owner=("StatefulSet", f"w{number % 3}"),
                labels={"tier": rng.choice("xy")},
                containers=[
                    container(name, requests={"cpu": f"{rng.choice([0, 500, 2000])}m"}) for name in names
                ],
            )
        present = list(filter(None, pods.values()))
        samples = [
            pod_sample(
                each["metadata"]["name"],
                **{
                    c["name"]: (f"{rng.randrange(900)}m", f"{rng.randrange(900)}Mi")
                    for c in each["spec"]["containers"][: rng.choice([1, 2, 2])]
                },
            )
            for each in present
            if rng.random() < 0.85
        ]
        nodes = [node("a"), node("b", cpu="8"), node_sample("a", "1"), node_sample("b", "2")]
        yield now, [*nodes, *present, *samples, hpa("w0", 9, utilization(rng.choice([40, 80])))]


@pytest.mark.parametrize("seed", range(10))
def test_groups_add_up_their_pods_and_nothing_is_kept_that_has_changed(seed):
    def still(report):
        return sorted(
            line for line in text_of(report).splitlines() if not any(word in line for word in MOVING)
        )

    cluster = OfflineCluster(**CONFIG)
    for now, objects in refreshes(seed):
        report = cluster.report(*objects, now=now)
        assert still(report) == still(OfflineCluster(**CONFIG).report(*objects, now=now))
        for group in (*report.assessment.nodes, *report.assessment.workloads):
            one_by_one = figures_of(list(group.pods))
            assert [getattr(group.pods.figures, name) for name in FIELDS] == [
                getattr(one_by_one, name) for name in FIELDS
            ]


def test_sums_that_would_overflow_a_machine_integer_stay_exact():
    huge = [pod(name, node="n", requests={"memory": "7Ei"}) for name in "abc"]
    samples = [pod_sample(name, app=("1", "0")) for name in "abc"]
    [workload] = (
        OfflineCluster(reclaim={"warm_up": "0s"}).report(node("n"), *huge, *samples).assessment.workloads
    )
    assert workload.totals.idle["memory"] == 21 * 2**60


def test_a_refresh_makes_no_object_for_each_pod(monkeypatch):
    monkeypatch.delattr(PodTable, "usages")
    objects = node("n"), pod("p", node="n", requests={"cpu": "1"}), pod_sample("p", app=("1", "1Mi"))
    assert scrape_of(*objects, **CONFIG).value("kubecap_workload_usage", resource="cpu") == 1
