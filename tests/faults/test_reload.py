import json

import pytest
import yaml

from exporter.demo import objects
from exporter.demo.server import kubeconfig
from tests.support.simulator import refuse
from tests.support.waiting import eventually

RELOADED = "kubecap_config_last_reload_successful"


@pytest.fixture
def exporter(follow, east):
    """It has seen a peak of 0.5 cores, and usage has since fallen."""
    exporter = follow(east)
    exporter.shows_cpu("workload_peak", 0.5)
    east.world.pod_usage["shop", "first"] = [{"name": "app", "usage": objects.usage(0.25, 2**20)}]
    exporter.shows_cpu("workload_usage", 0.25)
    return exporter


def reconfigure(exporter, **changes):
    exporter.write_config(yaml.safe_load(exporter.config_path.read_text()) | changes)


def write_kubeconfig(exporter, *clusters, user=None):
    content = json.dumps(kubeconfig({each.name: each.url for each in clusters}, user))
    exporter.config_path.with_name("kubeconfig").write_text(content)


def test_a_changed_config_applies_and_keeps_watches_and_peaks(east, exporter):
    reconfigure(exporter, detail="pod")
    scrape = exporter.shows_cpu("pod_requests", 1)
    assert scrape.value("kubecap_workload_peak", resource="cpu") == 0.5
    assert len(east.calls("pods", "list")) == 1


def test_a_finer_detail_keeps_the_peaks(exporter):
    reconfigure(exporter, detail="container")
    assert exporter.shows_cpu("container_usage", 0.25).value("kubecap_workload_peak", resource="cpu") == 0.5


def test_a_config_map_swap_is_noticed(exporter):
    folder, config = exporter.config_path.parent, exporter.config_path.read_text()

    def swap(name, target):
        (folder / "next").symlink_to(target)
        (folder / "next").replace(folder / name)

    for detail, expected in (("pod", 1), ("workload", None)):
        (folder / f"..{detail}").mkdir()
        (folder / f"..{detail}/kubecap.yaml").write_text(f"{config}detail: {detail}\n")
        swap("..data", f"..{detail}")
        if not exporter.config_path.is_symlink():
            swap("kubecap.yaml", "..data/kubecap.yaml")
        exporter.shows_cpu("pod_requests", expected)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("kubecap.yaml", "detial: pod", "did you mean 'detail'"),
        ("kubecap.yaml", "clusters: [{from: kubeconfig, path: gone}]", "gone: No such file"),
        ("kubecap.yaml", "", "kubecap.yaml is empty"),
        ("kubeconfig", "clusters: {", "kubeconfig, line"),
        ("kubeconfig", "", "has no contexts"),
    ],
)
def test_a_bad_file_keeps_what_was_there_and_says_so(east, exporter, name, content, cause):
    path = exporter.config_path.with_name(name)
    good = path.read_text()
    path.write_text(content)
    scrape = exporter.shows(RELOADED, 0)
    assert scrape.value("kubecap_cluster_up", cluster="east") == 1
    eventually(lambda: exporter.lines(cause))
    path.write_text(good)
    exporter.shows(RELOADED, 1)
    assert len(east.calls("pods", "list")) == 1


def test_a_config_that_names_a_file_before_it_exists_applies_once_it_does(exporter):
    present = exporter.config_path.with_name("kubeconfig")
    reconfigure(exporter, detail="pod", clusters=[{"from": "kubeconfig", "path": "later"}])
    exporter.shows(RELOADED, 0)
    present.rename(present.with_name("later"))
    assert exporter.shows_cpu("pod_requests", 1).value(RELOADED) == 1
    assert len(exporter.lines("keeping the old config")) == 1


def test_a_cluster_joins_and_leaves_without_disturbing_the_others(east, west, exporter):
    write_kubeconfig(exporter, east, west)
    exporter.requests(1, "west")
    write_kubeconfig(exporter, east)
    assert 'cluster="west"' not in exporter.shows("kubecap_cluster_up", None, cluster="west").text
    eventually(lambda: not west.watching())
    assert len(east.calls("pods", "list")) == 1


def test_new_credentials_are_used_at_once_and_the_peaks_stay(east, exporter):
    write_kubeconfig(exporter, east, user={"token": "new"})
    eventually(
        lambda: "Bearer new" in {call.headers.get("Authorization") for call in east.calls("pods", "watch")}
    )
    assert exporter.scrape().value("kubecap_workload_peak", resource="cpu") == 0.5


def test_a_longer_window_keeps_the_peak_of_the_period_before(east, follow, clock):
    exporter = follow(east, reclaim={"warm_up": "0s", "window": "1m"})
    east.world.pod_usage["shop", "first"] = [{"name": "app", "usage": objects.usage(7, 2**20)}]
    exporter.shows_cpu("workload_peak", 7)
    east.world.pod_usage["shop", "first"] = [{"name": "app", "usage": objects.usage(1, 2**20)}]
    clock.sleep(60 - clock.time() % 60 + 16)
    reconfigure(exporter, reclaim={"warm_up": "0s", "window": "1h"})
    clock.sleep(1800)
    assert exporter.scrape().value("kubecap_workload_peak", resource="cpu") == 7


def test_new_labels_cost_a_cluster_that_is_down_none_of_its_figures(east, exporter, clock):
    east.stop()
    exporter.down("unreachable")
    reconfigure(exporter, detail="pod", export_labels={"pods": ["app"], "namespaces": ["team"]})
    exporter.shows_cpu("pod_requests", 1)


def test_labels_of_namespaces_that_may_not_be_read_cost_only_those_labels(east, exporter):
    east.break_(refuse(403), "namespaces")
    reconfigure(exporter, export_labels={"namespaces": ["team"]})
    scrape = exporter.down("forbidden", "namespaces", times=3)
    assert (
        scrape.value("kubecap_cluster_up") == scrape.value("kubecap_namespace_requests", resource="cpu") == 1
    )


def test_an_entry_can_have_its_own_interval(east, follow, clock):
    follow(east, entry={"interval": "2m"})
    clock.sleep(250)
    assert len(east.calls("pod_usage")) == 3
