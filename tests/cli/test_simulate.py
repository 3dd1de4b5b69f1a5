import json

import pytest

from tests.cli.output import stdout, words
from tests.placement.objects import node, running

CLUSTER = (
    *(node(name, zone, "web") for name, zone in (("a", "z1"), ("b", "z2"), ("c", "z2"))),
    *running("large", "a", cpu="3"),
    *running("rest", "b", "c", cpu="1500m"),
)


def test_an_outage_leads_with_the_verdict_and_says_who_is_stranded(kubecap, save):
    assert words(kubecap("simulate", "outage", save(*CLUSTER), "--zone=z1"), 3) == [
        "Does not fit: if saved lost zone z1, 1 of 1 pod would find no other node.",
        "it would take about 1 more node in pool web (not known to be autoscaled)",
        "",
        "NAMESPACE WORKLOAD PODS EACH REQUESTS CAUSE WHY",
        "default Deployment/large 1 cpu 3 room too little cpu (2 nodes)",
    ]


@pytest.mark.parametrize(
    ("flag", "code", "verdict"),
    [("--node=b", 0, "fits"), ("--worst=node", 3, "does not fit"), ("--node=typo", 1, "cannot tell")],
)
def test_an_outages_exit_code_and_json_say_the_same(kubecap, save, flag, code, verdict):
    done = kubecap("simulate", "outage", save(*CLUSTER), flag, "-o", "json")
    assert json.loads(stdout(done, code))["verdict"] == verdict


@pytest.mark.parametrize("words_given", ["outage", "outage --node a --zone z1", "consolidation --history 2d"])
def test_flags_that_do_not_go_together_are_refused(kubecap, words_given):
    assert stdout(kubecap("simulate", *words_given.split()), 2) == ""


def test_a_consolidation_shows_where_each_pod_would_go(kubecap, save):
    lines = words(kubecap("simulate", "consolidation", save(*CLUSTER), "--pods"))
    assert lines[0] == "In saved, 1 of 3 nodes could go, with cpu 4.0 and memory 16.0Gi."
    assert lines[3:5] == ["b web yes 1 pod to node c", "default/rest-0 to c"]


def test_right_sizing_frees_more_of_the_demo(kubecap):
    def cluster(*flags):
        done = kubecap("simulate", "consolidation", "--demo", "-C", "prod-eu", "-o", "json", *flags)
        return json.loads(stdout(done))["clusters"][0]

    today, resized = cluster(), cluster("--recommended")
    assert resized["monthly_saving"] > today["monthly_saving"] > 0
    prices = [each["monthly_price"] for each in today["nodes"] if each["removable"]]
    assert sum(prices) == pytest.approx(today["monthly_saving"])


def test_pending_shows_the_reason_and_the_help_below_each_row(kubecap):
    lines = words(kubecap("pending", "--demo", "-C", "staging"))
    assert lines[1].startswith("staging ci Deployment/load-generator 1 unschedulable")
    assert lines[2] == "why: 0/10 nodes are available: Insufficient cpu."
    assert lines[3].startswith("help: smaller requests, or a larger node")


def test_pending_says_so_if_nothing_waits(kubecap, save):
    assert stdout(kubecap("pending", save(*CLUSTER))) == "No pod waits in saved.\n"


@pytest.mark.parametrize("command", ["pending", "simulate", "simulate outage", "simulate consolidation"])
def test_help_has_examples(kubecap, command):
    assert "Examples:" in stdout(kubecap(*command.split(), "--help"))
