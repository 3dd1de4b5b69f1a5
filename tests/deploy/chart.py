"""Runs Helm on the chart, and picks objects out of what it renders."""

import yaml

from tests.support.process import run
from tests.support.tools import ROOT, tool

CHART = ROOT / "deploy/chart"
MONITORED = {
    "prometheus": {"monitor": {"enabled": True}, "rules": {"enabled": True}},
    "dashboards": {"enabled": True},
}
TLS = {"cert_file": "/etc/kubecap/tls/tls.crt", "key_file": "/etc/kubecap/tls/tls.key"}


def helm(folder, values, *args):
    (folder / "values.yaml").write_text(yaml.safe_dump(values))
    return run([tool("helm"), *args, CHART, "--values=values.yaml"], folder)


def manifests_of(result):
    assert result.returncode == 0, result.stderr
    return [manifest for manifest in yaml.safe_load_all(result.stdout) if manifest]


def render(folder, values, release="kubecap", namespace="monitoring"):
    return manifests_of(helm(folder, values, "template", release, f"--namespace={namespace}"))


def of_kind(manifests, *kinds):
    return [manifest for manifest in manifests if manifest["kind"] in kinds]


def the(manifests, kind):
    [manifest] = of_kind(manifests, kind)
    return manifest


def workloads(manifests):
    return of_kind(manifests, "Deployment", "StatefulSet")


def pod_spec(manifests):
    return workloads(manifests)[0]["spec"]["template"]["spec"]


def stub_crd(kind, group="monitoring.coreos.com", version="v1", *, namespaced=True):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": f"{plural}.{group}",
            "annotations": {"api-approved.kubernetes.io": "unapproved"},
        },
        "spec": {
            "group": group,
            "scope": "Namespaced" if namespaced else "Cluster",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }
