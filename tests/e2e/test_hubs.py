"""Real clusters found through a real hub, with only the RBAC permissions that docs/clusters.md lists."""

import pytest

from tests.discovery.documented import rules_of
from tests.discovery.inventories import argo_secret, kubeconfig_secret, login_command, member
from tests.discovery.karmada import Karmada
from tests.support.control_plane import ControlPlane, inline, write_kubeconfig
from tests.support.manifests import node, pod, rule
from tests.support.waiting import eventually

READER = rules_of("kubecap-reader")


@pytest.fixture(scope="module")
def second_plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("second")) as plane:
        yield plane


@pytest.fixture
def east(plane):
    plane.create(node("a", cpu="8"), pod("web", node="a", requests={"cpu": "1"}))
    plane.usage.set_node("a", "3", "1Gi")
    return plane


@pytest.fixture
def west(second_plane):
    second_plane.reset()
    second_plane.create(node("a", cpu="16"), pod("web", node="a", requests={"cpu": "2"}))
    return second_plane


@pytest.fixture
def discover(serve, tmp_path):
    def discover(kind, hub, **entry):
        path = write_kubeconfig(tmp_path / "hub", hub=hub)
        return serve(
            config={"clusters": [{"from": kind, "kubeconfig": str(path), **entry}], "interval": "1s"}
        )

    return discover


def identity(pem):
    return {
        "client-certificate-data": inline(pem.cert_chain_pems[0]),
        "client-key-data": inline(pem.private_key_pem),
    }


def shows_requests(exporter, cluster, cores, **labels):
    return exporter.shows("kubecap_cluster_requests", cores, cluster=cluster, resource="cpu", **labels)


def test_a_secret_brings_a_cluster_in_rotates_its_token_and_takes_it_out(discover, east, west, kubecap):
    east.apply(kubeconfig_secret("east", "members", east.context(READER)))
    exporter = discover(
        "secrets", east.context(rules_of("kubecap-secrets"), ["members"]), namespace="members"
    )
    shows_requests(exporter, "east", 1)

    old_user, old_token = west.user(READER)
    east.apply(kubeconfig_secret("west", "members", (west.cluster, {"token": old_token})))
    shows_requests(exporter, "west", 2)
    check = kubecap("check", f"--config.file={exporter.config_path}")
    assert (check.returncode, "west (127.0.0.1:" in check.stdout) == (0, True), check.stdout

    # The restart ends the old token's watches, which would outlive its permissions.
    west.request("DELETE", f"/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/{old_user}")
    west.restart()
    exporter.shows("kubecap_cluster_up", 0, cluster="west")
    west.create(pod("new", node="a", requests={"cpu": "4"}))
    _, new_token = west.user(READER)
    rotated = kubeconfig_secret("west", "members", (west.cluster, {"token": new_token}))
    east.apply(rotated)
    shows_requests(exporter, "west", 6)
    exporter.shows("kubecap_cluster_up", 1, cluster="west")

    east.delete(rotated)
    scrape = exporter.shows("kubecap_cluster_up", None, cluster="west")
    assert 'cluster="west"' not in scrape.text
    assert scrape.value("kubecap_cluster_up", cluster="east") == 1
    assert scrape.value("kubecap_discovery_up", discovery="secrets") == 1
    assert not any(token in exporter.log for token in (old_token, new_token))


def test_argo_cds_clusters_authenticate_by_token_by_our_login_or_as_the_hub(discover, east, west, tmp_path):
    tls = {"tlsClientConfig": {"caData": west.cluster["certificate-authority-data"]}}
    theirs, *args = login_command(tmp_path / "their-runs", west.admin_token)
    cloud = tls | {"execProviderConfig": {"command": theirs, "args": [*args, "--cluster-name", "shop"]}}
    team = tls | {"bearerToken": west.user(READER, ["default"])[1]}
    east.apply(
        argo_secret("cloud", "gitops", west.url, cloud, {"env": "prod"}),
        argo_secret("team", "gitops", west.url, team, namespaces="default"),
        argo_secret("unserved", "gitops", east.url, cloud),
    )
    user, token = east.user(READER)
    east.grant(user, rules_of("kubecap-secrets"), "gitops")
    ours = [*login_command(tmp_path / "our-runs", west.user(READER)[1]), "{aws_cluster}"]
    logins = [{"servers": [west.url], "command": ours, "trust_secret_ca": True}]
    hub = east.cluster, {"token": token}
    exporter = discover("argocd", hub, namespace="gitops", logins=logins, labels_from=["env"])

    shows_requests(exporter, "in-cluster", 1)
    shows_requests(exporter, "cloud", 2, env="prod")
    exporter.shows("kubecap_namespace_requests", 2, cluster="team", resource="cpu")
    ups = {"in-cluster": 1, "cloud": 1, "team": 1, "unserved": 0}
    eventually(lambda: exporter.scrape().by("kubecap_cluster_up", "cluster"), equals=ups)
    eventually(lambda: "no entry of `logins` serves" in exporter.log)
    assert (tmp_path / "our-runs").read_text() == "shop\n"
    assert not (tmp_path / "their-runs").exists()


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("hub"), usage=None) as plane:
        yield plane


def test_karmadas_members_are_listed_and_watched_through_its_proxy(discover, hub, east, west):
    user, pem = "karmada-reader", hub.client_certificate("karmada-reader")
    hub.grant(user, rules_of("kubecap-karmada"))
    with Karmada().behind(hub) as karmada:
        karmada.planes = {"east": east, "west": west}
        for plane in (east, west):
            plane.grant(user, READER)
        karmada.members = [member("east", region="eu"), member("down", ready="False")]
        exporter = discover("karmada", (hub.cluster, identity(pem)), labels_from=["region"])
        shows_requests(exporter, "east", 1, region="eu")
        exporter.shows("kubecap_cluster_usage", 3, cluster="east", resource="cpu")
        exporter.shows("kubecap_cluster_up", 0, cluster="down")

        karmada.members = [*karmada.members, member("west")]
        shows_requests(exporter, "west", 2)
        eventually(lambda: ("west", "api/v1/pods", True) in karmada.proxied)
        lists = karmada.proxied.count(("west", "api/v1/pods", False))
        west.create(pod("new", node="a", requests={"cpu": "4"}))
        shows_requests(exporter, "west", 6)
        assert karmada.proxied.count(("west", "api/v1/pods", False)) == lists, "the watch did not bring it"

        karmada.status = 503
        scrape = exporter.shows("kubecap_discovery_up", 0, discovery="karmada")
        assert scrape.by("kubecap_cluster_up", "cluster") == {"east": 1, "west": 1, "down": 0}

        karmada.members, karmada.status = [member("west", ready="False")], 200
        scrape = exporter.shows("kubecap_cluster_up", 0, cluster="west")
        assert scrape.by("kubecap_cluster_requests", "cluster", resource="cpu") == {"west": 6}
        karmada.members = [member("west")]
        exporter.shows("kubecap_cluster_up", 1, cluster="west")
        assert {name for name, *_ in karmada.proxied} == {"east", "west"}


def test_a_login_with_our_own_ca_trusts_no_other(discover, east, west, tmp_path):
    """Both Secrets bring the CA of their server, but the operator vouches only for east's."""
    for name, plane in {"east": east, "west": west}.items():
        tls = {"caData": plane.cluster["certificate-authority-data"]}
        east.apply(argo_secret(name, "pinned", plane.url, {"tlsClientConfig": tls, "awsAuthConfig": {}}))
    login = {
        "servers": [east.url, west.url],
        "command": login_command(tmp_path / "runs", east.user(READER)[1]),
        "certificate_authority": str(east.folder / "ca.pem"),
    }
    hub = east.context(rules_of("kubecap-secrets"), ["pinned"])
    exporter = discover("argocd", hub, namespace="pinned", logins=[login])
    shows_requests(exporter, "east", 1)
    errors = eventually(lambda: exporter.scrape().samples("kubecap_source_errors_total", cluster="west"))
    assert {each.labels["reason"] for each in errors if each.value} == {"tls"}


def test_a_kubeconfig_for_karmada_gives_its_members_and_each_denial_is_named(
    hub, east, west, kubecap, serve, tmp_path
):
    user, pem = "operator", hub.client_certificate("operator")
    flag = f"--kubeconfig={write_kubeconfig(tmp_path / 'karmada', karmada=(hub.cluster, identity(pem)))}"
    west.usage.set_node("a", "5", "1Gi")

    def error_of(*command):
        done = kubecap(*command or ("top", "node"), flag)
        assert done.returncode == 1
        return done.stdout + done.stderr

    with Karmada().behind(hub) as karmada:
        karmada.planes, karmada.members = {"east": east, "west": west}, [member("east"), member("west")]
        assert "no permission to list clusters.cluster.karmada.io" in error_of()
        hub.grant(user, [rule("list", "clusters", "cluster.karmada.io")])
        said = error_of("top", "pod")
        assert said.count("no permission to get clusters/proxy") == len(said.splitlines()) == 2

        hub.grant(user, rules_of("kubecap-karmada"))
        karmada.impersonator = east.user([])[1]
        assert "FAIL  authorized: the member does not let Karmada impersonate" in error_of("check")
        karmada.impersonator = None
        assert "grant that RBAC permission in the member" in error_of()

        for plane in (east, west):
            plane.grant(user, READER)
        done = kubecap("top", "node", "--no-headers", flag)
        rows = [line.split()[:3] for line in done.stdout.splitlines()]
        assert (rows, done.stderr) == ([["a", "east", "3000m"], ["a", "west", "5000m"]], "")
        exporter = serve(flag)
        requests = lambda: exporter.scrape().by("kubecap_cluster_requests", "cluster", resource="cpu")  # noqa: E731
        eventually(requests, equals={"east": 1, "west": 2})
        exporter.stop()

        hub.create(node("own"))
        checked = kubecap("check", f"--kubeconfig={hub.kubeconfig}").stdout
        assert "admin (127.0.0.1" in checked, "with nodes, it is a cluster like any other"
        hub.reset()

        karmada.is_down = True
        assert "(HTTP 503); check that karmada-aggregated-apiserver is" in error_of()
