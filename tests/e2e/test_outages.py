"""A real API server hangs, dies and is replaced. The figures go, and come back right, with no restart."""

import pytest

from tests.support.control_plane import write_kubeconfig
from tests.support.kubecap import command_with
from tests.support.manifests import node, pod
from tests.support.waiting import eventually

OLD = pod("old", node="a", requests={"cpu": "1"})
CPU = {"cluster": "shaky", "resource": "cpu"}
# Silence takes minutes to notice otherwise.
SHORT_WATCHES = {"watch": 6}
SHORT_DEADLINES = SHORT_WATCHES | {"response": 5}


@pytest.fixture
def shaky(start_plane):
    shaky = start_plane()
    shaky.create(node("a", cpu="4"), OLD)
    shaky.usage.set_node("a", "1", "1Gi")
    return shaky


@pytest.fixture
def exporter(shaky, plane, watch, request):
    plane.create(node("bystander", cpu="8"))
    exporter = watch(
        {"stale_after": "3s", "detail": "pod"},
        timing=getattr(request, "param", None),
        shaky=shaky.context(),
        steady=plane.context(),
    )
    exporter.shows("kubecap_cluster_schedulable", 3, **CPU)
    exporter.shows("kubecap_cluster_usage", 1, **CPU)
    eventually(lambda: {each.value for each in exporter.scrape().samples("kubecap_source_up")}, equals={1})
    return exporter


def assert_the_other_cluster_is_still_followed(plane, exporter):
    plane.create(pod("meanwhile", node="bystander", requests={"cpu": "3"}))

    def up_with_the_new_pod():
        scrape = exporter.shows("kubecap_cluster_schedulable", 5, cluster="steady", resource="cpu")
        return scrape.value("kubecap_cluster_up", cluster="steady")

    eventually(up_with_the_new_pod, equals=1)
    assert exporter.get("/healthz").status == exporter.get("/readyz").status == 200


def assert_a_new_pod_is_the_only_one(shaky, exporter):
    shaky.create(pod("new", node="a", requests={"cpu": "2500m"}))
    shaky.usage.set_node("a", "2", "1Gi")
    exporter.shows("kubecap_cluster_usage", 2, **CPU)
    exporter.shows("kubecap_cluster_up", 1, cluster="shaky")
    scrape = exporter.shows("kubecap_node_requests", 2.5, **CPU)
    assert scrape.by("kubecap_pod_requests", "pod", **CPU) == {"new": 2.5}


@pytest.mark.parametrize("exporter", [SHORT_DEADLINES], indirect=True, ids=["short deadlines"])
def test_a_frozen_server_is_noticed_and_recovered_from(shaky, plane, exporter):
    shaky.freeze()
    assert_the_other_cluster_is_still_followed(plane, exporter)
    exporter.shows("kubecap_cluster_up", 0, cluster="shaky")
    exporter.shows("kubecap_cluster_schedulable", None, **CPU)
    exporter.shows("kubecap_cluster_usage", None, **CPU)

    shaky.thaw()
    shaky.delete(OLD)
    assert_a_new_pod_is_the_only_one(shaky, exporter)


def test_a_killed_server_loses_its_figures_until_it_is_restarted(shaky, plane, exporter):
    shaky.kill()
    exporter.shows("kubecap_cluster_up", 0, cluster="shaky")
    exporter.shows("kubecap_namespace_requests", None, **CPU)
    exporter.shows("kubecap_node_allocatable", None, **CPU)
    refused = {"cluster": "shaky", "source": "pods", "reason": "unreachable"}
    eventually(lambda: exporter.scrape().value("kubecap_source_errors_total", **refused))
    assert_the_other_cluster_is_still_followed(plane, exporter)

    shaky.restart()
    shaky.delete(OLD)
    assert_a_new_pod_is_the_only_one(shaky, exporter)


def version_of(plane):
    return int(plane.get("/api/v1/nodes")["metadata"]["resourceVersion"])


def test_a_cluster_rebuilt_at_the_same_address_keeps_nothing_of_the_old_one(shaky, exporter):
    # The new cluster's versions must stay behind, for that is when resuming a watch would hang unnoticed.
    shaky.create(*(pod(f"filler-{number}") for number in range(100)), node("gone"))
    exporter.shows("kubecap_cluster_pending", 100, cluster="shaky", resource="pods")
    exporter.shows("kubecap_cluster_allocatable", 8, **CPU)

    old_version = version_of(shaky)
    shaky.rebuild_empty()
    shaky.create(node("a", cpu="16"))
    assert version_of(shaky) < old_version
    assert_a_new_pod_is_the_only_one(shaky, exporter)
    scrape = exporter.shows("kubecap_cluster_schedulable", 13.5, **CPU)
    assert scrape.by("kubecap_node_allocatable", "node", **CPU) == {"a": 16}
    assert not scrape.value("kubecap_cluster_pending", cluster="shaky", resource="pods")


def test_a_cluster_without_a_metrics_api_has_every_figure_that_needs_none(start_plane, watch):
    bare = start_plane(usage=None)
    bare.create(node("a", cpu="4"), OLD)
    exporter = watch(bare=bare.context())
    missing = {"source": "pod_usage", "reason": "not_found"}
    exporter.wait_until(lambda: exporter.scrape().value("kubecap_source_errors_total", **missing))

    scrape = exporter.shows("kubecap_cluster_free", 3, resource="cpu")
    expected = {"pods": 1, "nodes": 1, "pod_usage": 0, "node_usage": 0}
    assert scrape.by("kubecap_source_up", "source").items() >= expected.items()
    assert scrape.value("kubecap_cluster_up") == 1
    assert not {name for name in scrape.names if name.endswith(("_usage", "_reclaimable", "_idle"))}


def test_failing_pod_samples_cost_reclaimable_but_not_node_usage(plane, watch):
    plane.create(node("a", cpu="10"))
    plane.usage.set_node("a", "1", "1Gi")
    exporter = watch({"stale_after": "3s"}, real=plane.context())
    exporter.shows("kubecap_node_reclaimable", 7, resource="cpu")

    plane.usage.failing["pods"] = 503
    exporter.shows("kubecap_source_up", 0, source="pod_usage")
    exporter.shows("kubecap_node_reclaimable", None, resource="cpu")
    exporter.shows("kubecap_node_usage", 1, resource="cpu")

    plane.usage.failing.clear()
    exporter.shows("kubecap_node_reclaimable", 7, resource="cpu")


def test_a_quiet_cluster_stays_fresh_without_being_listed_again(shaky, serve, tmp_path):
    path = write_kubeconfig(tmp_path / "kubeconfig", shaky=shaky.context())
    exporter = serve(
        f"--kubeconfig={path}", "--interval=200ms", "--log.level=debug", command=command_with(**SHORT_WATCHES)
    )
    successes = set()

    def count_successes():
        successes.add(exporter.scrape().value("kubecap_source_last_success_timestamp_seconds", source="pods"))
        return len(successes - {None})

    eventually(count_successes, equals=4)
    assert exporter.log.count('source=pods msg="listed') == 1
