"""What the chart makes of its values."""

import json
import re
from functools import partial
from typing import get_args

import pytest
import yaml

from deploy.alerts import ALERTS
from deploy.generate import rules_file
from exporter import __version__
from exporter.config.entries import AnyEntry, InClusterEntry, KubeconfigEntry
from exporter.config.settings import Settings
from exporter.kube.kinds.table import KINDS
from grafana.render import dashboards
from tests.deploy import chart
from tests.deploy.chart import CHART, MONITORED, TLS, helm, of_kind, pod_spec, the, workloads
from tests.support.tools import ROOT

PODS = {"list pods", "watch pods", "list pods.metrics.k8s.io"}
NODES = {"list nodes", "watch nodes", "list nodes.metrics.k8s.io"}
SECRETS = {"list secrets"}
NO_LOCAL = {"localCluster": {"enabled": False}}
DEFAULTS = yaml.safe_load((CHART / "values.yaml").read_text())
VERIFIED = {"serverName": "kubecap.monitoring.svc"}
CERTIFIED = VERIFIED | {"cert": {"secret": {"name": "prometheus", "key": "tls.crt"}}}


@pytest.fixture
def render(tmp_path):
    return partial(chart.render, tmp_path)


def only(**entry):
    return NO_LOCAL | {"config": {"clusters": [{"from": entry.pop("source"), **entry}]}}


def scraped(web_config, **monitor):
    return {"webConfig": web_config, "prometheus": {"monitor": {"enabled": True, **monitor}}}


def optional(*, namespaced_only=False):
    kinds = [k for k in KINDS if not k.required and ((k.namespaced and not k.single) or not namespaced_only)]
    return {f"{verb} {kind.resource}" for kind in kinds for verb in kind.verbs}


def permissions(manifests):
    return {
        role["metadata"].get("namespace", "*"): {
            f"{verb} {resource}.{group}".rstrip(".")
            for rule in role["rules"]
            for verb in rule["verbs"]
            for resource in rule["resources"]
            for group in rule["apiGroups"]
        }
        for role in of_kind(manifests, "Role", "ClusterRole")
    }


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, {"*": PODS | NODES | optional()}),
        ({"config": {"skip_sources": ["*"]}}, {"*": PODS | NODES}),
        (
            {"config": {"skip_sources": ["*"], "export_labels": {"namespaces": ["team"]}}},
            {"*": PODS | NODES | {"list namespaces", "watch namespaces"}},
        ),
        (
            {"localCluster": {"namespaces": ["shop", "007"]}},
            dict.fromkeys(("shop", "007"), PODS | optional(namespaced_only=True)),
        ),
        (NO_LOCAL | {"kubeconfigSecrets": [{"secretName": "members"}]}, {}),
        (only(source="secrets", namespace="fleet"), {"fleet": SECRETS}),
        (only(source="secrets", namespace="*"), {"*": SECRETS}),
        (only(source="secrets", namespace="fleet", kubeconfig="/hub.yaml"), {}),
        (only(source="argocd"), {"argocd": SECRETS, "*": PODS | NODES | optional()}),
        (only(source="argocd", selector="env=prod"), {"argocd": SECRETS}),
    ],
)
def test_rbac_and_token_follow_the_features_that_are_on(render, values, expected):
    manifests = render(values)
    assert permissions(manifests) == expected
    assert pod_spec(manifests)["automountServiceAccountToken"] is bool(expected)


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ({}, "cluster-autoscaler-status"),
        ({"config": {"autoscaler_status": "ops/status"}}, "status"),
        ({"config": {"autoscaler_status": "ops/status"}, "localCluster": {"autoscaler_status": "a/b"}}, "b"),
    ],
)
def test_only_the_autoscalers_own_config_map_may_be_read(render, values, name):
    rules = the(render(values), "ClusterRole")["rules"]
    assert [rule["resourceNames"] for rule in rules if rule["resources"] == ["configmaps"]] == [[name]]


def test_the_pod_leaves_its_user_and_groups_to_the_image_or_to_openshift(render):
    spec = pod_spec(render({}))
    for context in (spec["securityContext"], spec["containers"][0]["securityContext"]):
        assert not context.keys() & {"runAsUser", "runAsGroup", "fsGroup", "supplementalGroups"}
    # runAsNonRoot refuses an image whose user is a name.
    assert re.search(r"^USER [1-9]\d*:\d+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)


def test_releases_of_one_name_in_two_namespaces_share_no_cluster_role(render):
    first, second = (the(render({}, namespace=name), "ClusterRole")["metadata"]["name"] for name in "ab")
    assert first != second


@pytest.mark.parametrize(
    ("tls", "probe", "scheme"),
    [
        (None, "HTTP", "http"),
        (TLS, "HTTPS", "https"),
        (TLS | {"client_auth_type": "VerifyClientCertIfGiven"}, "HTTPS", "https"),
        (TLS | {"client_auth_type": "RequireAndVerifyClientCert"}, None, "https"),
    ],
)
def test_probes_and_scrapes_follow_the_web_config(render, tls, probe, scheme):
    manifests = render(scraped({"tls_server_config": tls}, tlsConfig=CERTIFIED))
    [container] = pod_spec(manifests)["containers"]
    for check in (container["livenessProbe"], container["readinessProbe"]):
        assert check.get("httpGet", {}).get("scheme") == probe
        assert ("tcpSocket" in check) == (probe is None)
    assert the(manifests, "ServiceMonitor")["spec"]["endpoints"][0]["scheme"] == scheme


def test_each_replica_of_a_sharded_fleet_is_a_stateful_set_with_its_own_pods(render):
    sets = workloads(render({"shards": 3, "replicas": 2}))
    assert [(each["kind"], each["spec"]["replicas"]) for each in sets] == [("StatefulSet", 3)] * 2
    assert sets[0]["spec"]["selector"] != sets[1]["spec"]["selector"]


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ({}, f"kubecap:{__version__}"),
        ({"registry": "registry.example/ops", "tag": "1.10"}, "registry.example/ops/kubecap:1.10"),
        ({"tag": "1", "digest": "sha256:" + "0" * 64}, "kubecap@sha256:" + "0" * 64),
    ],
)
def test_the_image_is_named_by_its_parts(render, image, expected):
    assert pod_spec(render({"image": image}))["containers"][0]["image"] == expected


def test_the_chart_has_the_version_of_the_code():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["version"] == __version__


def without_content(values):
    """Each empty default as the bare key that is left when its example is commented out."""
    return {
        key: without_content(value)
        if isinstance(value, dict) and value
        else None
        if value in ({}, [], "")
        else value
        for key, value in values.items()
    }


@pytest.mark.parametrize("values", [{}, {"webConfig": {"http_server_config": {"http2": False}}}])
def test_an_empty_key_reads_like_its_empty_default(render, values):
    bare = without_content(DEFAULTS) | values
    for section in (bare["dashboards"], bare["networkPolicy"], *bare["prometheus"].values()):
        section["enabled"] = True
    assert render(bare) == render(MONITORED | {"networkPolicy": {"enabled": True}} | values)


def test_empty_keys_of_the_config_are_left_to_kubecap(render):
    manifests = render(MONITORED | {"config": dict.fromkeys(Settings.__struct_fields__)})
    assert the(manifests, "PrometheusRule") == the(render(MONITORED), "PrometheusRule")


def test_the_schema_knows_the_keys_that_kubecap_knows():
    schema = json.loads((CHART / "values.schema.json").read_text())["properties"]
    config, local, secret = schema["config"], schema["localCluster"], schema["kubeconfigSecrets"]["items"]
    assert config["properties"].keys() == set(Settings.__struct_fields__)
    assert local["properties"].keys() - {"enabled"} == set(InClusterEntry.__struct_fields__)
    assert secret["properties"].keys() ^ set(KubeconfigEntry.__struct_fields__) == {"secretName", "path"}
    sources = config["properties"]["clusters"]["items"]["properties"]["from"]["enum"]
    assert set(sources) == {entry.__struct_config__.tag for entry in get_args(AnyEntry)}


def test_each_release_is_a_scrape_job_of_its_own(render):
    def job(**names):
        [endpoint] = the(render(MONITORED, **names), "ServiceMonitor")["spec"]["endpoints"]
        return next(
            step["replacement"] for step in endpoint["relabelings"] if step.get("targetLabel") == "job"
        )

    assert len({job(), job(namespace="other"), job(release="other")}) == 3


def test_large_numbers_in_the_config_stay_whole(render):
    manifests = render({"config": {"reclaim": {"reserved": {"memory": 2_000_000_000}}}})
    assert "memory: 2000000000\n" in the(manifests, "ConfigMap")["data"]["kubecap.yaml"]


@pytest.mark.parametrize("label", [None, "member"])
def test_rules_and_dashboards_are_those_of_the_tree_for_the_cluster_label(render, label):
    manifests = render(MONITORED | {"config": {"cluster_label": label} if label else {}})
    shipped = {
        name: json.loads(text)
        for config_map in of_kind(manifests, "ConfigMap")
        if config_map["metadata"]["labels"].get("grafana_dashboard") == "1"
        for name, text in config_map["data"].items()
    }
    assert shipped == {name: json.loads(text) for name, text in dashboards(label or "cluster").items()}
    assert the(manifests, "PrometheusRule")["spec"] == yaml.safe_load(rules_file(label or "cluster"))


def test_alerts_can_be_left_out_and_link_to_the_readers_own_runbooks(render):
    disabled = ["KubecapAbsent", "KubecapLastingWaste"]
    rules = {"enabled": True, "disabled": disabled, "runbookUrl": "https://wiki.example/kubecap"}
    groups = the(render({"prometheus": {"rules": rules}}), "PrometheusRule")["spec"]["groups"]
    alerts = [rule for group in groups for rule in group["rules"] if "alert" in rule]
    links = {rule["alert"]: rule["annotations"]["runbook_url"] for rule in alerts}
    assert links.keys() == {alert.name for alert in ALERTS} - set(disabled)
    assert links["KubecapClusterDown"] == "https://wiki.example/kubecap#kubecapclusterdown"


CLIENTS = {
    "client_auth_type": "VerifyClientCertIfGiven",
    "client_ca_file": "ca",
    "client_allowed_sans": ["a"],
}
SIGNED_IN = {"webConfig": {"tls_server_config": TLS | CLIENTS}}
USERS = {"basic_auth_users": {"prometheus": "hash"}}
PASSWORD = {"password": {"name": "login", "key": "password"}}
MUTUAL = {"tls_server_config": TLS | {"client_auth_type": "RequireAndVerifyClientCert"}}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"replicaCount": 2}, "replicaCount"),
        ({"shards": 0}, "shards"),
        ({"shards": 2, "replicas": None}, "missing property 'replicas'"),
        ({"prometheus": None}, "missing property 'prometheus'"),
        ({"localCluster": {"namespace": ["shop"]}}, "'namespace' not allowed"),
        ({"kubeconfigSecrets": [{"secretName": "a", "path": "b"}]}, "'path' not allowed"),
        ({"config": {"detial": "pod"}}, "'detial' not allowed"),
        ({"resources": {"limit": {"memory": "1Gi"}}}, "'limit' not allowed"),
        (only(source="argo"), "argocd"),
        ({"config": {"cluster_label": "my-cluster"}}, "cluster_label"),
        (NO_LOCAL, "no cluster to watch"),
        (only(source="secrets"), "needs a namespace"),
        (only(source="argocd", namespace="*"), "takes one namespace"),
        (only(source="karmada"), "needs the kubeconfig"),
        ({"serviceAccount": {"create": False}}, "serviceAccount.name"),
        ({"prometheus": {"rules": {"enabled": True, "disabled": ["Absent"]}}}, "no such alert: Absent"),
        (scraped(USERS), "basicAuth"),
        (scraped(MUTUAL | USERS, tlsConfig=CERTIFIED), "basicAuth"),
        (scraped({"tls_server_config": TLS}), "serverName"),
        (scraped(SIGNED_IN["webConfig"], tlsConfig=VERIFIED, basicAuth=PASSWORD), "tlsConfig.cert"),
        (scraped(MUTUAL | USERS, tlsConfig=VERIFIED, basicAuth=PASSWORD), "tlsConfig.cert"),
        ({"metricsApi": {"enabled": True}}, "client_ca_file"),
        (SIGNED_IN | {"metricsApi": {"enabled": True}}, "caBundle"),
        (SIGNED_IN | {"metricsApi": {"enabled": True}, "shards": 2}, "shards: 1"),
        (
            SIGNED_IN
            | {"metricsApi": {"enabled": True, "caBundle": "ca"}, "networkPolicy": {"enabled": True}},
            "networkPolicy.from",
        ),
    ],
)
def test_values_that_cannot_work_are_refused_by_name(tmp_path, values, cause):
    result = helm(tmp_path, values, "template")
    assert result.returncode != 0
    assert cause in result.stderr


def test_a_password_is_enough_where_a_certificate_is_optional(render):
    values = scraped(SIGNED_IN["webConfig"] | USERS, tlsConfig=VERIFIED, basicAuth=PASSWORD)
    [endpoint] = the(render(values), "ServiceMonitor")["spec"]["endpoints"]
    assert (endpoint["tlsConfig"], endpoint["basicAuth"]) == (VERIFIED, PASSWORD)
