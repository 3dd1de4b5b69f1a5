import json

import pytest
import yaml

from tests.cli.output import stdout, words
from tests.support.manifests import node, pod
from tests.support.simulator import refuse

CLUSTER = (
    node("a", labels={"karpenter.sh/nodepool": "general"}),
    node("b", memory="2Gi", labels={"karpenter.sh/nodepool": "general", "disk": "ssd"}),
    node("c", unschedulable=True),
    node(
        "g", extra={"nvidia.com/gpu": "2"}, taints=[{"key": "gpu", "value": "a100", "effect": "NoSchedule"}]
    ),
    pod("web", node="a", requests={"cpu": "1"}),
    pod("waits", namespace="shop"),
)
SHAPE = ("--cpu=1", "--memory=1Gi")


def test_each_pool_and_node_says_what_runs_out_or_rules_it_out(kubecap, save):
    done = kubecap("fit", save(*CLUSTER), *SHAPE, "--nodes")
    assert words(done) == [
        "Each pod requests cpu 1, memory 1Gi.",
        "",
        "WHERE FITS ON NODES RUNS OUT FIRST RULED OUT",
        "saved 5 2/4",
        "├─ general (autoscaled) 5 2/2 cpu (1), memory (1)",
        "│ ├─ a 3 1/1 cpu",
        "│ └─ b 2 1/1 memory",
        "└─ none 0 0/2 cordoned (1), taint gpu (1)",
        "├─ c 0 0/1 cordoned",
        "└─ g 0 0/1 taint gpu",
        "",
        "Room for 5 more: enough for 1.",
        "These are today's nodes: an autoscaled pool may add more.",
    ]
    assert "already wait for a node may take some of the room: 1 in saved" in done.stderr


@pytest.mark.parametrize(
    ("flags", "fits"),
    [
        (["--node-selector=disk=ssd"], 2),
        (["--toleration=gpu"], 9),
        (["--toleration=gpu=t4"], 5),
        (["--toleration=gpu=a100:NoSchedule", "--resource=nvidia.com/gpu=1"], 2),
    ],
)
def test_flags_shape_the_pod(kubecap, save, flags, fits):
    [answer] = json.loads(stdout(kubecap("fit", save(*CLUSTER), *SHAPE, *flags, "-o", "json")))["workloads"]
    assert answer["fits"] == fits


@pytest.mark.parametrize(
    ("flags", "code", "verdict"),
    [
        (["--replicas=4"], 0, "enough for 4 in any cluster"),
        (["--replicas=5"], 0, "enough for 5 in east."),
        (["--replicas=6"], 3, "no one cluster has enough for 6"),
        (["--replicas=9", "--spread"], 0, "enough for 9, spread"),
        (["--replicas=10", "--spread"], 3, "not enough for 10"),
    ],
)
def test_replicas_need_one_cluster_unless_they_may_spread(kubecap, save, flags, code, verdict):
    files = save(*CLUSTER, name="east"), save(node("n"), pod("waits"), name="west")
    assert f"Room for 9 more: {verdict}" in stdout(kubecap("fit", *files, *SHAPE, *flags), code)


def test_each_workload_of_a_manifest_is_judged_with_its_own_replicas(kubecap, save):
    def deployment(name, replicas, **spec):
        template = pod("", limits={"cpu": "1", "memory": "1Gi"}, schedulerName="default-scheduler", **spec)
        spec = {"replicas": replicas, "template": template}
        return {"kind": "Deployment", "metadata": {"name": name}, "spec": spec}

    manifest = yaml.safe_dump_all([deployment("web", 5, runtimeClassName="kata"), deployment("api", 6)])
    done = kubecap("fit", save(*CLUSTER), "-f", "-", stdin=manifest)
    assert [line for line in words(done, 3) if line.startswith(("Each", "Room", "Not"))] == [
        "Each pod of Deployment/web requests cpu 1, memory 1Gi.",
        "Room for 5 more: enough for 5.",
        "Not taken into account: the overhead and nodes of runtime class kata.",
        "Each pod of Deployment/api requests cpu 1, memory 1Gi.",
        "Room for 5 more: not enough for 6.",
    ]
    assert "as if the others were not there" in done.stderr


def test_unknown_room_is_not_shown_as_none(kubecap, save):
    file = save(node("n"), pod("odd", node="n", requests={"cpu": "1K"}))
    lines = words(kubecap("fit", file, *SHAPE), 1)
    assert "└─ none <unknown> 0/1 unreadable pod" in lines
    assert lines[-1] == "The room is unknown."


def test_too_little_known_room_is_no_refusal_while_a_nodes_room_is_unknown(kubecap, save):
    file = save(node("n"), node("m"), pod("odd", node="n", requests={"cpu": "1K"}))
    assert words(kubecap("fit", file, "--cpu=1", "--replicas=4"))[-1] == "Room for 4 more: enough for 4."
    done = kubecap("fit", file, "--cpu=1", "--replicas=6")
    assert words(done, 1)[-1] == "Room for at least 4 more: whether 6 fit is unknown."
    assert "depends on nodes with an unreadable pod" in done.stderr


def test_a_cluster_whose_pods_are_unknown_offers_no_room(kubecap, fleet):
    for cluster in fleet:
        cluster.world.put(node("n"))
    fleet[0].inject(refuse(403), "pods")
    done = kubecap("fit", "--all-contexts", *SHAPE, "-o", "json")
    answer = json.loads(stdout(done, 1))
    assert [(each["name"], each["fits"]) for each in answer["workloads"][0]["clusters"]] == [("west", 4)]
    assert answer["errors"][0].startswith("east: no permission to list pods")


def test_millibytes_are_questioned(kubecap, save):
    assert "1 byte is tiny; did you mean Mi" in kubecap("fit", save(*CLUSTER), "--memory=512m").stderr


def test_the_request_is_repeated_without_rounding(kubecap, save):
    done = kubecap("fit", save(*CLUSTER), "--cpu=1.25", "--memory=1100Mi")
    assert words(done)[0] == "Each pod requests cpu 1250m, memory 1100Mi."


def test_a_resource_that_no_node_has_is_questioned(kubecap, save):
    done = kubecap("fit", save(*CLUSTER), "--resource=gpu=1")
    assert "no node has gpu; they have cpu, memory, nvidia.com/gpu, pods" in done.stderr
    assert "no node has" not in kubecap("fit", save(*CLUSTER), "--resource=nvidia.com/gpu=1").stderr
