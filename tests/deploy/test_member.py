"""A member's account on a real API server: its RBAC, today's and the released one, and its kubeconfig."""

import os
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import trustme
import yaml

from exporter.kube.kinds.table import KINDS
from tests.deploy.chart import stub_crd
from tests.deploy.promtool import assert_rules, gives
from tests.deploy.scrapes import FOLLOWED, as_series, settled
from tests.support.control_plane import ControllerManager, ControlPlane, inline, write_kubeconfig
from tests.support.manifests import RELEASED_RULES, node, pod
from tests.support.process import run
from tests.support.tools import ROOT, tool
from tests.support.waiting import eventually

CUSTOM = [kind for kind in KINDS if kind.served_by and not kind.required]
RELEASED_MEASURES = "capacity allocatable requests limits usage free schedulable reclaimable idle pending"


@pytest.fixture(scope="module")
def member(tmp_path_factory):
    """It serves every kind, so that only RBAC can keep one from being read."""
    options = {"runtime-config": "api/all=true", "feature-gates": "DRADeviceTaints=true"}
    with ControlPlane(tmp_path_factory.mktemp("plane"), options=options) as plane:
        plane.apply(*(stub_crd(k.name, k.group, k.versions[0], namespaced=k.namespaced) for k in CUSTOM))
        for kind in CUSTOM:
            eventually(lambda kind=kind: plane.get(f"{kind.api()}/{kind.plural}"))
        plane.create(node("n1"), node("n2"), pod("web", node="n1", requests={"cpu": "1"}))
        for name in ("n1", "n2"):
            plane.usage.set_node(name, "500m", "1Gi")
        plane.usage.set_pod("web", app=("200m", "100Mi"))
        assert plane.kubectl("apply", "-f", ROOT / "deploy/member/rbac.yaml").returncode == 0
        keys = {"service-account-private-key-file": "signing.pem", "root-ca-file": "ca.pem"}
        with ControllerManager(plane, ["serviceaccount-token-controller"], keys):
            eventually(
                lambda: "data" in plane.get("/api/v1/namespaces/kubecap-reader/secrets/kubecap-reader")
            )
        yield plane


@pytest.fixture
def script(tmp_path):
    path = os.pathsep.join([str(Path(tool("kubectl")).parent), *os.get_exec_path()])
    return lambda *args: run([ROOT / "deploy/member/kubeconfig.sh", *args], tmp_path, env={"PATH": path})


def saved(result, folder):
    assert result.returncode == 0, result.stderr
    (folder / "member.yaml").write_text(result.stdout)
    return f"--kubeconfig={folder / 'member.yaml'}"


def test_the_account_reads_every_kind_and_nothing_else(member, script, serve, tmp_path):
    flag = saved(script("east's", f"--kubeconfig={member.kubeconfig}"), tmp_path)
    scrape = settled(serve(flag), "east's")
    assert scrape.by("kubecap_source_up", "source").keys() == FOLLOWED
    assert scrape.value("kubecap_cluster_schedulable", resource="cpu") == 7

    def kubectl(*args):
        return run([tool("kubectl"), flag, *args], tmp_path)

    for kind in KINDS:
        if kind.source not in FOLLOWED:
            assert kubectl("get", "--raw", f"{kind.api()}/{kind.plural}").returncode == 0, kind.source
    for forbidden in (["get", "secrets", "-A"], ["get", "configmaps", "-A"], ["delete", "pod", "web"]):
        assert "Forbidden" in kubectl(*forbidden).stderr


def test_the_released_rbac_keeps_every_figure_logs_no_error_and_fires_nothing(member, serve, tmp_path):
    released = write_kubeconfig(tmp_path / "released.yaml", admin=member.context(RELEASED_RULES))
    config = {"interval": "200ms", "reclaim": {"warm_up": "0s"}}
    exporters = [serve(f"--kubeconfig={path}", config=config) for path in (released, member.kubeconfig)]
    old, new = (settled(exporter, "admin") for exporter in exporters)

    forbidden = old.by("kubecap_source_skipped", "source", reason="forbidden").keys()
    assert forbidden == FOLLOWED - {kind.source for kind in KINDS if kind.required}
    for measure in RELEASED_MEASURES.split():
        assert old.samples(f"kubecap_cluster_{measure}"), measure
        for name in (name for name in new.names if name.endswith(f"_{measure}")):
            assert old.samples(name) == new.samples(name), name
    assert all("level=info" in line for line in exporters[0].log.splitlines())
    assert_rules(tmp_path, as_series(old), 1, promql_expr_test=[gives("ALERTS", 1)])


@pytest.fixture
def proxy(member):
    """A kubeconfig's `cluster`. Like Rancher, it has a CA of its own and takes only its own users' tokens."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            known = self.headers["Authorization"] == "Bearer proxy-user"
            body = member.request("GET", self.path).body if known and "watch=" not in self.path else b""
            self.send_response(200 if known else 401)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        url = f"https://127.0.0.1:{server.server_port}"
        yield {"server": url, "certificate-authority-data": inline(authority.cert_pem)}
        server.shutdown()


def test_behind_a_proxy_the_script_fails_until_it_has_the_servers_own_url(member, proxy, script, tmp_path):
    path = write_kubeconfig(tmp_path / "proxied.yaml", proxied=(proxy, {"token": "proxy-user"}))
    refused = script("east", f"--kubeconfig={path}")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "give the API server's own URL" in refused.stderr

    unchecked = script("east", f"--kubeconfig={path}", "--no-check")
    assert yaml.safe_load(unchecked.stdout)["clusters"][0]["cluster"] == proxy

    flag = saved(script("east", member.url, f"--kubeconfig={path}"), tmp_path)
    assert run([tool("kubectl"), flag, "get", "nodes"], tmp_path).returncode == 0
