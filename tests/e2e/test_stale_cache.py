"""A real API server's watch cache stalls, or outlives a restore of etcd. Old figures never pass for new."""

import pytest

from tests.support.etcd_proxy import EtcdProxy
from tests.support.manifests import node, pod
from tests.support.waiting import eventually

CPU = {"resource": "cpu"}

pytestmark = pytest.mark.parametrize("etcd", ["etcd", "etcd-3.4"], ids=["etcd 3.5", "etcd 3.4"])


def one_core(name):
    return pod(name, node="a", requests={"cpu": "1"})


@pytest.fixture
def cluster(start_plane, etcd):
    cluster = start_plane(usage=None, etcd=etcd)
    cluster.create(node("a", cpu="64"), one_core("first"))
    return cluster


def test_what_a_stalled_cache_misses_is_found_by_a_list(cluster, watch):
    with EtcdProxy(cluster.etcd_port) as proxy:
        second = cluster.second_api_server(proxy.port), cluster.context()[1]
        exporter = watch(timing={"watch": 6}, second=second)
        cluster.create(one_core("seen"))
        exporter.shows("kubecap_cluster_requests", 2, **CPU)

        proxy.stalled = True
        cluster.create(*(one_core(f"missed-{number}") for number in range(6)))
        exporter.shows("kubecap_cluster_requests", 8, **CPU)
        cached = cluster.kubectl(
            "--server", second[0]["server"], "get", "--raw=/api/v1/pods?resourceVersion=0"
        )
        assert '"seen"' in cached.stdout
        assert "missed" not in cached.stdout


def test_a_restore_takes_the_cluster_down_until_its_api_server_restarts(cluster, watch):
    context = cluster.context()
    cluster.back_up()
    exporter = watch(timing={"watch": 6}, restored=context)
    cluster.create(*(one_core(f"lost-{number}") for number in range(10)))
    exporter.shows("kubecap_cluster_requests", 11, **CPU)

    cluster.restore()
    eventually(
        lambda: exporter.scrape().value("kubecap_source_errors_total", source="pods", reason="inconsistent")
    )
    scrape = exporter.scrape()
    assert (scrape.value("kubecap_cluster_up"), scrape.samples("kubecap_namespace_requests")) == (0, [])
    assert "restart the API servers" in exporter.log

    cluster.restart()
    exporter.shows("kubecap_cluster_requests", 1, **CPU)
    exporter.shows("kubecap_cluster_up", 1)
