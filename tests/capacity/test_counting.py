"""Requests, limits and room. Each expected value is worked out by hand from the rules."""

import random

import pytest

from tests.support.manifests import container, node, pod
from tests.support.offline import NOW, OfflineCluster, changed, scrape_of, stamp

MI = 2**20
GPU = "nvidia.com/gpu"


def cpu(amount):
    return {"cpu": amount}


def on_node(scrape, measure, resource="cpu", name="n"):
    return scrape.value(f"kubecap_node_{measure}", node=name, resource=resource)


def in_cluster(scrape, measure, resource="cpu"):
    return scrape.value(f"kubecap_cluster_{measure}", resource=resource)


def test_finished_pods_do_not_count():
    phases = {"Running": "1", "Succeeded": "2", "Failed": "4"}
    pods = [changed(pod(p, node="n", requests=cpu(a)), "status", phase=p) for p, a in phases.items()]
    scrape = scrape_of(node("n"), *pods)
    assert (on_node(scrape, "requests"), on_node(scrape, "requests", "pods")) == (1, 1)


def test_a_bound_pod_counts_while_it_is_pending_or_terminating():
    pulling = pod("a", node="n", requests={GPU: "16"}, limits={GPU: "16"}) | {"status": {"phase": "Pending"}}
    leaving = changed(pod("b", node="n", requests=cpu("1")), "metadata", deletionTimestamp=stamp(NOW))
    scrape = scrape_of(node("n", extra={GPU: "16"}), pulling, leaving)
    assert (on_node(scrape, "requests", GPU), on_node(scrape, "free", GPU)) == (16, 0)
    assert on_node(scrape, "requests") == 1


def test_a_nominated_node_is_no_binding():
    scrape = scrape_of(node("n"), changed(pod("a", requests=cpu("1")), "status", nominatedNodeName="n"))
    assert (on_node(scrape, "requests"), in_cluster(scrape, "pending")) == (0, 1)


def test_unbound_pods_are_pending_and_take_no_room():
    waiting = [pod(f"w{i}", requests=cpu("1")) for i in range(100)]
    scrape = scrape_of(node("n"), pod("a", node="n", requests=cpu("1")), *waiting)
    assert [in_cluster(scrape, measure) for measure in ("requests", "free", "pending")] == [1, 3, 100]
    assert scrape.value("kubecap_workload_pending", resource="pods") == 100


def test_gated_and_terminating_pods_are_not_pending():
    gated = pod("a", requests=cpu("1"), schedulingGates=[{"name": "quota"}])
    leaving = changed(pod("b", requests=cpu("1")), "metadata", deletionTimestamp=stamp(NOW))
    scrape = scrape_of(gated, leaving)
    assert in_cluster(scrape, "pending") == 0
    assert "kubecap_namespace_pending" not in scrape.names


def test_unschedulable_needs_over_five_minutes():
    def refused(name, amount, ago, reason="Unschedulable"):
        condition = {"type": "PodScheduled", "reason": reason, "lastTransitionTime": stamp(NOW - ago)}
        return changed(pod(name, requests=cpu(amount)), "status", conditions=[condition])

    scrape = scrape_of(
        refused("a", "1", 301), refused("b", "2", 300), refused("c", "4", 999, "SchedulerError")
    )
    assert (in_cluster(scrape, "unschedulable"), in_cluster(scrape, "pending")) == (1, 7)
    assert scrape.value("kubecap_namespace_unschedulable", resource="cpu") == 1


SIDECAR = container("sidecar", requests=cpu("200m"), restartPolicy="Always")
PLAIN = container("plain", requests=cpu("500m"))


@pytest.mark.parametrize(
    ("init", "expected"),
    [([container("init", requests=cpu("150m"))], 0.15), ([SIDECAR, PLAIN], 0.7), ([PLAIN, SIDECAR], 0.5)],
)
def test_an_init_container_counts_with_the_sidecars_before_it(init, expected):
    scrape = scrape_of(node("n"), pod("a", node="n", requests=cpu("100m"), initContainers=init))
    assert on_node(scrape, "requests") == expected


def test_an_init_limit_is_no_ceiling_for_the_app():
    scrape = scrape_of(node("n"), pod("a", node="n", initContainers=[container("i", limits=cpu("500m"))]))
    assert (on_node(scrape, "limits"), in_cluster(scrape, "unlimited_pods")) == (0.5, 1)


def test_a_pod_level_limit_is_a_ceiling():
    scrape = scrape_of(node("n"), pod("a", node="n", resources={"limits": cpu("2")}))
    assert scrape.by("kubecap_cluster_unlimited_pods", "resource") == {"cpu": 0, "memory": 1}
    assert scrape.by("kubecap_namespace_unlimited_pods", "resource") == {"memory": 1}


def test_overhead_is_added_to_a_limit_only_if_there_is_one():
    overhead = {"cpu": "250m", "memory": "120Mi"}
    scrape = scrape_of(
        pod("a", node="n", requests=cpu("100m"), limits={"memory": "100Mi"}, overhead=overhead)
    )
    assert scrape.value("kubecap_namespace_requests", resource="cpu") == 0.35
    assert scrape.by("kubecap_namespace_limits", "resource") == {"memory": 220 * MI}


def test_pod_level_resources_replace_only_the_names_that_they_set():
    asked = pod("a", node="n", requests={"cpu": "100m", "memory": "64Mi"}, resources={"requests": cpu("1")})
    requests = scrape_of(asked).by("kubecap_namespace_requests", "resource")
    assert requests == {"cpu": 1, "memory": 64 * MI, "pods": 1}


def test_amounts_are_rounded_once_for_each_pod():
    halves = [container(name, requests={"cpu": "500u", "memory": "500m"}) for name in "ab"]
    pods = [pod("a", node="n", containers=halves), pod("b", node="n", containers=halves[:1])]
    requests = scrape_of(*pods).by("kubecap_namespace_requests", "resource")
    assert (requests["cpu"], requests["memory"]) == (0.002, 2)


INFEASIBLE = [{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]


@pytest.mark.parametrize(
    ("spec", "allocated", "conditions", "expected"),
    [("200m", "200m", [], 1), ("100", "1", INFEASIBLE, 1), ("3", "1", [], 3), ("200m", "2", [], 2)],
)
@pytest.mark.parametrize("level", ["container", "pod"])
def test_a_resize_counts_at_its_largest_unless_infeasible(level, spec, allocated, conditions, expected):
    actual = {"resources": {"requests": cpu("1")}, "allocatedResources": cpu(allocated)}
    if level == "pod":
        resizing = changed(pod("a", node="n", resources={"requests": cpu(spec)}), "status", **actual)
    else:
        statuses = [{"name": "app", **actual}]
        resizing = changed(pod("a", node="n", requests=cpu(spec)), "status", containerStatuses=statuses)
    scrape = scrape_of(node("n"), changed(resizing, "status", conditions=conditions))
    assert on_node(scrape, "requests") == expected


def test_each_pod_takes_a_slot_and_slots_have_no_limits():
    scrape = scrape_of(node("n"), *(pod(name, node="n") for name in "abc"))
    assert (on_node(scrape, "free", "pods"), on_node(scrape, "limits", "pods")) == (107, None)


def test_a_node_out_of_slots_has_nothing_schedulable():
    scrape = scrape_of(node("n", pods="1"), pod("a", node="n", requests=cpu("1")))
    assert (on_node(scrape, "schedulable"), on_node(scrape, "free")) == (0, 3)


@pytest.mark.parametrize(("limit", "free"), [("6", 0), ("2500m", 1.5)])
def test_limits_lower_free_but_not_schedulable(limit, free):
    scrape = scrape_of(node("n"), pod("a", node="n", requests=cpu("1"), limits=cpu(limit)))
    assert (on_node(scrape, "free"), on_node(scrape, "schedulable")) == (free, 3)


@pytest.mark.parametrize(
    ("state", "closed"),
    [
        ("cordoned", node("x", unschedulable=True)),
        ("not_ready", node("x", ready=False, unschedulable=True)),
        ("draining", node("x", unschedulable=True, taints=[{"key": "karpenter.sh/disrupted"}])),
        ("draining", changed(node("x"), "metadata", deletionTimestamp=stamp(NOW))),
    ],
)
def test_a_node_that_is_not_ready_has_allocatable_but_no_room(state, closed):
    scrape = scrape_of(node("n"), closed)
    assert [in_cluster(scrape, measure) for measure in ("allocatable", "schedulable", "free")] == [8, 4, 4]
    assert scrape.by("kubecap_node_info", "node", "state") == {("n", "ready"): 1, ("x", state): 1}


def test_only_taints_that_repel_lower_schedulable_untainted():
    nodes = [
        node(effect, taints=[{"key": "k", "effect": effect}]) for effect in ("NoSchedule", "PreferNoSchedule")
    ]
    scrape = scrape_of(*nodes)
    assert (in_cluster(scrape, "schedulable"), in_cluster(scrape, "schedulable_untainted")) == (8, 4)


def test_room_that_is_scattered_fits_no_large_pod():
    shapes = [{"name": "large", "requests": cpu("2")}, {"name": "small", "requests": cpu("400m")}]
    scrape = scrape_of(*(node(f"n{i}", cpu="1") for i in range(10)), shapes=shapes)
    assert in_cluster(scrape, "schedulable") == 10
    assert scrape.by("kubecap_cluster_fits", "shape") == {"large": 0, "small": 20}


def test_daemon_requests_are_those_of_daemon_sets_and_static_pods():
    static = changed(
        pod("b", node="n", requests=cpu("200m")), "metadata", annotations={"kubernetes.io/config.mirror": ""}
    )
    daemon = pod("a", node="n", requests=cpu("100m"), owner=("DaemonSet", "d"))
    assert (
        on_node(
            scrape_of(node("n"), daemon, static, pod("c", node="n", requests=cpu("1"))), "daemon_requests"
        )
        == 0.3
    )


def test_pods_on_unknown_and_excluded_nodes_count_in_their_namespace_only():
    virtual = node("v", cpu="10000", labels={"type": "virtual-kubelet"})
    scrape = scrape_of(
        node("n"), virtual, *(pod(name, node=name, requests=cpu("1")) for name in ("n", "v", "gone"))
    )
    assert (in_cluster(scrape, "allocatable"), in_cluster(scrape, "requests")) == (4, 1)
    assert scrape.value("kubecap_namespace_requests", resource="cpu") == 3
    assert scrape.value("kubecap_cluster_orphaned_pods") == 1


def test_a_resource_shows_where_it_is_present_or_requested():
    nodes = [node("n", extra={GPU: "0"}), node("lost", extra={GPU: "0"})]
    scrape = scrape_of(*nodes, pod("a", node="lost", requests={GPU: "1"}))
    assert scrape.by("kubecap_node_allocatable", "node", resource=GPU) == {"lost": 0}


def test_pods_with_device_claims_are_counted():
    claiming = pod("a", node="n", resourceClaims=[{"name": "gpu"}])
    assert scrape_of(claiming, pod("b", node="n")).value("kubecap_cluster_dra_pods") == 1


def test_an_unreadable_pod_costs_itself_and_the_headroom_of_its_node():
    pods = [pod("a", node="n", requests=cpu("1K")), pod("b", node="n", requests=cpu("1"))]
    scrape = scrape_of(node("n"), node("m"), *pods)
    assert scrape.value("kubecap_cluster_unreadable_objects") == 1
    assert [on_node(scrape, measure) for measure in ("requests", "free", "schedulable")] == [1, None, None]
    assert scrape.value("kubecap_node_schedulable", node="m", resource="cpu") == 4


@pytest.mark.parametrize(("readable", "room"), [(9, 36), (8, None)])
def test_a_sum_of_headroom_needs_nine_tenths_of_each_resource(readable, room):
    odd = [node("odd", extra={"nvidia.com/gpu": "8"}), pod("a", node="odd", requests=cpu("1K"))]
    plain = [node(f"n{i}", extra={"nvidia.com/gpu": "1"}) for i in range(readable)]
    shapes = [{"name": "web", "requests": cpu("1")}, {"name": "job", "requests": {"nvidia.com/gpu": 1}}]
    scrape = scrape_of(*odd, *plain, shapes=shapes)
    for level in ("pool", "cluster"):
        for measure in ("free", "schedulable", "schedulable_untainted"):
            assert scrape.value(f"kubecap_{level}_{measure}", resource="cpu") == room
            assert scrape.value(f"kubecap_{level}_{measure}", resource="nvidia.com/gpu") is None
        assert scrape.by(f"kubecap_{level}_fits", "shape") == ({"web": room} if room else {})


@pytest.mark.parametrize("seed", range(5))
def test_every_level_adds_up_to_the_pods(seed):
    rng = random.Random(seed)
    nodes = [node(f"n{i}", labels={"karpenter.sh/nodepool": rng.choice("abc")}) for i in range(8)]
    sizes = [rng.randrange(2**30) for _ in range(60)]
    pods = [
        pod(f"p{i}", namespace=rng.choice("xyz"), node=f"n{rng.randrange(8)}", requests={"memory": str(size)})
        for i, size in enumerate(sizes)
    ]
    scrape = scrape_of(*nodes, *pods, detail="container")
    for level in ("cluster", "pool", "node", "namespace", "workload", "pod", "container"):
        assert sum(s.value for s in scrape.samples(f"kubecap_{level}_requests", resource="memory")) == sum(
            sizes
        )


@pytest.mark.parametrize("seed", range(3))
def test_what_is_kept_from_the_last_refresh_never_shows(seed):
    rng, cluster, objects = random.Random(seed), OfflineCluster(), {}
    for _ in range(60):
        name, on = rng.choice("abcdef"), rng.choice("nm")
        objects[name] = pod(name, node=rng.choice([on, None]), requests=cpu(rng.choice(["1", "2", "1K"])))
        objects[on] = node(on, cpu=rng.choice("4448"), unschedulable=rng.random() < 0.2)
        down = ["pods"] if rng.random() < 0.1 else []
        kept, fresh = (each.report(*objects.values(), down=down) for each in (cluster, OfflineCluster()))
        assert [h.totals for h in kept.assessment.nodes] == [h.totals for h in fresh.assessment.nodes]
