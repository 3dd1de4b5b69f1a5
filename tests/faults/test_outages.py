"""A failing cluster costs its own series and no others, says why, and returns by itself."""

import time
from email.utils import formatdate

import pytest

from exporter.demo import objects
from exporter.demo.world import World
from tests.support.simulator import answer, hang, refuse, reset, running_pod, stream
from tests.support.waiting import eventually

HTML = b"<html><body><h1>Please sign in</h1></body></html>"
FAULTS = {
    "hanging": (hang, "timeout"),
    "stalling in the body": (stream(b'{"items":[', then="silence"), "timeout"),
    "resetting connections": (reset, "unreachable"),
    "cutting its answers": (stream(b'{"items":[', then="cut"), "bad_response"),
    "401": (refuse(401), "unauthorized"),
    "403": (refuse(403), "forbidden"),
    "404 in plain text": (answer(404, b"404 page not found"), "not_found"),
    "429 in plain text": (answer(429, b"Too many requests, please try again later."), "throttled"),
    "500": (refuse(500), "server_error"),
    "502 in HTML": (answer(502, HTML, "text/html"), "server_error"),
    "200 in HTML": (answer(200, HTML, "text/html"), "bad_response"),
    "200 with other JSON": (answer(200, {"status": "ok"}), "bad_response"),
    "200 with noise": (answer(200, bytes(range(256))), "bad_response"),
    "200 with broken gzip": (answer(200, b"not gzip", **{"Content-Encoding": "gzip"}), "bad_response"),
}
SOURCES = ("pods", "nodes", "pod_usage", "node_usage")
HEALTH = ("kubecap_cluster_up", "kubecap_source_", "kubecap_refresh_duration_seconds")


def figures(scrape, cluster):
    names = (name for name in scrape.names if not name.startswith(HEALTH))
    return {name for name in names if scrape.samples(name, cluster=cluster)}


@pytest.mark.parametrize(("fault", "reason"), FAULTS.values(), ids=FAULTS)
def test_a_fault_costs_only_its_cluster_and_only_while_it_lasts(east, west, follow, fault, reason):
    # Throttling brings no new list, so a quiet source returns with its next bookmark.
    exporter = follow(east, west)
    exporter.in_step(east)
    east.break_(fault)
    for source in SOURCES:
        exporter.down(reason, source)
    eventually(lambda: figures(exporter.scrape(), "east"), equals=set())

    west.world.put(running_pod("second", "8"))
    exporter.requests(9, "west")
    for source in SOURCES:
        exporter.up(source, "west")
    assert (
        exporter.shows("kubecap_cluster_up", 1, cluster="west").value("kubecap_cluster_up", cluster="east")
        == 0
    )
    assert exporter.get("/healthz").status == exporter.get("/readyz").status == 200

    east.world.put(running_pod("third", "4"))
    east.heal()
    exporter.requests(7)
    for source in SOURCES:
        exporter.up(source)


def test_figures_outlast_the_start_of_an_outage_until_stale_after(east, follow):
    exporter = follow(east).in_step(east)
    east.stop()
    scrape = exporter.down("unreachable", times=3)
    assert scrape.value("kubecap_cluster_up") == 0
    assert scrape.value("kubecap_cluster_requests", resource="cpu") == 3


def test_a_cluster_that_is_down_from_the_start_is_listed_and_joins_later(east, west, follow):
    east.stop()
    exporter = follow(east, west)
    exporter.requests(1, "west")
    scrape = exporter.down("unreachable")
    assert scrape.value("kubecap_cluster_up", cluster="east") == 0
    assert figures(scrape, "east") == set()
    east.start()
    exporter.requests(1)


def test_clusters_whose_pages_trickle_do_not_hold_up_another(simulate, west, follow):
    slow = [simulate(World(f"slow-{index}")) for index in range(8)]
    for cluster in slow:
        cluster.inject(stream(b'{"items":[', then="silence"))
    follow(*slow, west).in_step(west)


def test_the_log_has_one_line_for_each_change_of_state(east, follow):
    exporter = follow(east).in_step(east)
    east.break_(refuse(503), "nodes")
    exporter.down("server_error", "nodes", times=5)
    east.heal()
    exporter.up("nodes")
    down, up = exporter.lines("east", "nodes")
    assert "HTTP 503" in down
    assert "check the API server" in down
    assert "up again" in up


def test_up_does_not_flap_where_lists_work_and_watches_are_forbidden(east, follow):
    east.inject(refuse(403), "nodes", "watch")
    exporter = follow(east)
    exporter.down("forbidden", "nodes", times=5)
    [line] = exporter.lines("east", "nodes")
    assert "watch nodes" in line


def test_without_the_right_to_list_nodes_namespaces_keep_their_figures(east, follow):
    east.inject(refuse(403), "nodes")
    exporter = follow(east)
    exporter.down("forbidden", "nodes", times=3)
    scrape = exporter.shows_cpu("namespace_requests", 1)
    assert not {name for name in scrape.names if name.endswith("_free")}
    assert not scrape.value("kubecap_cluster_orphaned_pods")
    assert len(exporter.lines("list nodes")) == 1


def test_namespace_scoped_rights_are_enough_for_the_namespaces_named(east, follow):
    async def only_shop(request, handler):
        return await (
            handler(request) if "/namespaces/shop/" in request.path else refuse(403)(request, handler)
        )

    east.world.put(running_pod("other", namespace="secret"))
    east.inject(only_shop)
    exporter = follow(east, entry={"namespaces": ["shop"]})
    exporter.shows_cpu("namespace_usage", 0.5)
    east.world.put(running_pod("second", "2"))
    scrape = exporter.shows_cpu("namespace_requests", 3)
    assert set(scrape.by("kubecap_source_up", "source").values()) == {1}
    assert scrape.value("kubecap_cluster_up") == 1
    assert all("/namespaces/shop/" in call.path for call in east.calls() if call.verb != "discovery")


@pytest.mark.parametrize("as_date", [False, True], ids=["seconds", "date"])
def test_a_throttled_list_waits_as_long_as_retry_after_says(east, follow, as_date):
    async def throttle(request, handler):
        wait = formatdate(time.time() + 2, usegmt=True) if as_date else "1"
        return await refuse(429, **{"Retry-After": wait})(request, handler)

    east.inject(throttle, "pods", "list", times=1)
    follow(east).requests(1)
    refused, retried = east.calls("pods", "list")
    assert retried.at - refused.at > 0.95


UNREADABLE = {
    "invalid quantity": lambda pod: pod["spec"]["containers"][0]["resources"]["requests"].update(cpu="1K"),
    "wrong type": lambda pod: pod["spec"].update(containers="many"),
    "senseless time": lambda pod: pod["metadata"].update(creationTimestamp="yesterday"),
}


@pytest.mark.parametrize("spoil", UNREADABLE.values(), ids=UNREADABLE)
def test_an_unreadable_pod_costs_itself_and_its_nodes_headroom(east, follow, spoil):
    listed, watched = running_pod("listed", "8", node="node-2"), running_pod("watched", "8", node="node-2")
    spoil(listed)
    spoil(watched)
    east.world.put(listed)
    exporter = follow(east).in_step(east)
    east.world.put(watched)
    scrape = exporter.shows("kubecap_cluster_unreadable_objects", 2)
    assert scrape.value("kubecap_namespace_requests", resource="cpu") == 3
    assert scrape.by("kubecap_node_free", "node", resource="cpu") == {"node-1": 61}

    east.world.delete("pods", "listed", "shop")
    east.world.put(running_pod("watched", "1", node="node-2"))
    exporter.shows("kubecap_cluster_unreadable_objects", 0)
    exporter.requests(4)
    assert (len(east.calls("pods", "list")), exporter.errors()) == (1, {})


def test_an_unreadable_node_costs_only_itself(east, follow):
    east.world.put(objects.node("odd", {"cpu": "1 core"}))
    scrape = follow(east).requests(1)
    assert scrape.by("kubecap_node_capacity", "node", resource="cpu") == {"node-1": 64}
    assert scrape.value("kubecap_cluster_unreadable_objects") == 1
