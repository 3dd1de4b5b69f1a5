"""The chart and the plain manifests on a real API server, and kubecap running as they say."""

import base64
import copy

import bcrypt
import pytest
import yaml

from tests.deploy.chart import MONITORED, TLS, helm, manifests_of, stub_crd, the, workloads
from tests.deploy.kubelet import run_pod
from tests.deploy.scrapes import settled
from tests.support.admin import ApiError
from tests.support.control_plane import FRONT_PROXY_NAME, ControlPlane
from tests.support.manifests import kubeconfig, node, pod
from tests.support.process import run
from tests.support.tools import ROOT, tool
from tests.support.waiting import eventually

RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}


def namespace(name, labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def secret(home, name, files, labels=None):
    metadata = {"name": name, "namespace": home, "labels": labels or {}}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": files}


def tls_secret(plane, home):
    certificate = plane.ca.issue_cert("127.0.0.1")
    pems = {
        "tls.crt": certificate.cert_chain_pems[0],
        "tls.key": certificate.private_key_pem,
        "front-proxy-ca.crt": plane.front_proxy_ca.cert_pem,
    }
    return secret(home, "tls", {name: pem.bytes().decode() for name, pem in pems.items()})


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its own, since releases leave cluster-wide objects. One node of 4 cores, one pod that requests 1."""
    with ControlPlane(tmp_path_factory.mktemp("plane")) as plane:
        plane.apply(stub_crd("ServiceMonitor"), stub_crd("PrometheusRule"))
        plane.create(node("n1"), pod("web", namespace="shop", node="n1", requests={"cpu": "1"}))
        plane.patch(namespace("shop", {}), {"metadata": {"labels": {"team": "sales"}}})
        plane.usage.set_node("n1", "500m", "1Gi")
        plane.usage.set_pod("web", namespace="shop", app=("200m", "100Mi"))
        eventually(lambda: len(plane.get("/apis/monitoring.coreos.com/v1")["resources"]), equals=2)
        yield plane


def admit(plane, workload, **security):
    """No controller runs, so Pod Security sees the template only if we make a Pod of it."""
    template = copy.deepcopy(workload["spec"]["template"])
    template["spec"]["containers"][0]["securityContext"] |= security
    template["metadata"]["name"] = "candidate"
    path = f"/api/v1/namespaces/{workload['metadata']['namespace']}/pods?dryRun=All"
    plane.request("POST", path, {"apiVersion": "v1", "kind": "Pod", **template})


def assert_restricted(plane, workload):
    admit(plane, workload)
    with pytest.raises(ApiError, match=r'violates PodSecurity ."restricted'):
        admit(plane, workload, allowPrivilegeEscalation=True, capabilities={"add": ["SYS_ADMIN"]})


@pytest.fixture
def install(tmp_path):
    """Lints and installs a release in a restricted namespace, and returns its objects."""

    def install(plane, name, values):
        plane.create(namespace(name, RESTRICTED))
        target = [f"--kubeconfig={plane.kubeconfig}", f"--namespace={name}"]
        for command in (["lint", "--strict"], ["install", "kubecap", *target]):
            result = helm(tmp_path, values, *command)
            assert result.returncode == 0, result.stdout + result.stderr
        manifests = manifests_of(run([tool("helm"), "get", "manifest", "kubecap", *target], tmp_path))
        for workload in workloads(manifests):
            assert_restricted(plane, workload)
        return manifests

    return install


def assert_every_figure(exporter, name, **options):
    scrape = settled(exporter, name, **options)
    cpu = {"cluster": name, "resource": "cpu"}
    assert set(scrape.by("kubecap_source_up", "source", cluster=name).values()) == {1}
    assert scrape.samples("kubecap_source_skipped", reason="forbidden") == []
    assert scrape.value("kubecap_cluster_schedulable", **cpu) == 3
    assert scrape.value("kubecap_cluster_usage", **cpu) == 0.5
    assert scrape.value("kubecap_namespace_usage", **cpu) == 0.2
    return scrape


def test_the_default_release_gets_every_figure_and_passes_its_probes(cluster, install, start):
    deployment = the(install(cluster, "plain", {}), "Deployment")
    exporter = start(run_pod, cluster, deployment)
    assert_every_figure(exporter, "local")
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    for probe in ("livenessProbe", "readinessProbe"):
        assert exporter.get(container[probe]["httpGet"]["path"]).status == 200


def test_a_release_for_one_namespace_reads_it_with_a_role(cluster, install, start):
    manifests = install(cluster, "tenant", {"localCluster": {"namespaces": ["shop"]}})
    exporter = start(run_pod, cluster, the(manifests, "Deployment"))
    scrape = exporter.shows("kubecap_namespace_usage", 0.2, namespace="shop", resource="cpu")
    assert "nodes" not in scrape.by("kubecap_source_up", "source")
    assert scrape.samples("kubecap_source_skipped", reason="forbidden") == []


def test_a_release_with_every_option_serves_over_tls_with_a_password(cluster, install, start):
    monitor = {
        "enabled": True,
        "tlsConfig": {"serverName": "kubecap.full.svc"},
        "basicAuth": {"password": {"name": "login", "key": "password"}},
    }
    values = MONITORED | {
        "replicas": 2,
        "config": {"export_labels": {"namespaces": ["team"]}},
        "prometheus": {"monitor": monitor, "rules": {"enabled": True}},
        "tlsSecret": "tls",
        "webConfig": {
            "tls_server_config": TLS,
            "basic_auth_users": {"prometheus": bcrypt.hashpw(b"open", bcrypt.gensalt(4)).decode()},
        },
        "podDisruptionBudget": {"maxUnavailable": 1},
        "networkPolicy": {"enabled": True, "egress": [{"ports": [{"port": 443}]}]},
        "extraArgs": ["--detail=pod"],
        "env": [{"name": "TZ", "value": "UTC"}],
        "volumes": [{"name": "cache", "emptyDir": {}}],
        "volumeMounts": [{"name": "cache", "mountPath": "/cache"}],
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": [{"operator": "Exists"}],
    }
    manifests = install(cluster, "full", values)
    cluster.create(tls_secret(cluster, "full"))
    exporter = start(run_pod, cluster, the(manifests, "Deployment"))

    login = {"Authorization": "Basic " + base64.b64encode(b"prometheus:open").decode()}
    scrape = assert_every_figure(exporter, "local", tls=cluster.tls, headers=login)
    assert scrape.value("kubecap_pod_requests", resource="cpu", label_team="sales") == 1
    assert exporter.get("/metrics", tls=cluster.tls).status == 401
    assert exporter.get("/readyz", tls=cluster.tls).status == 200


def test_shards_divide_the_clusters_of_mounted_and_discovered_secrets(cluster, install, start):
    values = {
        "shards": 2,
        "replicas": 2,
        "localCluster": {"enabled": False},
        # One Secret may serve several entries, and is mounted once.
        "kubeconfigSecrets": [{"secretName": "members", "contexts": [name]} for name in "ab"],
        "config": {"clusters": [{"from": "secrets", "namespace": "hub"}]},
    }
    first, _ = workloads(install(cluster, "hub", values))
    files = {name: yaml.safe_dump(kubeconfig(**{name: cluster.context()})) for name in ("a", "b", "c")}
    cluster.create(
        secret("hub", "members", {"a.yaml": files["a"], "b.yaml": files["b"]}),
        secret("hub", "c", {"value": files["c"]}, {"kubecap/cluster": "c"}),
    )
    shards = [start(run_pod, cluster, first, ordinal) for ordinal in (0, 1)]

    def read():
        return sorted(
            pair for shard in shards for pair in shard.scrape().by("kubecap_cluster_up", "cluster").items()
        )

    eventually(read, equals=[("a", 1), ("b", 1), ("c", 1)])
    assert [shard.scrape().value("kubecap_shard") for shard in shards] == [0, 1]


def test_a_hub_registers_the_fleets_metrics_api(start_plane, install, start):
    hub = start_plane(usage=None)
    signed_in = {
        "client_auth_type": "VerifyClientCertIfGiven",
        "client_ca_file": "/etc/kubecap/tls/front-proxy-ca.crt",
        "client_allowed_sans": [FRONT_PROXY_NAME],
    }
    values = {
        "tlsSecret": "tls",
        "webConfig": {"tls_server_config": TLS | signed_in},
        "metricsApi": {"enabled": True, "caBundle": hub.ca.cert_pem.bytes().decode()},
    }
    manifests = install(hub, "hub", values)
    hub.create(tls_secret(hub, "hub"))
    exporter = start(run_pod, hub, the(manifests, "Deployment"))

    service = hub.get("/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.metrics.k8s.io")["spec"]["service"]
    assert service == {"namespace": "hub", "name": "kubecap", "port": 19817}
    hub.tls.load_cert_chain(hub.folder / "front-proxy.pem")
    assert exporter.get("/apis/metrics.k8s.io/v1beta1", tls=hub.tls).json()["kind"] == "APIResourceList"


def test_the_plain_manifests_apply_and_get_every_figure(cluster, start):
    deployment = the(manifests_of(cluster.kubectl("kustomize", ROOT / "deploy/manifests")), "Deployment")
    applied = cluster.kubectl("apply", "-k", ROOT / "deploy/manifests")
    assert (applied.returncode, applied.stderr) == (0, "")
    assert_restricted(cluster, deployment)
    assert_every_figure(start(run_pod, cluster, deployment), "local")
