"""Kubeconfigs in the Secrets of a real API server."""

import asyncio

import pytest
import yaml

from exporter.errors import InputError
from exporter.kube.auth import cluster_config as access
from exporter.kube.sync import listing
from tests.discovery.documented import rules_of
from tests.discovery.inventories import kubeconfig_secret, secret
from tests.support.control_plane import write_kubeconfig
from tests.support.manifests import kubeconfig
from tests.support.waiting import eventually

SERVER, USER = GOOD = {"server": "https://east.example"}, {"token": "hunter2"}
EXEC = {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "login", "args": ["hunter2"]}}
CLUSTER_API = "cluster.x-k8s.io/cluster-name"
UNREADABLE = [
    "",
    "hunter2",
    "users: [{user: {token: hunter2",
    "users: !!python/name:hunter2 ''",
    "users: [{user: {token: [hunter2]}}]",
    "[" * 100,
    yaml.safe_dump(kubeconfig(a=GOOD, b=GOOD) | {"current-context": ""}),
]


@pytest.fixture
def store(session_plane, namespace):
    return lambda name, context, labels=None: session_plane.apply(
        kubeconfig_secret(name, namespace, context, labels)
    )


def names(found):
    return [cluster.name for cluster in found.clusters]


async def test_only_labelled_secrets_count_and_each_is_named_after_itself(finder, on_hub, store):
    store("east", GOOD, {"kubecap/cluster": "true", "env": "prod"})
    store("west-kubeconfig", GOOD)
    store("other", GOOD, {"app": "other"})
    found = await finder("secrets", **on_hub, labels_from=["env"]).find()
    assert [(each.name, each.labels) for each in found.clusters] == [("east", {"env": "prod"}), ("west", {})]
    assert (found.clusters[0].access.server, found.clusters[0].access.token) == (SERVER["server"], b"hunter2")


async def test_cluster_apis_other_secrets_are_passed_over(finder, on_hub, session_plane, namespace):
    labels = {CLUSTER_API: "shop"}
    rancher = {"server": "https://rancher.example/k8s/clusters/c-m-4x7"}
    session_plane.apply(
        kubeconfig_secret("shop-kubeconfig", namespace, (rancher, USER), labels),
        kubeconfig_secret("shop-user-kubeconfig", namespace, (rancher, EXEC), labels),
        kubeconfig_secret("end-user-kubeconfig", namespace, GOOD, {CLUSTER_API: "end-user"}),
        secret("shop-ca", namespace, labels, **{"tls.crt": "certificate", "tls.key": "key"}),
        secret(
            "shop-md-0-x7k2p", namespace, labels, value="#cloud-config\nruncmd: []", format="cloud-config"
        ),
    )
    found = await finder("secrets", **on_hub, selector=CLUSTER_API).find()
    assert [(each.name, each.access.server) for each in found.clusters] == [
        ("end-user", SERVER["server"]),
        ("shop", rancher["server"]),
    ]
    assert not found.problems


@pytest.mark.parametrize("term", [f"!{CLUSTER_API}", f"{CLUSTER_API}!=shop"])
async def test_a_selector_that_shuts_cluster_api_out_takes_any_name(finder, on_hub, store, term):
    store("east", GOOD)
    assert names(await finder("secrets", **on_hub, selector=f"kubecap/cluster,{term}").find()) == ["east"]


async def test_a_kubeconfig_under_another_key_needs_key(finder, on_hub, session_plane, namespace):
    content = yaml.safe_dump(kubeconfig(a=GOOD))
    session_plane.apply(secret("east", namespace, {"kubecap/cluster": ""}, config=content))
    [problem] = (await finder("secrets", **on_hub).find()).problems
    assert f"'{namespace}/east'" in problem
    assert "nothing under 'value'" in problem
    assert names(await finder("secrets", **on_hub, key="config").find()) == ["east"]


async def test_a_kubeconfig_saved_on_windows_reads_the_same(finder, on_hub, store):
    store("east", "\ufeff# east\r\n" + yaml.safe_dump(kubeconfig(default=GOOD)).replace("\n", "\r\n"))
    store("west", GOOD)
    east, west = (await finder("secrets", **on_hub).find()).clusters
    assert east.access == west.access


@pytest.mark.parametrize(
    ("cluster", "user", "cause"),
    [
        (SERVER, EXEC, "exec is not allowed"),
        (SERVER, USER | EXEC, "exec is not allowed"),
        (SERVER, {"auth-provider": {"name": "oidc", "config": {"id-token": "a"}}}, "auth-provider"),
        (SERVER, {"tokenFile": "token"}, "tokenFile names a file"),
        (SERVER, {"client-certificate": "a", "client-key": "b"}, "client-certificate names a file"),
        (SERVER | {"certificate-authority": "ca.crt"}, USER, "certificate-authority names a file"),
        (SERVER, USER | {"as": "admin"}, "as is not allowed"),
        ({"server": "https://me:hunter2@east.example"}, USER, "must not have a user"),
    ],
)
async def test_a_secret_gets_no_command_file_or_identity(finder, on_hub, store, cluster, user, cause):
    store("east", (cluster, user))
    [east] = (await finder("secrets", **on_hub).find()).clusters
    assert east.access == access.ClusterConfig(refusal=east.access.refusal)
    assert cause in east.access.refusal.cause
    assert "hunter2" not in east.access.refusal.cause


@pytest.mark.parametrize("bad", UNREADABLE)
async def test_an_unreadable_secret_costs_only_itself_and_is_not_quoted(finder, on_hub, store, bad):
    store("bad", bad)
    store("east", GOOD)
    found = await finder("secrets", **on_hub).find()
    [problem] = found.problems
    assert names(found) == ["east"]
    assert "/bad'" in problem
    assert "hunter2" not in problem


@pytest.mark.parametrize("bad", ["{", "", (SERVER, EXEC)])
async def test_a_secret_that_turns_bad_keeps_its_cluster_until_it_is_deleted(
    finder, on_hub, store, session_plane, namespace, bad
):
    store("east", GOOD)
    secrets = finder("secrets", **on_hub)
    before = await secrets.find()
    for neighbour in ("west", "zeta"):
        store("east", bad)
        store(neighbour, GOOD)
        found = await secrets.find()
        assert (found.clusters[0], len(found.problems)) == (before.clusters[0], 1)
    session_plane.delete(kubeconfig_secret("east", namespace, bad))
    found = await secrets.find()
    assert (names(found), found.problems) == (["west", "zeta"], [])


async def test_more_secrets_than_one_page_are_all_found(finder, on_hub, store, monkeypatch):
    monkeypatch.setattr(listing, "_FIRST_PAGE", 2)
    for name in "abcde":
        store(name, GOOD)
    assert names(await finder("secrets", **on_hub).find()) == list("abcde")


def test_a_namespace_is_required(settings):
    with pytest.raises(InputError, match=r'clusters\[0\]: `namespace` is required: .* or write "\*"'):
        settings({"from": "secrets"})


@pytest.mark.parametrize("layout", ["one entry", "an entry each"])
@pytest.mark.parametrize(
    ("oldest", "address"),
    [(GOOD, "east.example"), ((SERVER, EXEC), ""), ("{", "")],
    ids=["good", "refused", "bad"],
)
async def test_the_oldest_secret_keeps_a_name_over_a_restart(
    follow, settings, session_plane, namespace, tmp_path, oldest, address, layout
):
    write_kubeconfig(tmp_path / "hub", hub=session_plane.context(rules_of("kubecap-secrets")))
    dev, fleet = f"{namespace}-dev", f"{namespace}-fleet"
    entry = {"from": "secrets", "kubeconfig": "hub", "selector": namespace}
    entries = [entry | {"namespace": each} for each in (["*"] if layout == "one entry" else [dev, fleet])]
    session_plane.apply(kubeconfig_secret("prod", fleet, oldest, {namespace: ""}))
    running = await follow(*entries)
    await running.comes_to("complete", value=True)
    session_plane.apply(
        kubeconfig_secret("prod", dev, ({"server": "https://new.example"}, USER), {namespace: ""})
    )
    restarted = await follow(entries[0])  # the newcomer's hub answers first
    await restarted.comes_to("names", ["prod"])
    await restarted.configure(settings(*entries))
    restarted.follow(lambda: None)
    for inventory in (running, restarted):
        await asyncio.to_thread(
            eventually, lambda each=inventory: "two clusters are named" in str(each.problems)
        )
        assert [each.access.address for each in inventory.clusters] == [address]


async def test_a_newer_copy_of_a_secret_does_not_rename_its_cluster(follow, on_hub, store):
    for name in ("prod", "copy"):
        store(name, GOOD)
    inventory = await follow({"from": "secrets", **on_hub})
    await inventory.comes_to("names", ["prod"])


async def test_a_missing_permission_on_the_hub_is_named(finder, on_hub):
    with pytest.raises(InputError, match="no permission to list secrets in namespace default"):
        await finder("secrets", **on_hub | {"namespace": "default"}).find()


async def test_in_a_pod_the_hub_is_its_own_cluster(
    finder, store, session_plane, namespace, tmp_path, monkeypatch
):
    (tmp_path / "token").write_text(session_plane.user(rules_of("kubecap-secrets"), [namespace])[1])
    session_plane.ca.cert_pem.write_to_path(tmp_path / "ca.crt")
    monkeypatch.setattr(access, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(session_plane.port))
    store("east", (SERVER, {}))
    [east] = (await finder("secrets", namespace=namespace).find()).clusters
    assert east.access == access.ClusterConfig(SERVER["server"], user="default")


@pytest.mark.parametrize("kind", ["secrets", "argocd"])
@pytest.mark.parametrize("keys", [{"namespace": "a/../b"}, {"namespaces": ["a/../b"]}])
def test_a_namespace_in_the_config_must_be_a_name(settings, kind, keys):
    with pytest.raises(InputError, match="is not the name of a namespace"):
        settings({"from": kind, "namespace": "a", **keys})
