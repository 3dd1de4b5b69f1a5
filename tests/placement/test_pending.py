import pytest

from exporter.queries.pending import Pending
from tests.placement import objects as o
from tests.placement.asking import ask
from tests.placement.objects import node, running, workload
from tests.support import autoscaling
from tests.support.manifests import owned_by, quota

FULL = [node("a", "z1", labels={autoscaling.KARPENTER: "general"}), running("hog", "a", cpu="4")]


def refused(pods):
    said = {"type": "PodScheduled", "reason": "Unschedulable", "message": "0/1 nodes are available"}
    return [
        pod | {"status": {"conditions": [said | {"lastTransitionTime": "2025-01-01T00:00:00Z"}]}}
        for pod in pods
    ]


def rows(*objects, namespace="", **options):
    return ask(Pending(namespace=namespace), *objects, **options).clusters["c"]


def test_a_workloads_pods_make_one_row_with_the_schedulers_reason():
    [row] = rows(
        FULL, autoscaling.nodepool("general", limits={"cpu": "8"}), refused(running("web", *[None] * 5))
    )
    assert (row.workload, row.pods, row.state, row.reason) == (
        "web",
        5,
        "unschedulable",
        "0/1 nodes are available",
    )
    assert row.help == "about 2 more nodes in pool general (its limit allows only 1)"


@pytest.mark.parametrize(
    ("spec", "help_text"),
    [
        ({"cpu": "9"}, "smaller requests, or a larger node"),
        ({"nodeSelector": {"disk": "ssd"}}, "even if empty: node selector (1 node)"),
        ({"nodeSelector": {o.HOST: "a"}}, "a place on the nodes that it is tied to"),
        ({"volumes": o.mounting("data")}, "PersistentVolumeClaim default/data does not exist"),
        ({"schedulingGates": [{"name": "quota"}]}, "whatever set the gate must remove it"),
        ({"cpu": "", "schedulerName": "volcano"}, "cannot tell: the rules of scheduler volcano"),
        ({"cpu": ""}, "a node has room now"),
    ],
)
def test_more_nodes_are_not_offered_where_they_would_not_help(spec, help_text):
    [row] = rows(FULL, refused(running("web", None, **spec)))
    assert help_text in row.help


def test_one_namespace_can_be_chosen():
    pods = running("web", None), running("api", None, namespace="shop")
    assert [row.workload for row in rows(FULL, pods, namespace="shop")] == ["api"]


def test_replicas_that_a_quota_refuses_are_shown_and_others_that_are_missing_are_not():
    replica_set = workload("web-abc", 5, kind="ReplicaSet", namespace="shop") | {"status": {"replicas": 2}}
    replica_set["metadata"]["ownerReferences"] = owned_by("Deployment", "web")
    [row] = rows(FULL, replica_set, quota("team", hard={"cpu": "3"}, used={"cpu": "2"}))
    assert (row.workload_kind, row.workload, row.state, row.pods) == ("Deployment", "web", "refused", 2)
    assert row.reason == "quota team has 1 of 3 requests.cpu left"
    assert rows(FULL, replica_set, quota("team", hard={"cpu": "9"}, used={"cpu": "2"})) == []


def test_a_job_that_has_ended_misses_no_pods():
    job = workload("batch", 3, kind="Job", namespace="shop")
    full = quota("team", hard={"pods": "0"}, used={"pods": "0"})
    assert rows(FULL, job, full)[0].pods == 3
    assert rows(FULL, job | {"status": {"conditions": [{"type": "Failed", "status": "True"}]}}, full) == []


def test_it_says_when_it_cannot_see_refusals():
    [note] = ask(Pending(), FULL, forbidden=["replicasets"]).notes
    assert note.endswith("may be missing, as no permission to list replicasets")
