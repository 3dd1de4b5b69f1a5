"""With fewer rights than it would like, kubecap serves what it can know and names what it lacks."""

import re

import pytest

from tests.support.control_plane import write_kubeconfig
from tests.support.manifests import READ_NODES, READ_PODS, RELEASED_RULES, node, pod, rule
from tests.support.waiting import eventually

NODE_USAGE = rule("list", "nodes", "metrics.k8s.io")


@pytest.fixture
def plane(plane):
    plane.create(node("a"))
    plane.usage.set_node("a", "1", "1Gi")
    for namespace, cores in [("shop", "1"), ("search", "2"), ("private", "500m")]:
        plane.create(pod("web", namespace=namespace, node="a", requests={"cpu": cores}))
        plane.usage.set_pod("web", namespace=namespace, app=("100m", "1Mi"))
    return plane


def test_a_403_on_nodes_costs_only_what_needs_nodes_and_is_logged_once(plane, watch):
    exporter = watch(real=plane.context([*READ_PODS, NODE_USAGE]))
    exporter.shows("kubecap_namespace_usage", 0.1, namespace="shop", resource="cpu")
    refusals = {"source": "nodes", "reason": "forbidden"}
    eventually(lambda: (exporter.scrape().value("kubecap_source_errors_total", **refusals) or 0) >= 2)

    scrape = exporter.scrape()
    requests = scrape.by("kubecap_namespace_requests", "namespace", resource="cpu")
    assert requests == {"shop": 1, "search": 2, "private": 0.5}
    assert scrape.value("kubecap_source_up", source="nodes") == 0
    assert scrape.value("kubecap_cluster_up") == 0
    assert not scrape.names & {"kubecap_cluster_free", "kubecap_node_free", "kubecap_cluster_allocatable"}
    assert not scrape.value("kubecap_cluster_orphaned_pods")
    assert exporter.log.count("no permission to list nodes") == 1


def test_a_right_granted_later_is_used_without_a_restart(plane, watch):
    name, token = plane.user(READ_PODS)
    exporter = watch(real=(plane.cluster, {"token": token}))
    exporter.shows("kubecap_namespace_requests", 1, namespace="shop", resource="cpu")

    plane.grant(name, RELEASED_RULES)
    exporter.shows("kubecap_cluster_schedulable", 0.5, resource="cpu")
    exporter.shows("kubecap_cluster_up", 1)


def test_rights_in_two_namespaces_are_enough_to_watch_those(plane, watch):
    ours = ["shop", "search"]
    exporter = watch(entry={"namespaces": ours}, real=plane.context(READ_PODS, ours))
    plane.create(pod("more", namespace="search", node="a", requests={"cpu": "1"}))
    exporter.shows("kubecap_namespace_requests", 3, namespace="search", resource="cpu")
    scrape = exporter.shows("kubecap_namespace_usage", 0.1, namespace="shop", resource="cpu")

    assert scrape.by("kubecap_namespace_requests", "namespace", resource="cpu") == {"shop": 1, "search": 3}
    assert scrape.by("kubecap_source_up", "source") == {"pods": 1, "pod_usage": 1}
    assert scrape.value("kubecap_cluster_up") == 1
    assert not any(sample.value for sample in scrape.samples("kubecap_source_errors_total"))
    assert not {name for name in scrape.names if name.startswith(("kubecap_node_", "kubecap_pool_"))}
    assert "kubecap_cluster_requests" not in scrape.names


def test_exported_namespace_labels_need_only_the_right_to_read_namespaces(plane, watch):
    shop = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}
    context = plane.context([*RELEASED_RULES, rule("list watch", "namespaces")])
    exporter = watch({"export_labels": {"namespaces": ["team"]}}, real=context)
    for team in ["red", "blue"]:
        plane.patch(shop, {"metadata": {"labels": {"team": team}}})
        exporter.shows("kubecap_namespace_requests", 1, label_team=team, resource="cpu")


@pytest.fixture
def check(kubecap, tmp_path):
    def check(context):
        done = kubecap("check", f"--kubeconfig={write_kubeconfig(tmp_path / 'kubeconfig', real=context)}")
        return done.returncode, done.stdout + done.stderr

    return check


def test_check_is_content_with_the_documented_rights(plane, check):
    code, said = check(plane.context())
    assert code == 0, said
    assert "real" in said
    assert "FAIL" not in said


@pytest.mark.parametrize(
    ("rules", "missing"),
    [
        ([*READ_PODS, NODE_USAGE], ["list nodes", "watch nodes"]),
        ([*READ_NODES, rule("list", "pods"), READ_PODS[1]], ["watch pods"]),
        ([rule("list watch", "pods nodes")], ["list pods.metrics.k8s.io", "list nodes.metrics.k8s.io"]),
    ],
    ids=["nodes", "watch", "usage"],
)
def test_check_names_the_missing_rights_and_no_others(plane, check, rules, missing):
    code, said = check(plane.context(rules))
    assert code == 1, said
    assert re.findall(r"no permission to (\S+ \S+)", said) == missing


def test_check_tells_a_refused_token_from_a_missing_right(plane, check):
    code, said = check((plane.cluster, {"token": "not-a-known-token"}))
    assert code == 1, said
    assert "does not accept the credentials" in said
    assert "no right" not in said
    assert "not-a-known-token" not in said


def test_check_does_not_call_an_anonymous_request_signed_in(plane, check):
    code, said = check((plane.cluster, {"token-file": "misspelt"}))
    assert code == 1, said
    assert "FAIL  authenticated: its user has no token" in said
