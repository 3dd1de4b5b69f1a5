"""The simulated gauges of a running exporter, on a virtual clock."""

import threading
from contextlib import ExitStack

import pytest

from exporter.capacity.assessment import assess
from exporter.config.settings import Settings
from exporter.demo.world import World
from exporter.fleet import simulations
from exporter.model.snapshot import Snapshot
from exporter.placement.cluster import Cluster
from exporter.placement.simulation import simulate
from exporter.queries.consolidation import SimulateConsolidation
from exporter.queries.outage import SimulateOutage
from tests.faults.follower import Follower
from tests.placement import objects as o
from tests.placement.asking import flat
from tests.placement.objects import GPU, node, running
from tests.support.offline import OfflineCluster, scrape_of
from tests.support.simulator import Simulator, refuse

pytestmark = pytest.mark.slow

ROOM = {"loss": "node", "cause": "room"}
CLUSTER = [
    *(node(name, zone, "web") for name, zone in (("a", "z1"), ("b", "z2"), ("c", "z2"))),
    *running("large", "a", cpu="3"),
    *running("rest", "b", "c", cpu="1500m"),
]


@pytest.fixture
def follow(clock, tmp_path):
    with ExitStack() as started:

        def follow(*objects, forbidden=None):
            world = World("east")
            for each in flat(objects):
                world.put(each)
            east = started.enter_context(Simulator(world, clock=clock))
            if forbidden:
                east.inject(refuse(403), forbidden)
            return east, started.enter_context(Follower(tmp_path / "exporter", clock, east))

        yield follow


def test_the_gauges_come_soon_after_the_start(follow):
    _, exporter = follow(CLUSTER)
    scrape = exporter.shows("kubecap_pool_removable_nodes", 1, timeout=20, pool="web")
    for level in ("pool", "cluster"):
        stranded = scrape.by(f"kubecap_{level}_stranded_pods", "loss", "cause")
        assert len(stranded) == 8
        assert {key: pods for key, pods in stranded.items() if pods} == {
            ("node", "room"): 1,
            ("zone", "room"): 2,
        }


def test_pinned_pods_on_one_node_do_not_hide_the_lack_of_room_for_anothers(follow):
    _, exporter = follow(CLUSTER, running("local", "b", "b", cpu="", nodeSelector={o.HOST: "b"}))
    scrape = exporter.shows("kubecap_pool_stranded_pods", 2, loss="node", cause="pinned")
    assert scrape.value("kubecap_pool_stranded_pods", **ROOM) == 1


def test_a_new_node_counts_at_once_and_new_pods_within_the_period(follow, clock):
    east, exporter = follow(CLUSTER)
    exporter.shows("kubecap_pool_stranded_pods", 1, **ROOM)
    east.world.put(node("d", "z1", "web"))
    exporter.shows("kubecap_pool_stranded_pods", 0, timeout=60, **ROOM)
    east.world.put(running("hog", "d", cpu="4", kind="DaemonSet")[0])
    exporter.shows("kubecap_pool_stranded_pods", 1, timeout=simulations.PERIOD + 40, **ROOM)


def test_a_permission_that_is_lost_takes_its_gauge_and_leaves_the_others(follow):
    east, exporter = follow(CLUSTER)
    exporter.shows("kubecap_pool_removable_nodes", 1)
    east.inject(refuse(403), "poddisruptionbudgets")
    exporter.shows("kubecap_pool_removable_nodes", None, timeout=90)
    exporter.shows("kubecap_pool_stranded_pods", 1, timeout=20, **ROOM)


def test_removable_nodes_are_absent_while_a_minimum_size_is_unknown(follow):
    _, exporter = follow(CLUSTER, forbidden="cluster-autoscaler-status")
    assert (
        exporter.shows("kubecap_pool_stranded_pods", 1, **ROOM).samples("kubecap_pool_removable_nodes") == []
    )


def test_a_simulation_that_crashes_takes_only_its_own_gauges(follow, monkeypatch):
    _, exporter = follow(CLUSTER)
    exporter.shows("kubecap_pool_stranded_pods", 1, **ROOM)
    monkeypatch.setattr(simulations, "prepared", lambda *_: 1 / 0)
    scrape = exporter.shows("kubecap_pool_stranded_pods", None, timeout=simulations.PERIOD + 40, **ROOM)
    assert scrape.value("kubecap_cluster_up") == 1
    assert exporter.lines("the simulation crashed")


@pytest.mark.parametrize(
    ("changed", "seconds"), [(False, 2 * simulations.PERIOD), (True, Settings().stale_after)]
)
def test_a_result_that_is_not_renewed_expires(clock, changed, seconds):
    first = OfflineCluster().report(*CLUSTER).assessment
    later = OfflineCluster().report(*CLUSTER, *[node("d")] * changed).assessment

    async def served():
        return bool(kept.current(later.snapshot, later.settings))

    kept = simulations.Simulations("c", None, lambda: first, lambda: None)
    clock.run(kept._simulate())  # noqa: SLF001 - once, with no task to renew it
    assert clock.run(served())
    clock.sleep(seconds - 30)
    assert clock.run(served())
    clock.sleep(31)
    assert not clock.run(served())


def test_the_worker_rests_four_times_as_long_as_it_works(monkeypatch):
    ticks, rests = iter(range(10**6)), []
    monkeypatch.setattr(simulations.time, "thread_time", lambda: next(ticks))
    monkeypatch.setattr(threading.Event, "wait", lambda _, seconds: rests.append(seconds))
    pace = simulations._Pace()  # noqa: SLF001 - its rests cannot be seen from outside without timing them
    assert pace.run([OfflineCluster().report(*CLUSTER).assessment])
    assert len(rests) > 3
    assert set(rests) == {4}


def test_replicas_share_their_constraints_though_each_has_a_label_of_its_own():
    pods = running("db", *"abc", kind="StatefulSet", affinity=o.apart(o.term("db")))
    pods += running("agent", *"abc", kind="DaemonSet")
    for pod in pods:
        pod["metadata"]["labels"] = pod["metadata"]["labels"] | {"own": pod["metadata"]["name"]}
    for pod in pods[3:]:
        pod["spec"]["affinity"] = o.on_nodes(o.label_is(o.HOST, "In", pod["spec"]["nodeName"]))
    assessment = OfflineCluster().report(*CLUSTER[:3], *pods).assessment
    assert len({pod.template for pod in assessment.snapshot.pods}) == len(Cluster(assessment).groups) == 2


def test_a_shape_gets_the_toleration_that_gke_adds():
    def fits(**labels):
        gpus = node("g", labels=labels, extra={GPU: "2"}, taints=[{"key": GPU, "effect": "NoSchedule"}])
        return scrape_of(gpus, shapes=[{"name": "job", "requests": {GPU: 1}}]).value("kubecap_cluster_fits")

    assert (fits(**{"cloud.google.com/gke-nodepool": "gpu"}), fits()) == (2, 0)


def test_nothing_is_simulated_without_nodes_and_pods():
    assert simulate(assess(Snapshot(0), Settings())) is None


def test_the_latest_simulation_answers_as_the_commands_would():
    report = OfflineCluster().report(*CLUSTER)
    simulation, tidy = simulate(report.assessment), SimulateConsolidation()
    worst = simulation.losses["zone"].worst
    assert worst == SimulateOutage(worst="zone").ask(report.scope, report.assessment).outage
    assert worst.stranded == 2
    assert tidy.recall(report.scope, simulation) == tidy.ask(report.scope, report.assessment)
