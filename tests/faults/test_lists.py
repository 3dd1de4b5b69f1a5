"""Lists are paged, and count only when they are whole."""

import itertools
import threading

import pytest

from exporter.demo.scale import LargeWorld, Shape
from exporter.kube import limits
from tests.faults.follower import small_world
from tests.support.simulator import answer, held_until, refuse, rewritten, running_pod, stream, with_query
from tests.support.waiting import eventually


@pytest.fixture
def paged(east):
    """Ten pods of 1 core, served three to a page."""
    east.world.put(*(running_pod(f"pod-{index}") for index in range(9)))
    east.inject(with_query(limit=3), "pods", "list")
    east.inject(with_query(limit=3), "pods", "continue")
    return east


def test_lists_are_paged_and_ask_for_no_version_and_no_stream(east, follow):
    follow(east).in_step(east)
    for call in east.calls("pods", "list") + east.calls("nodes", "list"):
        assert int(call.query["limit"]) > 0
        assert "resourceVersion" not in call.query
    assert not any("sendInitialEvents" in call.query for call in east.calls())


def test_short_pages_are_read_until_there_is_no_token(paged, follow):
    follow(paged).requests(10)
    assert len(paged.calls("pods", "continue")) == 3


def test_an_empty_page_with_a_token_is_not_the_end(paged, follow):
    paged.inject(rewritten(lambda page: page["items"].clear()), "pods", "list")
    follow(paged).requests(7)


def test_an_expired_token_starts_the_list_again(paged, follow):
    paged.inject(refuse(410), "pods", "continue", times=1)
    follow(paged).requests(10)
    assert len(paged.calls("pods", "list")) == 2


def test_nothing_is_worked_out_from_part_of_the_first_list(paged, follow):
    released = threading.Event()
    rule = paged.inject(held_until(released), "pods", "continue")
    exporter = follow(paged)
    eventually(lambda: rule.hits)
    scrape = exporter.shows_cpu("cluster_usage", 2)
    assert not {name for name in scrape.names if name.endswith(("_requests", "_free", "_reclaimable"))}
    assert scrape.value("kubecap_cluster_up") == 0
    released.set()
    exporter.requests(10)


def test_a_relist_is_built_aside_and_swapped_in(paged, follow):
    exporter, released = follow(paged), threading.Event()
    exporter.requests(10)
    rule = paged.inject(held_until(released), "pods", "continue")
    paged.break_(refuse(410), "pods", "watch", times=1)
    eventually(lambda: rule.hits)
    paged.world.delete("pods", "pod-8", "shop")
    paged.world.node_usage["node-1"]["cpu"] = "7"
    refreshed = exporter.shows_cpu("cluster_usage", 7)
    assert refreshed.value("kubecap_cluster_requests", resource="cpu") == 10
    released.set()
    exporter.requests(9)


def test_pages_that_go_in_a_circle_are_refused(east, follow):
    east.inject(answer(200, {"items": [], "metadata": {"continue": "again"}}), "pods")
    assert follow(east).down("bad_response").value("kubecap_cluster_requests", resource="cpu") is None


def test_the_limit_follows_the_size_of_the_pods(simulate, follow):
    small = simulate(LargeWorld("small", Shape(nodes=2, pods=110, namespaces=1)))
    large = simulate(LargeWorld("large", Shape(nodes=2, pods=110, namespaces=1, padding=2**19)))
    exporter = follow(small, large)
    exporter.shows("kubecap_cluster_requests", 110, cluster="small", resource="pods")
    exporter.shows("kubecap_cluster_requests", 110, cluster="large", resource="pods")
    assert int(small.calls("pods", "continue")[0].query["limit"]) > 1000
    assert int(large.calls("pods", "continue")[0].query["limit"]) < 50


def test_a_list_with_a_page_that_turns_out_too_large_starts_again_with_short_pages(east, follow, monkeypatch):
    east.world.put(*(running_pod(f"light-{index}") for index in range(99)))
    for index in range(300):
        heavy = running_pod(f"weighty-{index}")
        heavy["metadata"]["annotations"] = {"notes": "x" * 8000}
        east.world.put(heavy)
    monkeypatch.setattr(limits, "RESPONSE", 2**20)
    exporter = follow(east)
    exporter.requests(400)
    assert (len(east.calls("pods", "list")), exporter.errors()) == (2, {})


def test_a_long_page_that_a_proxy_ends_between_two_pods_is_no_list(simulate, follow):
    async def end_early(request, handler):
        body = (await handler(request)).body
        return await stream(body[: body.rindex(b',{"metadata":')])(request, handler)

    cluster = simulate(LargeWorld("east", Shape(nodes=2, pods=100, namespaces=1)))
    cluster.inject(end_early, "pods", "list")
    assert follow(cluster).down("bad_response").samples("kubecap_namespace_requests") == []


def test_pages_are_read_when_a_proxy_has_put_their_token_last(simulate, follow):
    cluster = simulate(LargeWorld("east", Shape(nodes=4, pods=250, namespaces=1)))
    for verb in ("list", "continue"):
        cluster.inject(rewritten(lambda page: page.update(metadata=page.pop("metadata"))), "pods", verb)
    follow(cluster).shows("kubecap_cluster_requests", 250, resource="pods")


def test_the_path_of_a_server_url_is_kept(simulate, follow):
    behind_hub = simulate(small_world(), prefix="/k8s/clusters/c-1")
    follow(behind_hub).in_step(behind_hub).shows_cpu("node_usage", 2)


def test_first_lists_of_many_clusters_are_spread_out(simulate, follow):
    clusters = [simulate(small_world(f"member-{index}")) for index in range(4)]
    follow(*clusters)
    eventually(lambda: all(cluster.calls() for cluster in clusters))
    starts = sorted(cluster.calls()[0].at for cluster in clusters)
    assert all(later - earlier > 0.04 for earlier, later in itertools.pairwise(starts))
