"""The placement commands as a user runs them, against real admission, controllers and a scheduler."""

import json

import pytest
import yaml

from tests.cli.output import stdout
from tests.placement import objects as o
from tests.placement.oracle import Oracle
from tests.support.control_plane import ControllerManager, ControlPlane, Scheduler, write_kubeconfig
from tests.support.manifests import container, pod, quota
from tests.support.waiting import eventually

CONTROLLERS = ["deployment", "replicaset", "statefulset", "resourcequota", "disruption"]


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    with (
        ControlPlane(tmp_path_factory.mktemp("plane"), usage=None) as plane,
        Scheduler(plane),
        ControllerManager(plane, CONTROLLERS),
    ):
        yield plane


@pytest.fixture
def ask(real, kubecap):
    def ask(*words, code=0, manifest=None, kubeconfig=real.kubeconfig):
        stdin = yaml.safe_dump_all(manifest or [])
        return json.loads(
            stdout(kubecap(*words, "-o", "json", "--kubeconfig", kubeconfig, stdin=stdin), code)
        )

    return ask


def in_pool(pool, name, replicas, cpu="1", **options):
    return o.workload(name, replicas, cpu, namespace=pool, nodeSelector={o.POOL: pool}, **options)


def homes(plane, namespace):
    pods = plane.get(f"/api/v1/namespaces/{namespace}/pods")["items"]
    return sorted(each["spec"].get("nodeName", "") for each in pods)


def test_fit_foretells_what_pending_then_shows(real, ask):
    real.create(
        o.node("a1", pool="a"), o.node("a2", pool="a"), quota("team", hard={"cpu": "3"}, namespace="a")
    )
    eventually(lambda: "used" in real.get("/api/v1/namespaces/a/resourcequotas/team")["status"])
    db = in_pool("a", "db", 5, affinity=o.apart(o.term("db")))
    answer = ask("fit", "-f", "-", manifest=[db], code=3)
    assert answer["reason"].startswith("2 of 5 pods of Deployment/db would be refused: quota team")
    assert answer["workloads"][0]["fits"] == 2

    real.create(db)
    eventually(lambda: homes(real, "a"), equals=["", "a1", "a2"])

    def rows():
        found = {row["state"]: row for row in ask("pending", "-n", "a")["rows"]}
        assert {state: row["pods"] for state, row in found.items()} == {"unschedulable": 1, "refused": 2}
        return found

    waiting = eventually(rows)
    assert "didn't match pod anti-affinity rules" in waiting["unschedulable"]["reason"]
    assert waiting["unschedulable"]["help"].startswith("about 1 more node in pool a")
    assert waiting["refused"]["reason"] == "quota team has 0 of 3 requests.cpu left"


def test_the_released_permissions_answer_for_nodes_but_not_for_a_manifest(real, ask, tmp_path):
    real.create(o.node("b1", pool="b"))
    limited = write_kubeconfig(tmp_path / "limited", c=real.context())
    assert ask("fit", "--cpu=1", kubeconfig=limited)["verdict"] == "fits"
    answer = ask("fit", "-f", "-", manifest=[in_pool("b", "web", 1)], code=1, kubeconfig=limited)
    assert "no permission to list resourcequotas in namespace b" in " ".join(answer["clusters"][0]["reasons"])


def test_a_node_is_held_exactly_while_the_api_server_refuses_the_eviction(real, ask):
    real.create(o.node("c1", pool="c"), in_pool("c", "web", 1), budget := o.budget("web", 0, namespace="c"))
    eventually(lambda: homes(real, "c"), equals=["c1"])
    real.create(o.node("c2", pool="c", annotations={"karpenter.sh/do-not-disrupt": "true"}))
    [web] = real.get("/api/v1/namespaces/c/pods")["items"]
    ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    real.patch(web | {"apiVersion": "v1", "kind": "Pod"}, {"status": ready}, "status")

    def both(allowed):
        path, name = "/apis/policy/v1/namespaces/c/poddisruptionbudgets/web", web["metadata"]["name"]
        wanted = {"currentHealthy": 1, "disruptionsAllowed": allowed}
        eventually(lambda: wanted.items() <= real.get(path)["status"].items())
        eviction = o.named("policy/v1", "Eviction", name, "c")
        status, _ = Oracle(real).send(
            "POST", f"/api/v1/namespaces/c/pods/{name}/eviction?dryRun=All", eviction
        )
        nodes = ask("simulate", "consolidation")["clusters"][0]["nodes"]
        return status, next(each["removable"] for each in nodes if each["name"] == "c1")

    assert both(allowed=0) == (429, False)
    real.patch(budget, {"spec": {"maxUnavailable": 1}})
    assert both(allowed=1) == (201, True)


def test_a_dead_zone_that_is_still_listed_keeps_a_spread_pod_waiting(real, ask):
    nodes = [o.node(f"d{number}", f"d{number}", "d") for number in range(3)]
    real.create(*nodes, in_pool("d", "web", 3, topologySpreadConstraints=[o.spread("web")]))
    eventually(lambda: homes(real, "d"), equals=["d0", "d1", "d2"])
    [answer] = ask("simulate", "outage", "--zone=d0")["clusters"]
    assert (answer["verdict"], answer["waiting_for_deletion"]) == ("fits", 1)

    real.patch(
        nodes[0], {"spec": {"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]}}
    )
    real.request("DELETE", "/api/v1/namespaces/d/pods?fieldSelector=spec.nodeName%3Dd0&gracePeriodSeconds=0")
    eventually(lambda: [row["state"] for row in ask("pending", "-n", "d")["rows"]], equals=["unschedulable"])
    real.delete(nodes[0])
    eventually(lambda: "" not in homes(real, "d"))


@pytest.mark.parametrize(
    ("number", "item", "spec"),
    [
        (number, item, spec)
        for number, item in enumerate(
            [
                {"default": {"cpu": "2"}, "defaultRequest": {"cpu": "700m"}},
                {"of": "Pod", "max": {"cpu": "2"}, "min": {"cpu": "600m"}},
            ]
        )
        for spec in (
            {"containers": [container()], "resources": {"limits": {"cpu": "2"}}},
            {"containers": [container()], "resources": {"requests": {"cpu": "500m"}}},
            {
                "containers": [container(requests={"cpu": "1"}), container("b")],
                "resources": {"limits": {"cpu": "2"}},
            },
            {
                "containers": [container(limits={"cpu": "1"})],
                "initContainers": [container("b", restartPolicy="Always")],
            },
            {"containers": [container(requests={"example.com/a": "1"})]},
        )
    ],
)
def test_admission_refuses_the_same_pods(real, ask, number, item, spec):
    real.apply(
        o.node("e1", pool="e", extra={"example.com/a": "1"}), o.limit_range(namespace=f"e{number}", **item)
    )
    new = pod("new", namespace=f"e{number}", schedulerName="default-scheduler", **spec)
    status, _ = Oracle(real).send("POST", f"/api/v1/namespaces/e{number}/pods?dryRun=All", new)
    ask("fit", "-f", "-", manifest=[new], code=0 if status == 201 else 3)
