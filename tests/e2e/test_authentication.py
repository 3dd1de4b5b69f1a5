"""Each kind of credential authenticates to a real API server, as kubectl does with the same kubeconfig."""

import itertools
import json
import sys

import pytest
import trustme
import yaml

from tests.support.control_plane import inline, write_kubeconfig
from tests.support.manifests import RELEASED_RULES, kubeconfig, node, rule
from tests.support.process import run
from tests.support.tools import tool

EXEC_API = "client.authentication.k8s.io/v1"


def token_file(plane, folder):
    (folder / "token").write_text(plane.user()[1] + "\n")
    return {"tokenFile": "token"}


def inline_certificate(plane, folder):
    issued = plane.client_certificate(plane.user()[0])
    return {
        "client-certificate-data": inline(issued.cert_chain_pems[0]),
        "client-key-data": inline(issued.private_key_pem),
    }


def certificate_files(plane, folder):
    issued = plane.client_certificate(plane.user()[0])
    issued.cert_chain_pems[0].write_to_path(folder / "client.crt")
    issued.private_key_pem.write_to_path(folder / "client.key")
    return {"client-certificate": "client.crt", "client-key": "client.key"}


def plugin(folder, **status):
    """An exec plugin that prints a file, which a later call can replace."""
    credential = folder / "credential.json"
    credential.write_text(json.dumps({"apiVersion": EXEC_API, "kind": "ExecCredential", "status": status}))
    command = {
        "command": sys.executable,
        "args": ["-c", "import os; print(open(os.environ['CREDENTIAL']).read())"],
        "env": [{"name": "CREDENTIAL", "value": str(credential)}],
    }
    return {"exec": {"apiVersion": EXEC_API, "interactiveMode": "Never", **command}}


def plugin_token(plane, folder):
    return plugin(folder, token=plane.user()[1])


def plugin_certificate(plane, folder):
    issued = plane.client_certificate(plane.user()[0])
    certificate, key = (pem.bytes().decode() for pem in [issued.cert_chain_pems[0], issued.private_key_pem])
    return plugin(folder, clientCertificateData=certificate, clientKeyData=key)


def impersonated_user(plane, folder):
    reader, _ = plane.user()
    _, token = plane.user([rule("impersonate", "users") | {"resourceNames": [reader]}])
    return {"token": token, "as": reader}


def impersonated_groups(plane, folder):
    """Only the last group has any permissions."""
    return {"token": plane.admin_token, "as": "nobody", "as-groups": ["visitors", "system:masters"]}


@pytest.mark.parametrize(
    "credential",
    [
        token_file,
        inline_certificate,
        certificate_files,
        plugin_token,
        plugin_certificate,
        impersonated_user,
        impersonated_groups,
    ],
)
def test_a_credential_that_serves_kubectl_serves_kubecap(plane, watch, tmp_path, credential):
    plane.create(node("a", cpu="6"))
    plane.usage.set_node("a", "2", "1Gi")
    exporter = watch(real=(plane.cluster, credential(plane, tmp_path)))

    listed = run([tool("kubectl"), "--kubeconfig=kubeconfig", "get", "nodes", "--output=name"], tmp_path)
    assert listed.stdout == "node/a\n", listed.stderr
    exporter.shows("kubecap_cluster_free", 6, resource="cpu")
    exporter.shows("kubecap_cluster_usage", 2, resource="cpu")


def fails_for(exporter, reason):
    def counted():
        return exporter.scrape().value("kubecap_source_errors_total", source="pods", reason=reason)

    exporter.wait_until(counted)
    return exporter.scrape().value("kubecap_cluster_up") == 0


def test_impersonation_gives_up_the_permissions_of_the_real_user(plane, watch):
    exporter = watch(real=(plane.cluster, {"token": plane.admin_token, "as": "nobody"}))
    assert fails_for(exporter, "forbidden")


def test_a_plugin_is_asked_again_when_its_token_is_refused(plane, watch, tmp_path):
    exporter = watch(real=(plane.cluster, plugin(tmp_path, token="a-revoked-token")))
    assert fails_for(exporter, "unauthorized")

    plugin_token(plane, tmp_path)
    exporter.shows("kubecap_cluster_up", 1)
    assert "a-revoked-token" not in exporter.log


def test_a_server_signed_by_another_ca_is_refused(plane, watch):
    cluster, user = plane.context()
    exporter = watch(real=(cluster | {"certificate-authority-data": inline(trustme.CA().cert_pem)}, user))
    assert fails_for(exporter, "tls")


def odd_kubeconfigs(plane):
    token, numbers = plane.user()[1], itertools.count()

    def written(cluster=None, user=None):
        # Each has its own user, since clusters that are reached alike count as one.
        context = plane.cluster | (cluster or {}), user or {"token": token}
        return yaml.safe_dump(kubeconfig(**{f"user-{next(numbers)}": context}))

    oidc = {"idp-issuer-url": plane.url, "client-id": "kubecap", "id-token": service_account_token(plane)}
    return {
        "binary": written(
            {"certificate-authority-data": plane.cluster["certificate-authority-data"].encode()}
        ),
        "query": written({"server": f"{plane.url}/?next=https://a#b"}),
        "missing-token-file": written(user={"token": token, "tokenFile": "gone"}),
        "key-alone": written(user={"token": token, "client-key-data": "a2V5"}),
        "oidc": written(user={"auth-provider": {"name": "oidc", "config": oidc}}),
        "repeated-key": "current-context: gone\n" + written(),
        "second-document": written() + "---\n[oops",
    }


def service_account_token(plane):
    """A JWT that the server accepts, as an OIDC token would be."""
    plane.apply(
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "jwt", "namespace": "default"}}
    )
    plane.grant("system:serviceaccount:default:jwt", RELEASED_RULES)
    return plane.kubectl("create", "token", "jwt").stdout.strip()


def test_an_odd_kubeconfig_that_serves_kubectl_serves_kubecap(plane, kubecap, tmp_path):
    plane.create(node("a"))
    plane.usage.set_node("a", "2", "1Gi")
    (folder := tmp_path / "odd").mkdir()
    files = odd_kubeconfigs(plane)
    for name, content in files.items():
        (folder / name).write_text(content)
        listed = run([tool("kubectl"), f"--kubeconfig={folder / name}", "get", "nodes", "-oname"], tmp_path)
        assert listed.stdout == "node/a\n", (name, listed.stderr)
    (tmp_path / "config.yaml").write_text("clusters: [{from: kubeconfig, path: odd, name_from: file}]")
    done = kubecap("top", "node", "--no-headers", "--config.file=config.yaml")
    assert sorted(line.split()[1] for line in done.stdout.splitlines()) == sorted(files), done.stderr


def test_a_refused_impersonation_is_named(plane, kubecap, tmp_path):
    write_kubeconfig(tmp_path / "as", real=(plane.cluster, {"token": plane.user()[1], "as": "admin"}))
    [error] = kubecap("top", "node", "--kubeconfig=as").stderr.splitlines()
    assert "no permission to impersonate" in error
