"""How many more nodes `fit` asks for, and when they count."""

import pytest

from tests.placement import objects as o
from tests.placement.asking import fit
from tests.placement.objects import GPU, ZONE, node, running, workload
from tests.support import autoscaling
from tests.support.manifests import container

TRAINER = workload("train", containers=[container(limits={GPU: "1"})])
KARPENTER = [
    node(name, zone, labels={autoscaling.KARPENTER: "general"}) for name, zone in (("a", "z1"), ("b", "z2"))
]


@pytest.mark.parametrize(
    ("limits", "limit", "verdict"),
    [({"cpu": "20"}, "allows", "fits"), ({}, "allows", "fits"), ({"cpu": "15"}, "too low", "does not fit")],
)
def test_growth_counts_only_if_asked_and_allowed(limits, limit, verdict):
    cluster = (
        KARPENTER,
        autoscaling.nodepool("general", limits=limits),
        running("agent", "a", "b", kind="DaemonSet"),
    )
    today = fit(workload("web", 13), *cluster)
    assert today.verdict == "does not fit"
    # Seven pods are left, and a new node takes three beside its DaemonSet's.
    assert [(each.pool, each.nodes, each.limit) for each in today.more_nodes] == [("general", 3, limit)]
    assert fit(workload("web", 13), *cluster, allow_growth=True).verdict == verdict


def test_growth_under_an_unknown_limit_cannot_be_told():
    launch = fit(workload("web", 9), KARPENTER, forbidden=["nodepools"], allow_growth=True)
    assert (launch.verdict, launch.more_nodes[0].limit) == ("cannot tell", "unknown")


@pytest.mark.parametrize(
    "stuck",
    [
        workload("web", cpu="5000"),
        workload("web", 3, affinity=o.apart(o.term("web", ZONE))),
        workload("web", 5, nodeSelector={o.HOST: "a"}),
    ],
)
def test_more_nodes_are_offered_only_where_they_would_help(stuck):
    launch = fit(stuck, KARPENTER, autoscaling.nodepool("general"), allow_growth=True)
    assert (launch.verdict, launch.more_nodes) == ("does not fit", [])
    assert launch.remedy == "more nodes like today's would not help"


def test_a_pool_with_no_nodes_may_have_what_the_pod_needs():
    launch = fit(
        TRAINER, KARPENTER, autoscaling.nodepool("general"), autoscaling.nodepool("gpu"), allow_growth=True
    )
    assert launch.verdict == "cannot tell"
    assert "the empty pool gpu" in launch.remedy


def test_new_nodes_go_to_each_zone_that_a_spread_needs():
    web = workload("web", 16, topologySpreadConstraints=[o.spread("web")])
    assert fit(web, KARPENTER).more_nodes[0].nodes == 2


def test_more_nodes_than_were_tried_are_not_called_about():
    assert fit(workload("web", 9000, cpu="4"), node("a")).remedy.startswith(
        "it would take over 1,000 more nodes"
    )


def test_fargate_may_make_nodes_in_a_namespace_that_it_serves():
    cluster = (
        node("a"),
        node("f", pods="1", labels={"eks.amazonaws.com/compute-type": "fargate"}),
        running("old", "f"),
    )
    assert fit(workload("web", 5), cluster).verdict == "cannot tell"
    assert fit(workload("web", 5, namespace="other"), cluster).verdict == "does not fit"
