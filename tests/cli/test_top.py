"""What kubectl's own `top` cannot vouch for: several clusters, failures and files."""

import json

import pytest

from tests.cli.output import node_sample, pod_sample, words
from tests.support.manifests import node
from tests.support.simulator import hang, refuse, running_pod


@pytest.fixture
def busy(fleet):
    for cluster, cores in zip(fleet, ("1", "2"), strict=True):
        world = cluster.world
        world.put(node("n1"), node("new"), running_pod("web"), running_pod("web", namespace="default"))
        world.node_usage["n1"] = {"cpu": cores, "memory": "4Gi"}
        world.pod_usage["shop", "web"] = [{"name": "app", "usage": {"cpu": cores, "memory": "1Gi"}}]
        world.pod_usage["default", "web"] = [{"name": "app", "usage": {"cpu": "1n", "memory": "1Ki"}}]
    return fleet


def test_nodes_of_all_clusters_sort_together_with_the_unsampled_last(kubecap, busy):
    assert words(kubecap("top", "nodes", "--all-contexts", "--sort-by=cpu")) == [
        "NAME CLUSTER CPU(cores) CPU% MEMORY(bytes) MEMORY%",
        "n1 west 2000m 50% 4096Mi 25%",
        "n1 east 1000m 25% 4096Mi 25%",
        "new east <unknown> <unknown> <unknown> <unknown>",
        "new west <unknown> <unknown> <unknown> <unknown>",
    ]


def test_namesakes_keep_their_own_usage(kubecap, busy):
    assert words(kubecap("top", "po", "web", "-A", "--all-contexts", "--sum")) == [
        "NAMESPACE NAME CLUSTER CPU(cores) MEMORY(bytes)",
        "default web east 1m 0Mi",
        "shop web east 1000m 1024Mi",
        "default web west 1m 0Mi",
        "shop web west 2000m 1024Mi",
        "________ ________",
        "3001m 2048Mi",
    ]


def test_only_what_is_printed_is_fetched(kubecap, busy):
    east, west = busy
    words(kubecap("top", "pod", "-n", "shop", "-l", "app!=db", "--all-contexts", "-C", "e*"))
    assert [(call.path, call.query) for call in east.calls()] == [
        ("/apis/metrics.k8s.io/v1beta1/namespaces/shop/pods", {"labelSelector": "app!=db"})
    ]
    assert not west.calls()
    words(kubecap("top", "node", "--context=west"))
    assert {call.source for call in west.calls()} == {"nodes", "node_usage"}


@pytest.mark.parametrize(("fault", "cause"), [(refuse(503), "HTTP 503"), (hang, "did not answer in time")])
def test_a_failed_cluster_is_named_after_the_others_are_printed(kubecap, busy, fault, cause):
    busy[0].inject(fault)
    done = kubecap("top", "node", "n1", "--all-contexts", "--no-headers", "--timeout=5s")
    assert words(done, 1) == ["n1 west 2000m 50% 4096Mi 25%"]
    [error] = done.stderr.splitlines()
    assert error.startswith("Error: east: ")
    assert cause in error


def test_without_the_right_to_nodes_percentages_are_unknown(kubecap, busy):
    busy[0].inject(refuse(403), "nodes")
    done = kubecap("top", "node", "--no-headers")
    assert words(done, 1) == ["n1 east 1000m <unknown> 4096Mi <unknown>"]
    assert "no permission to list nodes" in done.stderr


def test_a_throttled_request_is_tried_again(kubecap, busy):
    busy[0].inject(refuse(429), times=1)
    assert words(kubecap("top", "pod", "--no-headers")) == ["web east 1m 0Mi"]


def test_an_entry_is_read_only_in_its_namespaces(kubecap, busy, tmp_path):
    (tmp_path / "c.yaml").write_text("clusters: [{from: kubeconfig, namespaces: [shop]}]")
    assert words(kubecap("top", "pod", "--config.file=c.yaml", "--no-headers")) == ["web east 1000m 1024Mi"]
    assert "east: left out, as only shop may be read" in kubecap("top", "node", "--config.file=c.yaml").stderr
    assert all("/namespaces/shop/" in call.path for call in busy[0].calls())


def test_a_missing_name_is_an_error_and_an_empty_namespace_is_not(kubecap, busy):
    named, empty = kubecap("top", "node", "n7"), kubecap("top", "pod", "-n", "empty")
    assert words(named, 1) == words(empty) == []
    assert "no node 'n7'" in named.stderr
    assert "in namespace empty; -A shows" in empty.stderr


def test_saved_samples_are_selected_as_a_server_would(kubecap, save):
    file = save(
        node("n1"),
        node_sample("n1", "1", "8Gi"),
        pod_sample("a", labels={"app": "web"}, app=("5m", "3Mi")),
        pod_sample("b", labels={"app": "db"}, app=("6m", "4Mi")),
        pod_sample("c", namespace="shop", labels={"app": "web"}, app=("7m", "5Mi")),
    )
    assert words(kubecap("top", "node", file))[1:] == ["n1 saved 1000m 25% 8192Mi 50%"]
    selected = kubecap("top", "pod", file, "-l", "app in (web)")
    assert words(selected)[1:] == ["default a saved 5m 3Mi", "shop c saved 7m 5Mi"]
    assert words(kubecap("top", "pod", file, "-n", "shop"))[1:] == ["c saved 7m 5Mi"]


def test_a_file_without_samples_says_what_to_save(kubecap, save):
    done = kubecap("top", "pod", save(node("n1")))
    assert words(done, 1) == []
    assert "kubectl get pods.metrics.k8s.io -A -o json" in done.stderr


def test_json_and_csv_have_cores_and_bytes(kubecap, busy):
    assert words(kubecap("top", "node", "-o", "csv")) == [
        "cluster,node,cpu,cpu_percent,memory,memory_percent",
        "east,n1,1,25,4294967296,25",
        "east,new,,,,",
    ]
    assert words(kubecap("top", "pod", "-o", "csv", "--no-headers")) == ["east,default,web,0.000000001,1024"]
    [line] = words(kubecap("top", "pod", "-n", "shop", "--containers", "-o", "json"))
    row = {
        "cluster": "east",
        "namespace": "shop",
        "pod": "web",
        "container": "app",
        "cpu": 1,
        "memory": 2**30,
    }
    assert json.loads(line)["rows"] == [row]


@pytest.mark.parametrize(
    ("selector", "namespaces"),
    [
        ("metadata.namespace!=shop", ["default"]),
        ("spec.nodeName=node-1", ["default", "shop"]),
        ("spec.nodeName=n1", []),
    ],
)
def test_a_field_selector_narrows_the_pods(kubecap, busy, selector, namespaces):
    done = kubecap("top", "pod", "-A", "--no-headers", "--field-selector", selector)
    assert [line.split()[0] for line in words(done)] == namespaces


def test_a_field_that_samples_do_not_have_is_refused_by_name(kubecap):
    done = kubecap("top", "pod", "--field-selector", "status.phase=Running")
    assert (done.returncode, "spec.nodeName" in done.stderr) == (2, True)


def test_a_sample_that_cannot_be_true_is_unknown(kubecap, save):
    done = kubecap("top", "node", save(node("n"), node_sample("n", "18446744074", "1Gi")), "--no-headers")
    assert words(done) == ["n saved <unknown> <unknown> <unknown> <unknown>"]
    assert "left out 1 sample too large to be true" in done.stderr
