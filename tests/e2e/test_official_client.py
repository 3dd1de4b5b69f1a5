"""The official `kubernetes` client, whose models refuse what a real API server would never send."""

from contextlib import contextmanager

import pytest
from kubernetes import client, watch
from kubernetes.utils import parse_quantity

from exporter import demo
from exporter.demo.scale import LargeWorld, Shape
from tests.support.simulator import Simulator, running_pod
from tests.support.waiting import eventually


@contextmanager
def connected(url):
    configuration = client.Configuration(host=url)
    configuration.proxy = None
    with client.ApiClient(configuration) as api:
        yield api


def paged(list_objects):
    page = list_objects(limit=25)
    yield from page.items
    while token := page.metadata._continue:  # noqa: SLF001 - the client's name for it
        page = list_objects(limit=25, _continue=token)
        yield from page.items


def assert_readable(url):
    with connected(url) as api:
        core = client.CoreV1Api(api)
        nodes, pods = list(paged(core.list_node)), list(paged(core.list_pod_for_all_namespaces))
        namespaces = {each.metadata.name for each in paged(core.list_namespace)}
        assert {each.metadata.namespace for each in pods} <= namespaces
        assert all(each.status.allocatable["cpu"] for each in nodes)
        assert {each.spec.node_name for each in pods} & {each.metadata.name for each in nodes}
        assert core.read_node(nodes[0].metadata.name).metadata.uid == nodes[0].metadata.uid
        for list_objects in (core.list_node, core.list_namespace, core.list_pod_for_all_namespaces):
            events = watch.Watch().stream(list_objects)
            assert next(events)["object"].metadata.name
            events.close()
        return len(nodes), len(pods)


def test_it_reads_each_cluster_of_the_demo():
    with demo.running() as fleet:
        assert [assert_readable(each.url) > (0, 0) for each in fleet] == [True] * 3


def test_it_reads_and_watches_a_large_world():
    with Simulator(LargeWorld("large", Shape(nodes=30, pods=120, namespaces=4))) as simulator:
        assert assert_readable(simulator.url) == (30, 120)
        with connected(simulator.url) as api:
            list_pods = client.CoreV1Api(api).list_pod_for_all_namespaces
            version = list_pods(limit=1).metadata.resource_version
            simulator.world.replace_pod()
            simulator.world.put(running_pod("new"))
            events = watch.Watch().stream(list_pods, resource_version=version, timeout_seconds=1)
            seen = [(each["type"], each["object"].status.phase) for each in events]
    assert seen == [("DELETED", "Running"), ("ADDED", "Running"), ("ADDED", "Running")]


def test_it_reads_the_fleet_metrics_api(serve):
    exporter = serve("--demo", "--web.enable-metrics-api")
    group = ("metrics.k8s.io", "v1beta1")
    with connected(exporter.url) as api:
        objects = client.CustomObjectsApi(api)
        assert [each.name for each in client.ApisApi(api).get_api_versions().groups] == [group[0]]
        assert {each.kind for each in objects.get_api_resources(*group).resources} == {
            "NodeMetrics",
            "PodMetrics",
        }

        node, *_ = eventually(lambda: objects.list_cluster_custom_object(*group, "nodes")["items"])
        found = objects.get_cluster_custom_object(*group, "nodes", node["metadata"]["name"])
        assert (found["kind"], parse_quantity(found["usage"]["memory"]) > 2**20) == ("NodeMetrics", True)

        pod, *_ = eventually(lambda: objects.list_cluster_custom_object(*group, "pods")["items"])
        namespace = pod["metadata"]["namespace"]
        pods = objects.list_namespaced_custom_object(*group, namespace, "pods", watch=False)["items"]
        assert {each["metadata"]["namespace"] for each in pods} == {namespace}
        assert sum(parse_quantity(c["usage"]["cpu"]) for each in pods for c in each["containers"]) > 0

        with pytest.raises(client.ApiException) as caught:
            objects.get_namespaced_custom_object(*group, namespace, "pods", "nobody")
        assert caught.value.status == 404
