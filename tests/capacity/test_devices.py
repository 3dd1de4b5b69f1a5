import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.kube.kinds.device_classes import DeviceFilter, device_filter
from tests.support.autoscaling import (
    DRIVER,
    claim,
    claiming,
    device,
    device_class,
    resource_slice,
    taint_rule,
)
from tests.support.manifests import node, pod
from tests.support.offline import NOW, changed, scrape_of, stamp

GPU = f"dra:{DRIVER}/gpu"
FOUR = resource_slice("a", *(device(f"d{n}") for n in range(4)))
MEASURES = ("capacity", "allocatable", "requests", "schedulable", "free")


def figures(scrape, level="node", resource=GPU):
    return [scrape.value(f"kubecap_{level}_{measure}", resource=resource) for measure in MEASURES]


def test_devices_count_at_every_level_and_a_shared_one_once():
    sharing = [pod(name, node="a", owner=("StatefulSet", name), **claiming("both")) for name in "xy"]
    made = changed(
        pod("z", node="a", resourceClaims=[{"name": "c"}]),
        "status",
        resourceClaimStatuses=[{"resourceClaimName": "z-c"}],
    )
    claims = claim("both", "a/d0", "a/d1"), claim("z-c", "a/d2"), claim("monitor", "a/d3", admin=True)
    scrape = scrape_of(node("a"), FOUR, *claims, *sharing, made)
    assert figures(scrape) == figures(scrape, "pool") == figures(scrape, "cluster") == [4, 4, 3, 1, 1]
    assert scrape.by("kubecap_workload_requests", "workload", resource=GPU) == {"x": 2, "_other": 1}
    assert scrape.value("kubecap_namespace_requests", resource=GPU) == 3


def test_only_the_newest_generation_counts_and_an_allocation_outlives_its_device():
    newer = resource_slice("a", device("d0", None), device("d9", None), generation=2)
    scrape = scrape_of(node("a"), FOUR, newer, claim("c", "a/d3"), pod("p", node="a", **claiming("c")))
    assert figures(scrape, resource=f"dra:{DRIVER}") == [2, 2, 1, 2, 2]
    assert figures(scrape) == [None] * 5


@pytest.mark.parametrize(
    ("odd", "reason"),
    [
        (resource_slice("b", device("d0"), slices=2), "incomplete_device_pools"),
        (resource_slice("b", device("d0"), device("d0")), "incomplete_device_pools"),
        (resource_slice("b", device("d0", consumesCounters=[{"counterSet": "s"}])), "overlapping_devices"),
        (resource_slice("b", device("d0", allowMultipleAllocations=True)), "overlapping_devices"),
    ],
)
def test_devices_that_cannot_be_counted_have_no_total_nor_has_their_pool(odd, reason):
    scrape = scrape_of(node("a"), node("b"), FOUR, odd, claim("c", "b/d0"))
    assert scrape.by("kubecap_node_capacity", "node", resource=GPU) == {"a": 4}
    assert figures(scrape, "pool") == figures(scrape, "cluster") == [None, None, 1, None, None]
    assert scrape.by("kubecap_cluster_uncounted", "reason") == {reason: 1}
    for family in ("pool_ceiling", "pool_growth", "cluster_growth"):
        assert scrape.by(f"kubecap_{family}", "resource").keys() == {"cpu", "memory", "pods"}


def test_devices_of_no_one_node_count_in_the_cluster_only_and_those_of_a_lost_node_nowhere():
    network = resource_slice("net", device("d0"), device("d1"), allNodes=True)
    scrape = scrape_of(node("b"), FOUR, network, claim("c", "net/d0"), pod("p", node="b", **claiming("c")))
    assert (figures(scrape, "cluster"), figures(scrape, "pool")) == ([2, 2, 1, 1, 1], [None] * 5)


@pytest.mark.parametrize(
    ("objects", "room"),
    [
        ([node("a", unschedulable=True), FOUR], 0),
        ([node("a"), resource_slice("a", device("d0"), device("d1", taints=[{"effect": "NoSchedule"}]))], 1),
        ([node("a"), FOUR, taint_rule("r", device="d0"), taint_rule("all", effect="None")], 3),
        ([node("a"), FOUR, taint_rule("r", deviceClassName="gpu")], None),
        ([node("a"), FOUR, changed(taint_rule("r"), "spec", taint=5)], None),
    ],
    ids=["cordoned", "tainted", "by a rule", "by a rule that we cannot follow", "by an unreadable rule"],
)
def test_a_device_that_no_pod_can_get_is_no_room(objects, room):
    assert scrape_of(*objects).value("kubecap_node_schedulable", resource=GPU) == room


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("resourceclaims", [4, 4, None, None, None]),
        ("devicetaintrules", [4, 4, 1, None, None]),
        ("resourceslices", [None] * 5),
    ],
)
def test_an_unread_source_takes_what_needs_it(source, expected):
    scrape = scrape_of(node("a"), FOUR, claim("c", "a/d0"), down=[source])
    assert figures(scrape) == figures(scrape, "cluster") == expected
    assert scrape.value("kubecap_cluster_schedulable", resource="cpu") == 4


def test_a_pod_that_waits_for_devices_has_them_in_pending():
    scrape = scrape_of(node("a"), FOUR, device_class(), claim("c", count=6), pod("p", **claiming("c")))
    assert scrape.value("kubecap_namespace_pending", resource=GPU) == 6


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.sets(st.integers(0, 3), min_size=1), max_size=4))
def test_requests_and_room_add_up_to_the_devices_however_claims_overlap(sets):
    claims = [claim(f"c{n}", *(f"a/d{each}" for each in chosen)) for n, chosen in enumerate(sets)]
    pods = [pod(f"p{n}", node="a", **claiming(f"c{n}")) for n in range(len(sets))]
    scrape, taken = scrape_of(node("a"), FOUR, *claims, *pods), len(set().union(*sets))
    assert figures(scrape) == [4, 4, taken, 4 - taken, 4 - taken]
    assert (scrape.value("kubecap_namespace_requests", resource=GPU) or 0) == taken


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("device.driver == 'a' && device.attributes['a'].type == 'mig'", DeviceFilter("a", "mig")),
        ('device.driver=="a"', DeviceFilter("a")),
        ("device.driver == 'a' || device.driver == 'b'", None),
        ("device.driver == 'a' && device.capacity['a'].memory.compareTo(quantity('1Gi')) > 0", None),
        ("device.driver != 'a'", None),
    ],
)
def test_only_plain_selectors_are_followed(expression, expected):
    assert device_filter([expression]) == expected


def test_time_slices_can_be_told_from_whole_gpus():
    sliced = node("a", extra={"nvidia.com/gpu": "8"}, labels={"nvidia.com/gpu.replicas": "4"})
    scrape = scrape_of(sliced, node("b", extra={"nvidia.com/gpu": "8"}), node("c"))
    assert scrape.by("kubecap_node_physical_gpus", "node") == {"a": 2, "b": 8}
    assert scrape.value("kubecap_cluster_physical_gpus") == 10


def test_a_claim_that_was_not_read_makes_allocations_unknown_unless_its_pod_is_new():
    def requests(age):
        holder = changed(pod("p", node="a", **claiming("c")), "metadata", creationTimestamp=stamp(NOW - age))
        return scrape_of(node("a"), FOUR, holder).value("kubecap_node_requests", resource=GPU)

    assert (requests(30), requests(3600)) == (0, None)
