"""metrics.k8s.io may be missing, down, partial or odd; requests and limits do not depend on it."""

import threading

import pytest

from exporter.demo import objects
from tests.support.simulator import answer, hang, held_until, refuse, rewritten, running_pod
from tests.support.waiting import eventually


def used(name, cpu="0", memory="0"):
    return {"name": name, "usage": {"cpu": cpu, "memory": memory}}


def ending(scrape, *measures):
    return {name for name in scrape.names if name.endswith(measures)}


@pytest.mark.parametrize(
    ("fault", "reason"),
    [(answer(404, b"404 page not found"), "not_found"), (answer(503, b"unavailable"), "server_error")],
    ids=["not installed", "down"],
)
def test_without_the_metrics_api_only_usage_is_missing(east, follow, fault, reason):
    east.inject(fault, "pod_usage")
    east.inject(fault, "node_usage")
    exporter = follow(east)
    exporter.down(reason, "pod_usage")
    exporter.down(reason, "node_usage")
    scrape = exporter.shows_cpu("cluster_free", 63)
    assert scrape.value("kubecap_cluster_limits", resource="cpu") == 0
    assert scrape.value("kubecap_cluster_up") == 1
    assert not ending(scrape, "_usage", "_reclaimable", "_idle", "_peak")
    east.heal()
    exporter.shows_cpu("namespace_usage", 0.5)


def test_when_only_pod_samples_fail_node_usage_stays_and_reclaimable_goes(east, follow):
    exporter = follow(east)
    eventually(lambda: "kubecap_cluster_reclaimable" in exporter.scrape().names)
    east.inject(refuse(503), "pod_usage")
    exporter.down("server_error", "pod_usage")
    of_pods = ("namespace_usage", "_reclaimable", "_idle", "_peak")
    eventually(lambda: ending(exporter.shows_cpu("node_usage", 2), *of_pods), equals=set())


def test_a_hanging_metrics_api_does_not_hold_up_requests(east, follow):
    east.inject(hang, "pod_usage")
    exporter = follow(east)
    eventually(lambda: east.calls("pod_usage"))
    exporter.in_step(east)
    assert len(east.calls("pod_usage")) == 1


def test_samples_go_stale_while_their_next_poll_still_hangs(east, follow):
    exporter, released = follow(east), threading.Event()
    exporter.shows_cpu("cluster_usage", 2)
    east.inject(held_until(released), "node_usage")
    exporter.shows_cpu("cluster_usage", None)
    released.set()
    exporter.shows_cpu("cluster_usage", 2)


def test_v1_is_tried_where_v1beta1_is_gone(east, follow):
    item = {"metadata": {"name": "node-1"}, "timestamp": objects.timestamp(), "usage": objects.usage(5, 0)}

    async def only_v1(request, handler):
        found = "/v1/" in request.path
        return await (answer(200, {"items": [item]}) if found else refuse(404))(request, handler)

    east.inject(only_v1, "node_usage")
    follow(east).shows_cpu("cluster_usage", 5)


def test_throttled_polls_wait_as_asked(east, follow):
    east.inject(refuse(429, **{"Retry-After": "1"}), "pod_usage", times=1)
    follow(east).shows_cpu("namespace_usage", 0.5)
    refused, retried, *_ = east.calls("pod_usage")
    assert retried.at - refused.at > 0.95


def test_a_sample_from_before_the_pod_was_created_is_dropped(east, follow):
    young = objects.run(objects.pod("new", "young", [objects.container("app")], age=30), "node-1")
    east.world.put(young)
    east.world.pod_usage["new", "young"] = [used("app", "9")]
    a_minute_ago = objects.timestamp(60)

    def a_minute_old(page):
        for item in page["items"]:
            item["timestamp"] = a_minute_ago

    east.inject(rewritten(a_minute_old), "pod_usage")
    scrape = follow(east).shows_cpu("namespace_usage", 0.5, namespace="shop")
    assert scrape.samples("kubecap_namespace_usage", namespace="new") == []
    assert scrape.value("kubecap_cluster_unsampled_pods") == 1


@pytest.mark.parametrize("behind", [1800, -1800])
def test_samples_are_judged_by_their_own_clusters_clock(east, follow, behind):
    def restamp(page):
        for item in page["items"]:
            item["timestamp"] = objects.timestamp(behind)

    east.clock_behind = behind
    east.inject(rewritten(restamp), "pod_usage")
    follow(east).shows_cpu("namespace_usage", 0.5)


def test_samples_that_the_metrics_api_has_stopped_renewing_are_not_served(east, follow):
    east.inject(
        rewritten(lambda page: page["items"][0].update(timestamp=objects.timestamp(900))), "pod_usage"
    )
    exporter = follow(east)
    exporter.requests(1)
    assert exporter.up("pod_usage").samples("kubecap_namespace_usage") == []


def test_pods_and_nodes_without_samples_are_counted_and_are_no_error(east, follow):
    exporter = follow(east).in_step(east)
    exporter.up("node_usage")
    scrape = exporter.up("pod_usage")
    assert (
        scrape.value("kubecap_cluster_unsampled_pods") == scrape.value("kubecap_cluster_unsampled_nodes") == 1
    )
    assert exporter.errors("pod_usage") == exporter.errors("node_usage") == {}


def test_cpu_and_memory_come_in_any_unit(east, follow):
    amounts = [("1", "1Mi"), ("20m", "1k"), ("3000u", "1Ki"), ("400000n", "1")]
    east.world.put(*(running_pod(f"pod-{index}", namespace="units") for index in range(4)))
    for index, (cpu, memory) in enumerate(amounts):
        east.world.pod_usage["units", f"pod-{index}"] = [used("app", cpu, memory)]
    scrape = follow(east).shows_cpu("namespace_usage", 1.0234, namespace="units")
    assert scrape.value("kubecap_namespace_usage", namespace="units", resource="memory") == 2**20 + 2025


def test_the_pods_total_and_its_pause_container_have_no_series(east, follow):
    east.world.pod_usage["shop", "first"] = [used("", "300m"), used("POD"), used("app", "300m")]
    scrape = follow(east, detail="container").shows_cpu("pod_usage", 0.3)
    assert scrape.by("kubecap_container_usage", "container", resource="cpu") == {"app": 0.3}


def test_an_unreadable_sample_costs_only_itself(east, follow):
    east.world.put(running_pod("odd", namespace="other"))
    east.world.pod_usage["other", "odd"] = [used("app", "1K")]
    exporter = follow(east)
    assert exporter.shows_cpu("namespace_usage", 0.5).value("kubecap_cluster_unreadable_objects") == 1
    assert exporter.errors("pod_usage") == {}


@pytest.mark.parametrize(("nodes", "lists_of_pods"), [(8, 5), (1, 20)])
def test_pod_samples_are_listed_at_the_pace_of_their_source_and_none_is_missed(
    east, follow, clock, nodes, lists_of_pods
):
    def renewed_each_minute(document):
        for each in document["items"]:
            each["timestamp"] = objects.timestamp(seconds_ago=(clock.time() - began) % 60)
            for part in each.get("containers", ()):
                part["usage"]["cpu"] = str(1 + int(clock.time() - began) // 60)

    began = int(clock.time()) + 1
    clock.sleep(2)
    for number in range(2, nodes + 1):
        east.world.put(objects.node(f"node-{number}", {"cpu": "64"}))
        east.world.node_usage[f"node-{number}"] = objects.usage(1, 2**30)
    for source in ("node_usage", "pod_usage"):
        east.inject(rewritten(renewed_each_minute), source)
    exporter = follow(east)
    for minute in range(1, 6):
        clock.sleep(began + 60 * minute - 40 - clock.time())
        assert exporter.scrape().value("kubecap_namespace_usage", resource="cpu") == minute
    clock.sleep(35)
    assert len(east.calls("pod_usage")) == lists_of_pods
