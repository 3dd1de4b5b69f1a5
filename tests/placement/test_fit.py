"""When `fit` knows, and when it says that it does not."""

import random

import pytest

from tests.placement import objects as o
from tests.placement.asking import fit
from tests.placement.objects import GPU, ZONE, node, running, workload
from tests.support.manifests import container, pod, quota

TWO = [node("a", "z1"), node("b", "z2")]
GPU_TAINT = {"key": GPU, "value": "present", "effect": "NoSchedule"}
TRAINER = workload("train", containers=[container(limits={GPU: "1"})])


def said(launch):
    return launch.verdict, " ".join(launch.reasons)


def test_room_that_is_scattered_fits_nothing():
    nodes = [node(f"n{number}", cpu="1") for number in range(10)]
    assert said(fit(workload("web", cpu="2"), nodes)) == (
        "does not fit",
        "Deployment/web would find no node: too little cpu (10 nodes)",
    )


def test_workloads_are_placed_together():
    assert fit([workload("web", 4), workload("api", 4)], TWO).verdict == "fits"
    assert fit([workload("web", 4), workload("api", 5)], TWO).verdict == "does not fit"


def test_what_only_a_tight_packing_would_place_cannot_be_told():
    verdict, why = said(fit([workload("small", 4), workload("large", cpu="4")], TWO))
    assert verdict == "cannot tell"
    assert "at worst Deployment/large would find no node" in why


def test_the_first_pod_of_an_affinity_may_pick_the_smaller_zone():
    nodes = [node("a", "z1"), node("b", "z2"), node("c", "z2")]
    clique = {"affinity": o.together(o.term("web", ZONE))}
    verdicts = [fit(workload("web", count, **clique), nodes).verdict for count in (4, 5, 9)]
    assert verdicts == ["fits", "cannot tell", "does not fit"]


def test_a_pod_waits_for_the_one_that_its_affinity_names():
    web = workload("web", affinity=o.together(o.term("cache")))
    assert fit([web, workload("cache")], TWO).verdict == "fits"
    assert "pod affinity (2 nodes)" in said(fit(web, TWO))[1]


def test_a_roomy_cluster_needs_no_trial():
    nodes = [node(f"n{number}", f"z{number % 3}", cpu="32") for number in range(9)]
    chart = [
        workload("web", 6, topologySpreadConstraints=[o.spread("web")]),
        workload("db", 3, affinity=o.apart(o.term("db"))),
    ]
    launch = fit(chart, nodes)
    assert (launch.verdict, launch.trials) == ("fits", 0)


@pytest.mark.parametrize("seed", range(5))
def test_room_is_exact_among_more_sizes_than_there_are_steps(seed):
    rng = random.Random(seed)
    sizes, room = rng.sample(range(100, 1000), 200), [rng.randrange(100, 3000) for _ in range(20)]
    others = [running(f"w{size}", "full", cpu=f"{size}m") for size in sizes]
    nodes = [node("full", pods="200"), *(node(f"n{n}", cpu=f"{free}m") for n, free in enumerate(room))]
    size = rng.randrange(300, 900)
    count = sum(free // size for free in room)
    launches = [fit(workload("web", n, cpu=f"{size}m"), nodes, others) for n in (count, count + 1)]
    assert [(each.verdict, each.workloads[0].fits) for each in launches] == [
        ("fits", count),
        ("does not fit", count),
    ]


def test_a_huge_count_is_refused_by_the_room():
    launch = fit(workload("web"), TWO, more=2**31 - 1)
    assert said(launch)[1].startswith("2,147,483,639 of 2,147,483,647 pods")


@pytest.mark.parametrize(
    ("spec", "objects", "forbidden", "why"),
    [
        ({"schedulerName": "volcano"}, [], [], "the rules of scheduler volcano are unknown"),
        ({"schedulingGates": [{"name": "quota"}]}, [], [], "it has a scheduling gate"),
        ({}, [], ["resourcequotas"], "no permission to list resourcequotas"),
        ({}, [], ["limitranges"], "no permission to list limitranges"),
        ({}, [], ["horizontalpodautoscalers"], "no permission to list horizontalpodautoscalers"),
        ({"runtimeClassName": "kata"}, [], ["runtimeclasses"], "no permission to list runtimeclasses"),
        (
            {"volumes": o.mounting("data")},
            o.bound_volume("data", o.label_is(ZONE, "Exists")),
            ["persistentvolumes"],
            "list persistentvolumes",
        ),
        (
            {"affinity": o.apart(o.term("web", namespaceSelector=o.label_is("team", "Exists")))},
            [],
            ["namespaces"],
            "list namespaces",
        ),
        (
            {},
            [quota("q", namespace="default", hard={"cpu": "lots"}, used={"cpu": "1"})],
            [],
            "default/q is unreadable",
        ),
        (
            {},
            [
                o.limit_range(name, "default", default={"memory": size})
                for name, size in (("a", "1Gi"), ("b", "2Gi"))
            ],
            [],
            "different defaults",
        ),
    ],
)
def test_what_is_unknown_withholds_a_yes_but_not_a_no(spec, objects, forbidden, why):
    verdict, reasons = said(fit(workload("web", **spec), TWO, objects, forbidden=forbidden))
    assert verdict == "cannot tell"
    assert why in reasons
    assert fit(workload("web", 9, **spec), TWO, objects, forbidden=forbidden).verdict == "does not fit"


def test_a_source_that_the_manifest_does_not_need_may_be_forbidden():
    forbidden = [
        "runtimeclasses",
        "priorityclasses",
        "persistentvolumes",
        "namespaces",
        "deviceclasses",
        "nodepools",
    ]
    assert fit(workload("web"), TWO, forbidden=forbidden).verdict == "fits"


@pytest.mark.parametrize(
    ("spec", "missing"),
    [
        ({"volumes": o.mounting("data")}, "PersistentVolumeClaim default/data"),
        ({"priorityClassName": "gold"}, "PriorityClass gold"),
        ({"runtimeClassName": "kata"}, "RuntimeClass kata"),
        (
            {"resourceClaims": [{"name": "a", "resourceClaimTemplateName": "gpu"}]},
            "ResourceClaimTemplate default/gpu",
        ),
    ],
)
def test_what_a_pod_names_is_missing_in_a_cluster_but_unknown_in_a_file(spec, missing):
    assert said(fit(workload("web", **spec), TWO)) == (
        "does not fit",
        f"Deployment/web cannot start: {missing} does not exist",
    )
    assert said(fit(workload("web", **spec), TWO, saved=True)) == (
        "cannot tell",
        f"Deployment/web: {missing} is not among what was read",
    )


def test_an_unreadable_pod_or_node_withholds_only_what_it_could_change():
    odd = pod("odd", node="a", requests={"cpu": "1K"})
    assert [fit(workload("web", n), TWO, odd).verdict for n in (4, 5, 9)] == [
        "fits",
        "cannot tell",
        "does not fit",
    ]
    assert said(fit(workload("web", 9), TWO, node("c", cpu="1K"))) == ("cannot tell", "Node c is unreadable")


def test_an_excluded_node_that_would_take_the_pods_is_named():
    virtual = node(
        "vk",
        cpu="10000",
        labels={"type": "virtual-kubelet"},
        taints=[{"key": "virtual", "effect": "NoSchedule"}],
    )
    burst = workload("web", 9, tolerations=[{"key": "virtual", "operator": "Exists"}])
    assert said(fit(burst, TWO, virtual)) == (
        "cannot tell",
        "the pods could go to node vk, which kubecap leaves out",
    )
    assert fit(workload("web", 9), TWO, virtual).verdict == "does not fit"


@pytest.mark.parametrize(
    ("labels", "others", "verdict"),
    [
        ({"cloud.google.com/gke-nodepool": "gpu"}, [], "fits"),
        ({}, [], "cannot tell"),
        ({}, running("untolerating", None, requests={GPU: "8"}), "does not fit"),
    ],
)
def test_a_gpu_pod_gets_its_toleration_where_admission_adds_it(labels, others, verdict):
    assert (
        fit(TRAINER, node("g", labels=labels, extra={GPU: "1"}, taints=[GPU_TAINT]), others).verdict
        == verdict
    )


def test_a_pod_that_is_about_to_be_scheduled_may_take_the_room():
    assert fit(workload("web", 8), TWO, running("early", None)).verdict == "cannot tell"
    assert fit(workload("web", 8), TWO, running("too-large", None, cpu="9")).verdict == "fits"


def test_a_daemon_set_needs_each_node_that_it_selects():
    nodes = [*TWO, node("c", unschedulable=True), node("down", ready=False), node("t", taints=[GPU_TAINT])]
    launch = fit(workload("agent", kind="DaemonSet"), nodes)
    assert (launch.verdict, launch.workloads[0].replicas) == ("fits", 3)
    assert (
        "1 of 3 pods"
        in said(fit(workload("agent", kind="DaemonSet"), nodes, running("hog", "c", cpu="4")))[1]
    )


@pytest.mark.parametrize(
    ("rule", "nodes", "verdict"),
    [
        ({}, [node("c", "z1"), node("d", "z1")], "fits"),
        ({}, [node("no-zone")], "does not fit"),
        ({"nodeAffinityPolicy": "Ignore"}, [node("c", "z1"), node("d", "z1")], "does not fit"),
        ({"minDomains": 2}, running("old", "a", labels={"app": "agent"}), "does not fit"),
    ],
)
def test_a_daemon_sets_spread_sees_only_the_pods_own_node(rule, nodes, verdict):
    agent = workload("agent", kind="DaemonSet", topologySpreadConstraints=[o.spread("agent", **rule)])
    assert fit(agent, TWO, nodes).verdict == verdict


def test_a_named_node_is_held_only_to_what_its_kubelet_checks():
    nodes = [node("a", taints=[GPU_TAINT]), node("b")]
    assert [fit(workload("web", n, nodeName="a"), nodes).verdict for n in (4, 5)] == ["fits", "does not fit"]


def test_preemption_is_mentioned_but_not_counted():
    gold = o.named("scheduling.k8s.io/v1", "PriorityClass", "gold", value=100)
    launch = fit(workload("web", priorityClassName="gold"), node("a"), gold, running("hog", "a", cpu="4"))
    assert launch.verdict == "does not fit"
    assert "could preempt" in launch.notes[0]


def test_one_pod_with_thousands_of_resources_changes_no_answer():
    greedy = running("greedy", None, requests={f"example.com/r{n}": "1" for n in range(3000)})
    assert fit(workload("web", 8), TWO, greedy).verdict == "fits"


def test_rules_past_the_limit_are_not_taken_for_none(monkeypatch):
    monkeypatch.setattr("exporter.placement.rules.MOST_MATCHES", 0)
    chart = [workload(name, 2, affinity=o.apart(o.term(name))) for name in ("web", "api")]
    verdict, why = said(fit(chart, TWO))
    assert verdict == "cannot tell"
    assert "limit of 0 matches" in why
