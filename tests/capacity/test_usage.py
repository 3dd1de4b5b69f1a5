"""Usage, peaks, estimates, idle and reclaimable."""

import pytest

from tests.support.manifests import container, node, pod
from tests.support.offline import NOW, OfflineCluster, changed, node_sample, pod_sample, scrape_of, stamp

MI = 2**20
WARM = {"warm_up": "0s"}
NODE = changed(node("n", cpu="16"), "status", allocatable={"cpu": "15500m", "memory": "15Gi", "pods": "110"})
WEB = pod("web", node="n", requests={"cpu": "2"})


def cpu_of(scrape, family):
    return scrape.value(f"kubecap_{family}", resource="cpu")


def using(cpu, name="web", **options):
    return pod_sample(name, app=(cpu, "1Mi"), **options)


def three_pods(node_usage="4300m"):
    peaks = {"a": "2", "b": "1", "c": "1"}
    pods = [pod(name, node="n", requests={"cpu": "4"}) for name in peaks]
    return [NODE, node_sample("n", node_usage), *pods, *(using(cpu, name) for name, cpu in peaks.items())]


def test_reclaimable_is_as_in_the_docs():
    scrape = scrape_of(*three_pods(), reclaim=WARM)
    assert [cpu_of(scrape, f"{level}_reclaimable") for level in ("node", "pool", "cluster")] == [7.9] * 3


@pytest.mark.parametrize(
    ("reclaim", "node_usage", "expected"),
    [
        ({"reserved": {"cpu": "5"}}, "4300m", 6.1),  # 16 - 5 - 0.3 - 4.6
        ({"max_node_utilization_percent": {"cpu": 100}}, "4300m", 10.9),  # 15.5 - 4.6
        ({"margin_percent": 0}, "3", 8.8),  # 16 - 3.2 - 0 - 4
        ({}, "16", 0),
        ({"warm_up": "5m"}, "4300m", 0.5),  # 12.5 - 12 requested
    ],
)
def test_each_term_of_reclaimable(reclaim, node_usage, expected):
    assert cpu_of(scrape_of(*three_pods(node_usage), reclaim=WARM | reclaim), "node_reclaimable") == expected


def test_reserved_memory_is_in_bytes():
    reclaim = {"reserved": {"memory": "6Gi"}}
    scrape = scrape_of(node("n"), node_sample("n", "0", "1Gi"), reclaim=reclaim)
    assert scrape.value("kubecap_node_reclaimable", resource="memory") == 9 * 2**30


def test_idle_is_as_in_the_docs_and_one_pod_does_not_offset_another():
    hungry = pod("hungry", node="n", requests={"cpu": "1"})
    scrape = scrape_of(NODE, WEB, hungry, using("400m"), using("3", "hungry"), reclaim=WARM)
    assert (cpu_of(scrape, "namespace_idle"), cpu_of(scrape, "node_idle")) == (1.54, 1.54)
    assert cpu_of(scrape, "workload_peak") == 3


def test_idle_is_absent_until_a_pod_is_warm():
    cluster = OfflineCluster()
    idle = [cpu_of(cluster.scrape(WEB, using("1"), now=NOW + t), "namespace_idle") for t in (0, 299, 300)]
    assert idle == [None, None, 0.85]


def test_a_peak_lasts_one_window_at_least_and_two_at_most():
    cluster = OfflineCluster()
    cluster.scrape(WEB, using("3"), now=NOW + 290)
    peaks = [cpu_of(cluster.scrape(WEB, using("1"), now=NOW + t), "workload_peak") for t in (305, 595, 610)]
    assert peaks == [3, 3, 1]


@pytest.mark.parametrize("window", [240, 3000])
def test_peaks_outlast_a_change_of_the_window_and_then_go(window):
    cluster = OfflineCluster()
    cluster.scrape(WEB, using("3"))
    cluster.configure(reclaim={"window": window})
    times = (15, window, 2 * window + 15)
    peaks = [cpu_of(cluster.scrape(WEB, using("1"), now=NOW + t), "workload_peak") for t in times]
    assert (peaks[0], peaks[-1]) == (3, 1)


def test_a_pod_whose_peak_was_lost_in_an_outage_warms_up_again():
    cluster = OfflineCluster()
    cluster.scrape(WEB, using("1"))
    cluster.scrape(down=["pods"], now=NOW + 400)
    assert cpu_of(cluster.scrape(WEB, using("100m"), now=NOW + 700), "namespace_idle") is None


def test_the_peak_of_a_pod_without_samples_goes_too():
    cluster = OfflineCluster(stale_after="1m")
    cluster.scrape(WEB, using("3"))
    scrapes = [cluster.scrape(WEB, now=NOW + t) for t in (100, 400, 700)]
    assert [cpu_of(scrape, "workload_peak") for scrape in scrapes] == [3, 3, None]
    assert [cpu_of(scrape, "workload_usage") for scrape in scrapes] == [None] * 3


@pytest.mark.parametrize("created", [NOW + 10, NOW], ids=["later", "in the same second"])
def test_a_new_pod_inherits_neither_peak_nor_sample_with_its_name(created):
    cluster = OfflineCluster()
    cluster.scrape(changed(WEB, "metadata", uid="old"), using("3"))
    successor = changed(WEB, "metadata", uid="new", creationTimestamp=stamp(created))
    scrape = cluster.scrape(successor, using("3", at=NOW), now=NOW + 15)
    assert (cpu_of(scrape, "workload_usage"), cpu_of(scrape, "workload_peak")) == (None, None)
    assert scrape.value("kubecap_cluster_unsampled_pods") == 1


PAIR = pod("web", node="n", containers=[container(name, requests={"cpu": "1"}) for name in ("app", "helper")])
BOTH = pod_sample("web", app=("500m", "21Mi"), helper=("500m", "6Mi"))


@pytest.mark.parametrize(("later", "idle"), [([using("500m")], None), ([], 0.85)], ids=["partial", "missed"])
def test_a_partial_or_missed_sample_does_not_lower_the_estimate(later, idle):
    cluster = OfflineCluster(reclaim=WARM)
    assert cpu_of(cluster.scrape(PAIR, BOTH), "namespace_idle") == 0.85
    assert cpu_of(cluster.scrape(PAIR, *later, now=NOW + 15), "namespace_idle") == idle


def test_a_pod_that_has_stopped_running_does_not_keep_its_last_sample():
    cluster = OfflineCluster()
    cluster.scrape(WEB, using("1"))
    crashing = changed(WEB, "status", containerStatuses=[{"name": "app", "state": {"waiting": {}}}])
    assert cpu_of(cluster.scrape(crashing, now=NOW + 15), "namespace_usage") is None


@pytest.mark.parametrize("named", [{"app": ("0", "21Mi"), "helper": ("0", "6Mi")}, {}])
def test_a_nameless_container_is_the_total_and_counts_once(named):
    scrape = scrape_of(PAIR, pod_sample("web", **named, **{"": ("0", "27Mi")}))
    assert scrape.by("kubecap_namespace_usage", "resource") == {"cpu": 0, "memory": 27 * MI}
    assert scrape.value("kubecap_cluster_unsampled_pods") == 0


def test_a_container_that_is_named_twice_does_not_make_up_for_a_missing_one():
    sample = using("500m")
    scrape = scrape_of(PAIR, sample | {"containers": sample["containers"] * 2}, reclaim=WARM)
    assert scrape.value("kubecap_cluster_unsampled_pods") == 1
    assert cpu_of(scrape, "namespace_idle") is None


def test_unknown_pods_and_containers_have_no_series():
    sample = pod_sample("web", app=("250u", "1Mi"), POD=("0", "1Mi"), debugger=("0", "1Mi"))
    scrape = scrape_of(WEB, sample, using("1", "stranger"), detail="container")
    assert scrape.by("kubecap_container_usage", "pod", "container", resource="cpu") == {
        ("web", "app"): 0.00025
    }
    assert scrape.by("kubecap_pod_usage", "pod", resource="memory") == {"web": 3 * MI}


def test_pods_of_one_name_in_two_namespaces_keep_their_own_usage():
    twin = pod("web", namespace="other", node="n")
    scrape = scrape_of(WEB, twin, using("1"), using("2", namespace="other"))
    assert scrape.by("kubecap_namespace_usage", "namespace", resource="cpu") == {"default": 1, "other": 2}


def test_old_samples_are_not_used():
    scrape = scrape_of(NODE, WEB, using("1", at=NOW - 301), node_sample("n", "1", at=NOW - 301))
    assert not {name for name in scrape.names if name.endswith(("_usage", "_reclaimable"))}
    assert scrape.value("kubecap_cluster_unsampled_nodes") == 1


@pytest.mark.parametrize(("sampled", "usage"), [(9, 9), (8, None)])
def test_a_sum_of_nodes_needs_nine_tenths_of_them_sampled(sampled, usage):
    nodes = [*(node(f"n{i}") for i in range(10)), node("dead", cpu="99", ready=False)]
    scrape = scrape_of(*nodes, *(node_sample(f"n{i}", "1") for i in range(sampled)))
    assert (cpu_of(scrape, "pool_usage"), cpu_of(scrape, "cluster_usage")) == (usage, usage)
    assert (cpu_of(scrape, "cluster_reclaimable") is None) == (usage is None)


def test_unsampled_and_unreadable_nodes_count_together_against_a_sum_of_reclaimable():
    nodes, samples = [node(f"n{i}") for i in range(10)], [node_sample(f"n{i}", "1") for i in range(9)]
    scrape = scrape_of(*nodes, *samples, pod("odd", node="n0", requests={"cpu": "1K"}))
    sums = [cpu_of(scrape, f"cluster_{measure}") for measure in ("usage", "schedulable", "reclaimable")]
    assert sums == [9, 36, None]


def measures(scrape, level):
    prefix = f"kubecap_{level}_"
    return {name.removeprefix(prefix) for name in scrape.names if name.startswith(prefix)}


COUNTED = {"requests", "limits", "free", "schedulable", "daemon_requests"}


@pytest.mark.parametrize(
    ("down", "lost_on_nodes", "lost_in_namespaces"),
    [
        ("pod_usage", {"reclaimable", "idle", "pod_usage"}, {"usage", "idle"}),
        ("node_usage", {"reclaimable", "usage"}, set()),
        (
            "pods",
            {"reclaimable", "idle", "pod_usage", *COUNTED},
            {"requests", "usage", "idle", "unlimited_pods"},
        ),
        (
            "nodes",
            {"reclaimable", "idle", "usage", "pod_usage", "capacity", "allocatable", "info", *COUNTED},
            set(),
        ),
    ],
)
def test_a_missing_source_takes_exactly_what_needs_it(down, lost_on_nodes, lost_in_namespaces):
    cluster = OfflineCluster(reclaim=WARM)
    whole, partial = cluster.scrape(*three_pods()), cluster.scrape(*three_pods(), down=[down])
    assert measures(whole, "node") - measures(partial, "node") == lost_on_nodes
    assert measures(whole, "namespace") - measures(partial, "namespace") == lost_in_namespaces
