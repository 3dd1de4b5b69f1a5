import json

import pytest
import yaml

from tests.cli.output import stdout, words
from tests.placement import objects as o
from tests.support.manifests import node, pod, quota
from tests.support.process import run
from tests.support.simulator import refuse
from tests.support.tools import ROOT, tool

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
CODES = {"fits": 0, "cannot tell": 1, "does not fit": 3}


def test_the_verdict_leads_and_each_pool_and_node_says_what_runs_out_or_rules_it_out(kubecap, save):
    done = kubecap("fit", save(*CLUSTER), *SHAPE, "--nodes")
    assert words(done) == [
        "Fits: the pod would run, whatever nodes the scheduler picks.",
        "",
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
        "Room for 5 more.",
    ]
    assert "already wait for a node may take some of the room: 1 in saved" in done.stderr


@pytest.mark.parametrize(
    ("flags", "fits"),
    [
        (["--node-selector=disk=ssd"], 2),
        (["--toleration=gpu=t4"], 5),
        (["--toleration=gpu=a100:NoSchedule", "--resource=nvidia.com/gpu=1"], 2),
        (["--namespace=shop"], 3),
    ],
)
def test_flags_shape_the_pod(kubecap, save, flags, fits):
    file = save(*CLUSTER, quota("team", hard={"pods": "4"}, used={"pods": "1"}))
    [answer] = json.loads(stdout(kubecap("fit", file, *SHAPE, *flags, "-o", "json")))["workloads"]
    assert (answer["fits"], answer["enough"], answer["clusters"][0]["pools"][0]["name"]) == (
        fits,
        True,
        "general",
    )


@pytest.mark.parametrize(
    ("flags", "code", "verdict"),
    [
        (["--replicas=4"], 0, "Fits: all 4 pods would run in any cluster"),
        (["--replicas=5"], 0, "Fits: all 5 pods would run in east,"),
        (["--replicas=6"], 3, "with --spread the clusters could share"),
        (["--replicas=9", "--spread"], 0, "Fits: the clusters have room for the pods between them"),
        (["--replicas=10", "--spread"], 3, "Does not fit: the clusters have too little room"),
    ],
)
def test_replicas_need_one_cluster_unless_they_may_spread(kubecap, save, flags, code, verdict):
    files = save(*CLUSTER, name="east"), save(node("n"), pod("waits"), name="west")
    assert verdict in stdout(kubecap("fit", *files, *SHAPE, *flags), code)


@pytest.mark.parametrize(
    ("more", "verdict"),
    [
        (o.workload("api", 2), "fits"),
        (o.workload("api", 3, affinity=o.apart(o.term("api", "karpenter.sh/nodepool"))), "does not fit"),
        (o.named("ray.io/v1", "RayCluster", "train", spec={"replicas": 50}), "cannot tell"),
    ],
)
def test_the_text_the_exit_code_and_the_json_say_the_same(kubecap, save, more, verdict):
    command, manifest = ("fit", save(*CLUSTER), "-f", "-"), yaml.safe_dump_all([o.workload("new"), more])
    answer = json.loads(stdout(kubecap(*command, "-o", "json", stdin=manifest), CODES[verdict]))
    assert answer["verdict"] == answer["clusters"][0]["verdict"] == verdict
    assert {each["enough"] for each in answer["workloads"]} == {verdict == "fits"}
    assert (
        words(kubecap(*command, stdin=manifest), CODES[verdict])[0]
        == f"{verdict.capitalize()}: {answer['reason']}."
    )


@pytest.mark.parametrize(
    ("values", "code", "first"),
    [
        ([], 0, "Fits: the pod would run"),
        (["--set=replicas=2,shards=3,podDisruptionBudget.maxUnavailable=1"], 0, "Fits: all 6 pods would run"),
        (["--set=nodeSelector.disk=tape"], 3, "Does not fit: Deployment/kubecap would find no node"),
    ],
)
def test_our_own_chart_gets_a_plain_yes_or_no(kubecap, save, tmp_path, values, code, first):
    chart = stdout(run([tool("helm"), "template", "kubecap", ROOT / "deploy/chart", *values], tmp_path))
    lines = words(kubecap("fit", save(*CLUSTER), "-f", "-", stdin=chart), code)
    assert lines[0].startswith(first)
    assert code or "none of what its file lacks (resourcequotas, limitranges," in lines[-1]


def test_unknown_room_is_not_shown_as_none(kubecap, save):
    file = save(node("n"), pod("odd", node="n", requests={"cpu": "1K"}))
    lines = words(kubecap("fit", file, *SHAPE), 1)
    assert lines[0] == "Cannot tell: the room on node n is unknown, because of an unreadable pod."
    assert "└─ none <unknown> 0/1 unreadable pod" in lines
    assert lines[-1] == "The room is unknown."


@pytest.mark.parametrize(("replicas", "verdict"), [(4, "fits"), (5, "cannot tell")])
def test_a_cluster_that_cannot_be_read_may_have_room(kubecap, fleet, replicas, verdict):
    for cluster in fleet:
        cluster.world.put(node("n"))
    fleet[0].inject(refuse(403), "pods")
    done = kubecap("fit", "--all-contexts", *SHAPE, f"--replicas={replicas}", "-o", "json")
    answer = json.loads(stdout(done, CODES[verdict]))
    assert answer["verdict"] == verdict
    assert [(each["name"], each["fits"]) for each in answer["workloads"][0]["clusters"]] == [("west", 4)]
    assert answer["errors"][0].startswith("east: no permission to list pods")


def test_millibytes_and_a_resource_that_no_node_has_are_questioned(kubecap, save):
    done = kubecap("fit", save(*CLUSTER), "--cpu=1.25", "--memory=512m", "--resource=gpu=1")
    assert "Each pod requests cpu 1250m, gpu 1, memory 1." in stdout(done, 3)
    assert "1 byte is tiny; did you mean Mi" in done.stderr
    assert "no node has gpu; they have cpu, memory, nvidia.com/gpu, pods" in done.stderr
