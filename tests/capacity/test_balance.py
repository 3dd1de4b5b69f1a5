"""The dry run. Nodes have 10 cores, so one core is ten points."""

import pytest

from tests.support.manifests import node, pod
from tests.support.offline import NOW, changed, node_sample, pod_sample, scrape_of, stamp

CPU_ONLY = {"thresholds": {"cpu": 20}, "target_thresholds": {"cpu": 50}}


def host(name, **options):
    return node(name, cpu="10", **options)


def replica(name, on, cpu="1", **options):
    return pod(name, node=on, requests={"cpu": cpu}, **{"owner": ("ReplicaSet", "r")} | options)


def filled(name, count, **options):
    return [host(name), *(replica(f"{name}-{i}", name, **options) for i in range(count))]


def run(*manifests, down=(), **balance):
    return scrape_of(*manifests, down=down, balance=CPU_ONLY | balance)


def classes(scrape):
    return dict(scrape.by("kubecap_node_balance", "node", "class").keys())


def planned(scrape, level="node"):
    return {name: n for name, n in scrape.by(f"kubecap_{level}_planned_evictions", level).items() if n}


def test_a_node_on_a_threshold_is_below_it():
    closed = [host("cordoned", unschedulable=True), host("dead", ready=False)]
    scrape = run(*filled("a", 2), *filled("b", 3), *filled("c", 5), *filled("d", 6), *closed)
    middle = dict.fromkeys(("b", "c", "cordoned"), "appropriate")
    assert classes(scrape) == {"a": "under", "d": "over", **middle}
    assert [n for n, v in scrape.by("kubecap_node_threshold_reached", "node").items() if v] == ["d"]


def test_under_needs_every_resource_and_over_only_one():
    heavy = pod("p", node="a", requests={"memory": "9Gi"})
    assert classes(scrape_of(host("a"), host("b"), heavy, balance={})) == {"a": "over", "b": "under"}


def test_deviation_thresholds_lie_around_the_mean():
    points = {"thresholds": {"cpu": 10}, "target_thresholds": {"cpu": 10}, "use_deviation_thresholds": True}
    scrape = run(*filled("a", 5), *filled("b", 7), *filled("c", 9), **points)
    assert classes(scrape) == {"a": "under", "b": "appropriate", "c": "over"}


def test_nothing_is_planned_without_a_node_that_is_under():
    scrape = run(*filled("a", 9), *filled("b", 3))
    assert scrape.value("kubecap_cluster_planned_evictions") == 0


def test_the_fullest_node_goes_first_until_the_budget_is_spent():
    # The empty node can take 5; b sheds 4 to reach its target, and a gets the last one.
    assert planned(run(*filled("a", 8), *filled("b", 9), host("empty"))) == {"b": 4, "a": 1}


@pytest.mark.parametrize("small", [{"pods": "2"}, {"memory": "2Gi"}])
def test_a_resource_with_no_threshold_has_all_that_is_allocatable_as_its_budget(small):
    each = {"node": "a", "requests": {"cpu": "1", "memory": "1Gi"}, "owner": ("ReplicaSet", "r")}
    scrape = run(host("a"), *(pod(f"p{i}", **each) for i in range(9)), host("empty", **small))
    assert planned(scrape) == {"a": 2}
    assert set(scrape.by("kubecap_node_threshold_reached", "resource", node="a")) == {"cpu"}


@pytest.mark.parametrize(
    ("first", "second"),
    [({"priority": 1}, {"priority": 2}), ({"qos": "Burstable"}, {"qos": "Guaranteed"})],
)
def test_the_least_important_pod_goes_first(first, second):
    def make(name, priority=0, qos="Burstable"):
        return changed(replica(name, "a", "3", namespace=name, priority=priority), "status", qosClass=qos)

    scrape = run(host("a"), host("empty"), make("keep", **second), make("least", **first))
    assert planned(scrape, "namespace") == {"least": 1}


@pytest.mark.parametrize(("tolerations", "count"), [([], 0), ([{"key": "soft", "operator": "Exists"}], 1)])
def test_a_pod_must_tolerate_even_soft_taints_of_some_node_that_is_under(tolerations, count):
    empty = host("empty", taints=[{"key": "soft", "effect": "PreferNoSchedule"}])
    scrape = run(*filled("a", 6, tolerations=tolerations), empty)
    assert scrape.value("kubecap_cluster_planned_evictions") == count


@pytest.mark.parametrize(
    "fixed",
    [
        replica("p", "a", owner=("DaemonSet", "d")),
        replica("p", "a", owner=None),
        replica("p", "a", priority=2_000_000_000),
        replica("p", "a", volumes=[{"name": "v", "emptyDir": {}}]),
        replica("p", "a", volumes=[{"name": "v", "hostPath": {"path": "/"}}]),
        changed(replica("p", "a"), "metadata", deletionTimestamp=stamp(NOW)),
        changed(replica("p", "a"), "metadata", annotations={"kubernetes.io/config.source": "file"}),
    ],
)
def test_some_pods_are_evictable_only_if_annotated(fixed):
    annotations = fixed["metadata"].get("annotations", {}) | {"descheduler.alpha.kubernetes.io/evict": ""}
    annotated = changed(fixed, "metadata", annotations=annotations)
    counts = [run(host("a"), each).value("kubecap_node_evictable_pods") for each in (fixed, annotated)]
    assert counts == [0, 1]


# With no limits, a sheds 3 pods of namespace x, and b sheds 2 of y.
TWO_OVER = [*filled("a", 8, namespace="x"), *filled("b", 7, namespace="y"), host("e1"), host("e2")]


@pytest.mark.parametrize(
    ("limit", "counts", "reached"),
    [(0, (0, 0), (1, 1)), (1, (1, 1), (1, 1)), (2, (2, 2), (1, 1)), (3, (3, 2), (1, 0)), (4, (3, 2), (0, 0))],
)
@pytest.mark.parametrize(("level", "names"), [("node", "ab"), ("namespace", "xy")])
def test_a_limit_is_reached_as_soon_as_the_count_is(level, names, limit, counts, reached):
    scrape = run(*TWO_OVER, max_evictions={level: limit})
    flags = scrape.by(f"kubecap_{level}_eviction_limit_reached", level)
    assert tuple(planned(scrape, level).get(name, 0) for name in names) == counts
    assert tuple(flags[name] for name in names) == reached
    assert scrape.value("kubecap_cluster_blocked_evictions") == 5 - sum(counts)
    assert "kubecap_cluster_eviction_limit_reached" not in scrape.names


@pytest.mark.parametrize(
    ("limit", "by_node", "reached"),
    [(0, {}, 1), (4, {"a": 3, "b": 1}, 1), (5, {"a": 3, "b": 2}, 1), (6, {"a": 3, "b": 2}, 0)],
)
def test_the_total_limit_ends_the_run(limit, by_node, reached):
    scrape = run(*TWO_OVER, max_evictions={"total": limit})
    assert planned(scrape) == by_node
    assert scrape.value("kubecap_cluster_eviction_limit_reached") == reached
    assert scrape.value("kubecap_cluster_blocked_evictions") == max(0, 5 - limit)


def test_the_namespace_limit_skips_to_a_pod_of_another_namespace():
    last = replica("z", "a", namespace="y")
    scrape = run(*filled("a", 7, namespace="x"), last, host("empty"), max_evictions={"namespace": 1})
    assert planned(scrape, "namespace") == {"x": 1, "y": 1}


def test_with_no_limit_set_there_are_no_limit_gauges():
    assert not [name for name in run(*TWO_OVER).names if "limit_reached" in name or "blocked" in name]


BY_USAGE = [
    *filled("busy", 2),
    *filled("quiet", 9),
    host("unsampled"),
    node_sample("busy", "8"),
    node_sample("quiet", "1"),
    *(pod_sample(f"busy-{i}", app=("4", "1Mi")) for i in range(2)),
]


def test_by_usage_samples_decide_and_a_node_without_one_has_no_class():
    scrape = run(*BY_USAGE, basis="usage")
    assert (classes(scrape), planned(scrape)) == ({"busy": "over", "quiet": "under"}, {"busy": 1})


def test_by_usage_nothing_is_planned_from_missing_samples():
    assert "kubecap_cluster_planned_evictions" not in run(*BY_USAGE, basis="usage", down=["pod_usage"]).names


def test_a_pod_that_prefers_no_eviction_goes_last():
    stays = changed(
        replica("a", "full", namespace="stays"),
        "metadata",
        annotations={"descheduler.alpha.kubernetes.io/prefer-no-eviction": "true"},
    )
    assert planned(run(host("empty"), *filled("full", 5, namespace="goes"), stays), "namespace") == {
        "goes": 1
    }


def test_any_daemon_set_among_its_owners_protects_a_pod():
    owned = replica("p", "n")
    owned["metadata"]["ownerReferences"].append({"kind": "DaemonSet", "name": "agent"})
    assert run(host("n"), owned).value("kubecap_node_evictable_pods") == 0


@pytest.mark.parametrize(
    ("evictor", "evictable"),
    [({}, {"pvc"}), ({"evict_local_storage_pods": "true", "ignore_pvc_pods": "true"}, {"local"})],
    ids=["the descheduler's defaults", "its chart's"],
)
def test_the_evictors_settings_say_which_volumes_protect_a_pod(evictor, evictable):
    volumes = {"local": {"emptyDir": {}}, "pvc": {"persistentVolumeClaim": {"claimName": "c"}}}
    pods = [replica(name, name, volumes=[volume]) for name, volume in volumes.items()]
    counts = run(*map(host, volumes), *pods, **evictor).by("kubecap_node_evictable_pods", "node")
    assert {name for name, count in counts.items() if count} == evictable


def test_every_listed_resource_counts_towards_which_node_is_the_fullest():
    disk = {"ephemeral-storage": "100Gi"}
    nodes = [host(name, extra=disk) for name in ("empty", "by-cpu", "by-disk")]
    stores = pod("stores", node="by-disk", requests={"ephemeral-storage": "60Gi"}, owner=("ReplicaSet", "r"))
    bounds = {
        key: {"cpu": points, "ephemeral-storage": points}
        for key, points in (("thresholds", 20), ("target_thresholds", 50))
    }
    scrape = run(*nodes, replica("burns", "by-cpu", "6"), stores, **bounds, max_evictions={"total": 1})
    assert planned(scrape) == {"by-disk": 1}
