"""Watches resume where they can, and give way to a new list where they cannot be trusted."""

import itertools
import json
import threading

import pytest

from exporter.demo import objects
from exporter.demo.world import World
from tests.faults.follower import small_world
from tests.support.simulator import error_event, event, hang, held_until, refuse, running_pod, stream
from tests.support.waiting import eventually


def versioned(pod, version):
    pod["metadata"] |= {"resourceVersion": str(version), "uid": f"uid-{version}"}
    return pod


def lists(cluster):
    return len(cluster.calls("pods", "list"))


def test_watches_start_at_the_lists_version_with_bookmarks_and_a_jittered_timeout(simulate, follow):
    clusters = [simulate(small_world(f"member-{index}")) for index in range(5)]
    follow(*clusters)
    eventually(lambda: all(each.watching("pods") and each.watching("nodes") for each in clusters))
    queries = [call.query for cluster in clusters for call in cluster.calls(verb="watch")]
    assert {(query["resourceVersion"], query["allowWatchBookmarks"]) for query in queries} == {("3", "true")}
    timeouts = {int(query["timeoutSeconds"]) for query in queries}
    assert len(timeouts) > 1
    assert timeouts <= set(range(45, 61))


def test_a_cut_watch_resumes_with_no_list_and_no_error(east, follow):
    exporter = follow(east).in_step(east)
    east.cut("pods", "watch")
    eventually(lambda: len(east.calls("pods", "watch")), equals=2)
    east.world.put(running_pod("third", "4"))
    exporter.requests(7)
    assert (lists(east), exporter.errors()) == (1, {})


def test_a_bookmark_is_a_success_and_the_next_watch_starts_from_it(east, follow):
    exporter = follow(east)

    def last_success():
        return exporter.up().value("kubecap_source_last_success_timestamp_seconds", source="pods")

    listed_at = last_success()
    east.world.put(objects.namespace("not-a-pod"))
    eventually(lambda: "4" in {call.query["resourceVersion"] for call in east.calls("pods", "watch")})
    eventually(lambda: last_success() > listed_at)
    assert lists(east) == 1


@pytest.mark.parametrize("expiry", [refuse(410), error_event(410)], ids=["status", "event"])
def test_an_expired_version_brings_a_new_list_and_no_alarm(east, follow, expiry):
    exporter = follow(east).in_step(east)
    east.break_(expiry, "pods", "watch", times=1)
    eventually(lambda: lists(east), equals=2)
    east.world.delete("pods", "first", "shop")
    exporter.requests(2)
    assert exporter.errors() == {}


@pytest.mark.parametrize("code", [500, 504])
def test_an_error_event_of_the_server_takes_the_source_down_until_it_stops(east, follow, code):
    exporter = follow(east).in_step(east)
    east.break_(error_event(code), "pods", "watch")
    exporter.down("server_error", times=3)
    east.heal()
    exporter.up()


def rebuilt():
    """Other pods, and a version below that of a cluster that is `in_step`."""
    world = World("east")
    world.put(objects.node("node-1", {"cpu": "64"}), running_pod("newcomer", "17"))
    return world


def test_a_refused_connection_brings_a_new_list(east, follow):
    exporter = follow(east).in_step(east)
    east.stop()
    exporter.down("unreachable")
    east.world = rebuilt()
    for _ in range(10):  # past the old version, so that nothing else gives the new cluster away
        east.world.put(objects.namespace("busy"))
    east.start()
    exporter.requests(17)


def test_a_cluster_rebuilt_between_two_requests_is_not_mixed_with_the_old_one(east, follow):
    exporter = follow(east).in_step(east)
    east.world = rebuilt()
    east.cut(verb="watch")
    exporter.requests(17)


@pytest.mark.parametrize("fault", [stream(then="silence"), hang], ids=["after headers", "before headers"])
def test_a_watch_that_never_ends_is_noticed_by_our_own_deadline(east, follow, fault):
    east.inject(fault, "pods", "watch")
    exporter = follow(east)
    eventually(lambda: exporter.errors().get("timeout"))
    east.heal()
    east.world.put(running_pod("second", "2"))
    exporter.requests(3)
    exporter.up()


def test_a_watch_that_ends_empty_at_once_is_an_error_and_retries_back_off(east, follow):
    east.inject(stream(), "pods", "watch")
    exporter = follow(east)
    exporter.down("bad_response", times=6)
    times = [call.at for call in east.calls("pods", "watch")][:6]
    for failures, (earlier, later) in enumerate(itertools.pairwise(times)):
        assert later - earlier > 0.39 * 2**failures


def test_a_throttled_watch_waits_as_asked_and_does_not_list_again(east, follow):
    exporter = follow(east).in_step(east)
    east.break_(refuse(429, **{"Retry-After": "1"}), "pods", "watch", times=1)
    east.world.put(running_pod("third", "4"))
    eventually(lambda: len(east.calls("pods", "watch")), equals=3)
    exporter.requests(7)
    _, refused, retried = east.calls("pods", "watch")
    assert retried.at - refused.at > 0.95
    assert (lists(east), exporter.errors()) == (1, {"throttled": 1})


def test_a_finished_pod_stops_counting_though_it_arrives_with_its_old_phase(east, follow):
    exporter = follow(east).in_step(east)
    east.world.put(running_pod("second", "2") | {"status": {"phase": "Succeeded"}})
    exporter.requests(1)
    assert east.calls("pods", "watch")[0].query["fieldSelector"].count("status.phase!=") == 2


def test_a_new_pod_under_an_old_name_does_not_inherit_its_peak(east, follow):
    exporter = follow(east)
    exporter.shows_cpu("workload_peak", 0.5)
    released = threading.Event()
    held = east.inject(held_until(released), "pod_usage")
    eventually(lambda: held.hits)
    east.world.delete("pods", "first", "shop")
    east.world.put(running_pod("first", "2", age=0))
    # The new pod has met the last sample of the old one.
    assert exporter.requests(2).value("kubecap_namespace_usage", resource="cpu") is None
    east.world.pod_usage["shop", "first"] = [{"name": "app", "usage": objects.usage(0.2, 2**20)}]
    released.set()
    exporter.shows_cpu("namespace_idle", pytest.approx(2 - 0.2 * 1.15))


def test_deletions_and_bookmarks_need_only_metadata(east, follow):
    gone = {"metadata": {"name": "first", "namespace": "shop", "resourceVersion": "4"}, "spec": "senseless"}
    bookmark = {"metadata": {"resourceVersion": "5"}, "spec": {"containers": None}}
    added = versioned(running_pod("second", "2"), 6)
    lines = event("DELETED", gone), event("BOOKMARK", bookmark), event("ADDED", added)
    east.inject(stream(*lines, then="silence"), "pods", "watch")
    exporter = follow(east)
    exporter.requests(2)
    assert exporter.errors() == {}


def test_an_event_as_large_as_etcd_allows_is_read(east, follow):
    exporter = follow(east).in_step(east)
    large = running_pod("large", "4")
    large["metadata"]["annotations"] = {"notes": "x" * (3 * 2**19)}
    east.world.put(large)
    exporter.requests(7)
    assert lists(east) == 1


def test_events_are_read_however_they_are_split(east, follow):
    pods = [versioned(running_pod(f"café-{version}"), version) for version in (4, 5, 6)]
    data = "".join(json.dumps({"type": "ADDED", "object": pod}, ensure_ascii=False) + "\r\n" for pod in pods)
    east.inject(stream(*(bytes([byte]) for byte in data.encode()), then="silence"), "pods", "watch")
    follow(east).requests(4)


def test_half_an_event_is_asked_for_again(east, follow):
    exporter = follow(east).in_step(east)
    half = event("ADDED", versioned(running_pod("phantom", "32"), 99))[:-40]
    rule = east.break_(stream(half, then="cut"), "pods", "watch", times=1)
    eventually(lambda: rule.hits)
    east.world.put(running_pod("third", "4"))
    exporter.requests(7)


def test_a_busy_watch_loses_no_event(east, follow, clock):
    exporter = follow(east).in_step(east)
    for number in range(300):
        east.world.put(running_pod(f"busy-{number}", "1"))
        clock.sleep(0.02)
    assert (exporter.requests(303).value("kubecap_cluster_up"), exporter.errors()) == (1, {})
