import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.errors import InputError
from tests.support.autoscaling import KARPENTER, autoscaler_status, node_group, nodepool
from tests.support.manifests import node, pod
from tests.support.offline import NOW, OfflineCluster, changed, scrape_of

CPU = {"resource": "cpu"}
GI = 2**30
EKS, GKE, AKS = (
    "eks.amazonaws.com/nodegroup",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
)
UUID = "1ac9a3c4-0b5e-7f6d-8e9f-0123456789ab"
ZONE = "https://www.googleapis.com/compute/v1/projects/p/zones/z/instanceGroups"


def worker(name, cpu=8, **labels):
    """It reserves half a core, and a DaemonSet takes another half."""
    made = node(name, cpu=str(cpu), memory=f"{4 * cpu}Gi", labels=labels)
    made["status"]["allocatable"]["cpu"] = f"{cpu * 1000 - 500}m"
    return [made, pod(f"agent-{name}", node=name, requests={"cpu": "500m"}, owner=("DaemonSet", "agent"))]


def workers(pool, *cpus, label=KARPENTER, prefix=None):
    return [
        each for n, cpu in enumerate(cpus) for each in worker(f"{prefix or pool}-{n}", cpu, **{label: pool})
    ]


def seen(scrape, pool, resource="cpu"):
    [info] = scrape.samples("kubecap_pool_info", pool=pool)
    figures = (scrape.value(f"kubecap_pool_{m}", pool=pool, resource=resource) for m in ("ceiling", "growth"))
    return info.labels["autoscaled"] == "true", *figures


@pytest.mark.parametrize(
    ("spec", "cpus", "expected"),
    [
        ({"limits": {"cpu": 40}}, (8, 8), (True, 40, 21)),
        ({"limits": {"cpu": "23"}}, (8, 8), (True, 23, 0)),
        ({"limits": {"cpu": 10}}, (8, 8), (True, 10, 0)),
        ({"limits": {"cpu": 400, "memory": "96Gi"}}, (8, 8), (True, 400, 7)),
        ({"limits": {"nodes": "5"}}, (8, 8), (True, 40, 21)),
        ({"limits": {"cpu": 40}}, (32, 2), (True, 40, 3)),
        ({"limits": {"nvidia.com/gpu": 0}}, (8,), (True, None, None)),
        ({}, (8,), (True, None, None)),
        ({"replicas": 2, "limits": {"nodes": 9}}, (8, 8), (False, 16, 0)),
        ({"limits": {"cpu": 40}}, (), (True, 40, None)),
        ({"limits": {"cpu": 0}}, (), (True, 0, 0)),
    ],
    ids=[
        "room", "stalled below it", "over it", "nearest limit", "nodes", "only small nodes fit",
        "a limit that never binds", "unlimited", "static", "no nodes", "turned off",
    ],
)  # fmt: skip
def test_karpenter_adds_whole_nodes_under_every_limit(spec, cpus, expected):
    assert seen(scrape_of(nodepool("p", **spec), *workers("p", *cpus)), "p") == expected


def test_nodes_that_karpenter_is_starting_count_against_its_limit():
    scrape = scrape_of(nodepool("p", {"cpu": "32"}, limits={"cpu": 40}), *workers("p", 8, 8))
    assert seen(scrape, "p") == (True, 40, 7)
    assert seen(scrape, "p", "memory") == (True, None, 32 * GI)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.sampled_from([2, 4, 16, 48]), min_size=1, max_size=5), st.integers(0, 300))
def test_growth_never_passes_the_limit_and_is_0_only_if_no_node_fits(cpus, limit):
    _, _, growth = seen(scrape_of(nodepool("p", limits={"cpu": limit}), *workers("p", *cpus)), "p")
    assert growth <= max(0, limit - sum(cpus))
    assert (growth == 0) == (limit - sum(cpus) < min(cpus))


def test_the_cluster_can_grow_by_its_pools_sum_unless_one_is_unlimited():
    limited = [nodepool("p", limits={"cpu": 24}), *workers("p", 8), *workers("fixed", 8, label=EKS)]
    assert scrape_of(*limited).value("kubecap_cluster_growth", **CPU) == 14
    assert seen(scrape_of(*limited), "fixed") == (False, 8, 0)
    assert scrape_of(*limited, nodepool("q"), *workers("q", 8)).samples("kubecap_cluster_growth") == []


def test_what_may_not_be_read_is_unknown_and_not_fixed():
    objects = [nodepool("p", limits={"cpu": 24}), *workers("p", 8), *workers("other", 8, label=EKS)]
    scrape = scrape_of(*objects, down=["nodepools", "autoscaler_status"])
    assert (seen(scrape, "p"), seen(scrape, "other")) == ((True, None, None), (False, None, None))


def test_a_nodepool_that_makes_no_sense_costs_only_its_own_figures():
    odd = [nodepool("odd", limits={"cpu": "lots"}), *workers("odd", 8)]
    scrape = scrape_of(*odd, nodepool("p", limits={"cpu": 24}), *workers("p", 8))
    assert (seen(scrape, "odd"), seen(scrape, "p")) == ((True, None, None), (True, 24, 14))
    assert scrape.value("kubecap_cluster_unreadable_objects") == 1


def test_a_pool_that_is_only_part_of_a_nodepool_has_no_ceiling():
    nodes = [each for zone in "ab" for each in worker(zone, zone=zone, **{KARPENTER: "p"})]
    scrape = scrape_of(nodepool("p", limits={"cpu": 99}), *nodes, pool_labels=["zone"])
    assert seen(scrape, "a") == (True, None, None)


@pytest.mark.parametrize(
    ("group", "label", "prefix"),
    [
        (f"eks-web-{UUID}", EKS, "ip"),
        (f"{ZONE}/gke-shop-web-1a2b3c4d-grp", GKE, "gke-shop-web-1a2b3c4d"),
        ("aks-web-12345678-vmss", AKS, "aks-web-12345678-vmss"),
        ("MachineDeployment/default/md-0", "node.kubernetes.io/instance-type", "md-0-x7k2p"),
        ("web", "kops.k8s.io/instancegroup", "i"),
    ],
    ids=["EKS", "GKE", "AKS", "Cluster API", "by name"],
)
def test_node_groups_are_matched_as_each_platform_names_them(group, label, prefix):
    nodes = *workers("web", 8, 8, label=label, prefix=prefix), *workers("web-gpu", 8, label=label, prefix="x")
    scrape = scrape_of(autoscaler_status(node_group(group, 2, 5, status="Backoff"), at=NOW), *nodes)
    assert (seen(scrape, "web"), seen(scrape, "web-gpu")) == ((True, 40, 21), (False, 8, 0))
    labels = {"group": group, "pool": "web"}
    measures = ("min_nodes", "max_nodes", "target_nodes", "backoff")
    assert [scrape.value(f"kubecap_node_group_{m}", **labels) for m in measures] == [1, 5, 2, 1]


@pytest.mark.parametrize(
    ("pool", "in_names", "expected"),
    [("web", "web", (True, 56, 42)), ("a-very-long-name", "a-very-lo", (True, None, None))],
)
def test_an_empty_zone_of_gke_counts_unless_the_pools_name_is_cut_short(pool, in_names, expected):
    zones = [
        node_group(f"{ZONE}/gke-c-{in_names}-{h}-grp", n, most) for h, n, most in (("aa", 1, 3), ("bb", 0, 4))
    ]
    nodes = workers(pool, 8, label=GKE, prefix=f"gke-c-{in_names}-aa")
    assert seen(scrape_of(autoscaler_status(*zones, at=NOW), *nodes), pool) == expected


WEB = workers("web", 8, 8, label=EKS)
OURS = node_group(f"eks-web-{UUID}", 2, 5)


@pytest.mark.parametrize(
    ("status", "reason"),
    [
        (autoscaler_status(OURS, at=NOW - 400), "stale_autoscaler_status"),
        (
            autoscaler_status(
                at=NOW, text="Cluster-autoscaler status at 2024:\nCluster-wide:\n  Health: Healthy"
            ),
            "unsupported_autoscaler_status",
        ),
        (autoscaler_status(at=NOW, text="[" * 100_000), "unsupported_autoscaler_status"),
        (autoscaler_status(node_group("my-asg", 2, 5), at=NOW), "unmatched_node_groups"),
        (autoscaler_status({"name": "x", "health": {"maxSize": "many"}}, at=NOW), "unreadable_node_groups"),
    ],
    ids=["stale", "prose", "nested", "unmatched", "senseless"],
)
def test_what_cannot_be_counted_is_absent_and_says_why(status, reason):
    scrape = scrape_of(status, *WEB)
    assert seen(scrape, "web") == (False, None, None)
    assert scrape.samples("kubecap_cluster_growth") == []
    assert scrape.by("kubecap_cluster_uncounted", "reason") == {reason: 1}


def test_the_config_says_what_the_cluster_does_not_for_the_clusters_that_it_names():
    objects = autoscaler_status(node_group("asg-a", 1, 2), node_group("asg-b", 1, 4), at=NOW), *WEB
    mapped = {"name": "web", "node_groups": ["asg-*"]}
    rules = [{"name": "w*", "clusters": ["prod-*"], "max_nodes": 3, "meant_full": "true"}, mapped]
    prod, other = (OfflineCluster(name, pools=rules).scrape(*objects) for name in ("prod-1", "dev"))
    assert (seen(prod, "web"), seen(other, "web")) == ((True, 24, 7), (True, 48, 28))
    assert (prod.by("kubecap_pool_info", "meant_full"), other.by("kubecap_pool_info", "meant_full")) == (
        {"true": 1},
        {"": 1},
    )


def test_a_pool_that_is_listed_as_autoscaled_has_no_ceiling_unless_one_is_found():
    assert seen(scrape_of(*WEB, autoscaled_pools=["web"]), "web") == (True, None, None)
    assert seen(scrape_of(autoscaler_status(OURS, at=NOW), *WEB, autoscaled_pools=["web"]), "web") == (
        True,
        40,
        21,
    )


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"min_nodes": 3, "max_nodes": 2}, "above max_nodes"),
        ({"name": "a*", "node_groups": ["g"]}, "no glob"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(rule, cause):
    with pytest.raises(InputError, match=cause):
        OfflineCluster(pools=[{"name": "a"} | rule])


def test_a_users_label_of_the_same_name_as_ours_is_renamed_on_those_series_only():
    scrape = OfflineCluster(labels={"group": 'a,group="b'}).scrape(autoscaler_status(OURS, at=NOW), *WEB)
    [series] = scrape.samples("kubecap_node_group_max_nodes")
    assert (series.labels["group"], series.labels["exported_group"]) == (OURS["name"], 'a,group="b')
    assert scrape.by("kubecap_cluster_up", "group") == {'a,group="b': 1}


def test_a_node_that_is_still_starting_is_no_model_for_the_next():
    gpus = changed(node("a", extra={"nvidia.com/gpu": "4"}), "metadata", labels={KARPENTER: "p"})
    starting = node("b", labels={KARPENTER: "p"}, ready=False)
    scrape = scrape_of(nodepool("p", limits={"nodes": 4}), gpus, starting)
    assert seen(scrape, "p", "nvidia.com/gpu") == (True, 16, 8)


@pytest.mark.parametrize(("limits", "growth"), [({"cpu": 20}, {"cpu": 12, "nvidia.com/gpu": 0}), ({}, {})])
def test_a_spent_limit_on_gpus_does_not_stop_nodes_that_have_none(limits, growth):
    labels = {KARPENTER: "mixed"}
    nodes = node("a", extra={"nvidia.com/gpu": "4"}, labels=labels), node("b", labels=labels)
    scrape = scrape_of(*nodes, nodepool("mixed", limits=limits | {"nvidia.com/gpu": 4}))
    found = scrape.by("kubecap_pool_growth", "resource")
    assert {each: found[each] for each in found.keys() - {"memory", "pods"}} == growth


@pytest.mark.parametrize(("name", "growth"), [("gpu", None), ("gpu-*", 0), ("none", 12)])
def test_a_pool_that_only_the_config_names_makes_the_clusters_growth_unknown(name, growth):
    scrape = scrape_of(node("a"), pools=[{"name": name, "max_nodes": 4}])
    assert scrape.value("kubecap_cluster_growth", resource="cpu") == growth


def test_the_first_rule_that_says_whether_a_pool_is_meant_full_wins():
    rules = [{"name": "web", "meant_full": "false"}, {"name": "*", "meant_full": "true"}]
    assert scrape_of(*WEB, pools=rules).by("kubecap_pool_info", "meant_full") == {"": 1}
