"""However a cluster or kubecap itself stalls, old figures never pass for new."""

import asyncio
import json
import threading

import pytest
from aiohttp import web

from exporter.demo import objects
from exporter.discovery.inventory import Inventory
from exporter.fleet import collector
from tests.support.simulator import AHEAD, event, refuse, rewritten, running_pod, stream
from tests.support.waiting import eventually

PROMISED_SECONDS = 150


def stalled(*events):
    """A watch that brings only these, and ends on time."""

    async def fault(request, handler):
        response = web.StreamResponse()
        await response.prepare(request)
        for kind, made in events:
            await response.write(event(kind, made(request.query["resourceVersion"])))
        await asyncio.sleep(int(request.query["timeoutSeconds"]))
        return response

    return fault


def bookmark(version):
    return {"metadata": {"resourceVersion": version}}


def next_old_event(version):
    pod = running_pod("first")
    pod["metadata"]["resourceVersion"] = str(int(version) + 1)
    return pod


STALLS = {
    "silent": stalled(),
    "repeating its bookmark": stalled(("BOOKMARK", bookmark)),
    "lagging": stalled(("MODIFIED", next_old_event)),
}


@pytest.mark.parametrize("stall", STALLS.values(), ids=STALLS)
@pytest.mark.parametrize("after", [0, 35, 70, 400])
def test_what_a_stalled_cache_misses_shows_in_time(east, follow, clock, stall, after):
    exporter = follow(east)
    exporter.requests(1)
    clock.sleep(after)
    east.break_(stall, "pods", "watch")
    clock.sleep(1)
    east.world.put(*(running_pod(f"missed-{number}") for number in range(6)))
    clock.sleep(PROMISED_SECONDS)
    assert exporter.scrape().value("kubecap_cluster_requests", resource="cpu") == 7


@pytest.mark.parametrize("stall", STALLS.values(), ids=STALLS)
def test_a_stalled_cache_whose_lists_hang_is_down_in_time(east, follow, clock, stall):
    exporter = follow(east).in_step(east)
    east.inject(stream(then="silence"), "pods", "list")
    east.break_(stall, "pods", "watch")
    east.world.put(*(running_pod(f"missed-{number}") for number in range(6)))
    clock.sleep(PROMISED_SECONDS)
    assert exporter.scrape().value("kubecap_cluster_up") == 0


def test_a_quiet_cluster_stays_up_and_is_listed_once(east, follow, clock):
    exporter = follow(east)
    clock.sleep(1800)
    assert (len(east.calls("pods", "list")), exporter.errors()) == (1, {})
    assert exporter.scrape().value("kubecap_cluster_up") == 1


def test_a_cache_that_is_ahead_of_etcd_gives_no_figures(east, follow):
    async def ahead(request, handler):
        change = rewritten(lambda page: page["metadata"].update(resourceVersion="999999"))
        return await (change(request, handler) if request.query.get("resourceVersion") else handler(request))

    east.inject(ahead, "pods", "probe")
    exporter = follow(east)
    assert exporter.down("inconsistent", times=2).samples("kubecap_namespace_requests") == []
    east.heal()
    exporter.requests(1)


def test_a_cache_that_stood_still_is_not_believed_again_until_a_restart(east, follow, clock):
    exporter = follow(east).in_step(east)
    east.world.renew_lease = lambda: None
    clock.sleep(PROMISED_SECONDS)
    del east.world.renew_lease
    clock.sleep(900)
    scrape = exporter.scrape()
    assert (scrape.value("kubecap_cluster_up"), scrape.samples("kubecap_namespace_requests")) == (0, [])
    east.cut()
    exporter.requests(3)


def test_watches_that_fail_after_an_event_back_off(east, follow, clock):
    failure = event("ERROR", {"code": 500})
    east.inject(stream(event("MODIFIED", next_old_event(3)), failure), "pods", "watch")
    exporter = follow(east)
    clock.sleep(600)
    assert len(east.calls("pods", "list")) < 600 / 15 + 6
    assert len(exporter.lines("source=pods", "down")) == 1


def test_a_refresh_that_hangs_loses_its_figures_and_fails_the_probe(east, follow, monkeypatch):
    exporter, released = follow(east, interval="200ms", stale_after="2s"), threading.Event()
    exporter.requests(1)
    make_report = collector.make_report

    def hanging(cluster, snapshot, *rest):
        if snapshot.known:
            released.wait()
        return make_report(cluster, snapshot, *rest)

    monkeypatch.setattr(collector, "make_report", hanging)
    try:
        assert exporter.requests(None).value("kubecap_cluster_up") == 0
        assert exporter.get("/healthz").status == 503
    finally:
        released.set()
    exporter.requests(1)
    assert exporter.get("/healthz").status == 200


def test_a_discovery_task_that_dies_is_logged_and_fails_the_probe(east, west, follow, monkeypatch):
    exporter = follow(east, meant_to_crash=True)
    exporter.requests(1)
    monkeypatch.setattr(Inventory, "_merge", lambda _: 1 / 0)
    path = exporter.config_path.with_name("kubeconfig")
    path.write_text(path.read_text().replace(json.dumps(east.url), json.dumps(west.url)))
    eventually(lambda: exporter.get("/healthz").status, equals=503)
    assert exporter.lines("discovery", "crashed", "ZeroDivisionError")


def metrics_server_clock(ahead):
    def restamp(page):
        for item in page["items"]:
            item["timestamp"] = objects.timestamp(-ahead)

    async def fault(request, handler):
        response = await rewritten(restamp)(request, handler)
        response[AHEAD] = ahead
        return response

    return fault


def test_a_metrics_server_whose_clock_is_ahead_costs_nothing(east, follow, clock):
    waiting = objects.refuse(objects.pod("shop", "new", [objects.container("app")], age=0), "no room")
    east.world.put(waiting)
    east.inject(metrics_server_clock(360), "pod_usage")
    east.inject(metrics_server_clock(360), "node_usage")
    exporter = follow(east)
    for _ in range(8):
        clock.sleep(20)
        scrape = exporter.scrape()
        assert scrape.value("kubecap_namespace_usage", resource="cpu") == 0.5
        assert scrape.value("kubecap_cluster_unschedulable", resource="pods") == 0


def test_old_samples_are_old_whatever_the_metrics_servers_clock_says(east, follow, clock):
    east.inject(metrics_server_clock(-1800), "pod_usage")
    exporter = follow(east)
    for _ in range(8):
        clock.sleep(20)
        assert exporter.scrape().samples("kubecap_namespace_usage") == []


def test_a_sample_from_the_future_ages_and_never_comes_back(east, follow, clock):
    in_an_hour = objects.timestamp(-3600)
    east.inject(rewritten(lambda page: page["items"][0].update(timestamp=in_an_hour)), "pod_usage")
    exporter = follow(east, interval="1m")
    exporter.shows_cpu("namespace_usage", 0.5)
    for seconds in (400, 3300):
        clock.sleep(seconds)
        assert exporter.scrape().samples("kubecap_namespace_usage") == []


def test_a_namespace_that_is_lost_takes_no_other_along(east, follow, clock):
    async def not_blog(request, handler):
        return await (refuse(403)(request, handler) if "/blog/" in request.path else handler(request))

    east.world.put(running_pod("post", "2", namespace="blog"))
    exporter = follow(east, entry={"namespaces": ["shop", "blog", "shpo"]})
    exporter.shows_cpu("namespace_requests", 2, namespace="blog")
    east.break_(not_blog)
    scrape = exporter.shows_cpu("namespace_requests", None, namespace="blog")
    assert scrape.by("kubecap_namespace_usage", "namespace", resource="cpu") == {"shop": 0.5}
    assert scrape.by("kubecap_namespace_up", "namespace") == {"shop": 1, "blog": 0, "shpo": 1}
    assert scrape.samples("kubecap_cluster_pending") == []
    assert exporter.lines("no permission to list pods in namespace blog")
    assert len(exporter.lines("'shpo' has no pods")) == 1
