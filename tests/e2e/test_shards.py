"""A fleet divided among processes, and among a real Prometheus's targets."""

from contextlib import ExitStack

import pytest

from exporter.demo import objects
from exporter.demo.world import World
from tests.discovery.documented import scrape_configs
from tests.support.control_plane import write_kubeconfig
from tests.support.simulator import Simulator, running_pod
from tests.support.waiting import eventually

NAMES = ["a", "b", "c", "d", "e", "f", "g", 'arn:aws:eks/shop & "co"+é']
TIMES = {"kubecap_source_last_success_timestamp_seconds", "kubecap_refresh_duration_seconds"}


@pytest.fixture
def fleet():
    with ExitStack() as running:
        simulators = {}
        for size, name in enumerate(NAMES, start=1):
            world = World(name)
            world.put(objects.node("node-1", {"cpu": f"{10 * size}", "memory": "8Gi", "pods": "110"}))
            world.put(running_pod("web", cpu=str(size)))
            world.node_usage["node-1"] = objects.usage(size, 2**30)
            world.pod_usage["shop", "web"] = [{"name": "app", "usage": objects.usage(size / 2, 2**20)}]
            simulators[name] = running.enter_context(Simulator(world))
        yield simulators


@pytest.fixture
def serve_fleet(serve, fleet, tmp_path):
    """Each process signs in with its `token`, which tells the simulators who has called."""

    def serve_fleet(token, *args):
        contexts = {name: ({"server": each.url}, {"token": token}) for name, each in fleet.items()}
        path = write_kubeconfig(tmp_path / f"{token}.yaml", **contexts)
        config = {"interval": "1s", "detail": "container", "reclaim": {"warm_up": "0s"}}
        return serve(f"--kubeconfig={path}", "--all-contexts", *args, config=config)

    return serve_fleet


def series(*scrapes):
    """Those of clusters, but for times. One that is there twice stays twice."""
    return sorted(
        (name, sorted(sample.labels.items()), sample.value)
        for scrape in scrapes
        for name in scrape.names - TIMES
        for sample in scrape.samples(name)
        if "cluster" in sample.labels
    )


def settled(exporter):
    for name in NAMES:
        eventually(lambda name=name: exporter.scrape().samples("kubecap_cluster_reclaimable", cluster=name))
    return exporter


def agree(first, second):
    """Optional sources and simulations come in at their own pace."""
    assert first == second
    return True


def test_three_shards_give_the_whole_fleet_and_each_contacts_only_its_own(serve_fleet, fleet):
    whole = settled(serve_fleet("whole"))
    shards = {
        f"kubecap-{n}": serve_fleet(f"kubecap-{n}", "--total-shards=3", f"--shard=kubecap-{n}")
        for n in range(3)
    }
    eventually(lambda: agree(series(*(each.scrape() for each in shards.values())), series(whole.scrape())))

    for number, (token, shard) in enumerate(shards.items()):
        scrape = shard.scrape()
        own = set(scrape.by("kubecap_cluster_up", "cluster"))
        contacted = {
            name
            for name, simulator in fleet.items()
            if any(call.headers["Authorization"] == f"Bearer {token}" for call in simulator.calls())
        }
        assert own
        assert own == contacted == {each["labels"]["cluster"] for each in shard.get("/targets").json()}
        assert (scrape.value("kubecap_shard"), scrape.value("kubecap_total_shards")) == (number, 3)
        assert shard.get(f"/metrics?cluster={min(set(NAMES[:-1]) - own)}").status == 404


def test_prometheus_scrapes_each_cluster_as_its_own_target(serve_fleet, start_prometheus):
    exporter = settled(serve_fleet("whole"))
    prometheus = start_prometheus(scrape_configs(exporter.address)).when("sum(up)", len(NAMES) + 1)

    assert prometheus.by("up", "cluster") == dict.fromkeys([*NAMES, ""], 1)

    def stored():
        return sorted(
            (name, sorted((k, v) for k, v in labels.items() if k not in {"job", "instance"}), value)
            for labels, value in prometheus.query('{__name__=~"kubecap_.+", job="kubecap-clusters"}')
            if (name := labels.pop("__name__")) not in TIMES
        )

    eventually(lambda: agree(stored(), series(exporter.scrape())))
    assert prometheus.by("kubecap_build_info", "job", "cluster") == {("kubecap", ""): 1}
    assert prometheus.query('{job="kubecap", cluster!=""}') == []
