"""Argo CD's cluster Secrets on a real API server."""

import json

import pytest

from exporter.kube.auth.cluster_config import ClusterConfig, Plugin
from tests.discovery.inventories import argo_secret, encoded, secret

EAST, OWN = "https://east.clusters.example", "https://kubernetes.default.svc"
TOKEN = {"bearerToken": "hunter2"}
AWS = {"awsAuthConfig": {"clusterName": "shop", "roleARN": "arn:aws:iam::1:role/argo", "profile": "admin"}}
EXEC = {"execProviderConfig": {"command": "theirs", "args": ["--cluster-name", "shop"], "env": {"A": "b"}}}
LOGINS = [{"servers": ["https://*.clusters.example"], "command": ["ours", "--id={aws_cluster}", "{name}"]}]


@pytest.fixture
def store(session_plane, namespace):
    return lambda name, *args, **keys: session_plane.apply(argo_secret(name, namespace, *args, **keys))


@pytest.fixture
def find(finder, on_hub):
    """The clusters by name, and the problems."""

    async def find(**entry):
        found = await finder("argocd", **on_hub, **entry).find()
        return {cluster.name: cluster for cluster in found.clusters}, found.problems

    return find


async def test_a_secret_gives_its_server_credentials_namespaces_and_labels(find, store):
    tls = {"insecure": False, "serverName": "api", "caData": encoded("ca")}
    tls |= {"certData": encoded("certificate"), "keyData": encoded("key")}
    config = TOKEN | {"tlsClientConfig": tls, "proxyUrl": "http://proxy.example", "disableCompression": True}
    store("east", f"{EAST}/\n", config, {"env": "prod"}, namespaces="shop, ops,,shop")
    east = (await find(labels_from=["env"]))[0]["east"]
    assert (east.labels, east.namespaces) == ({"env": "prod"}, ("ops", "shop"))
    assert east.access == ClusterConfig(
        EAST,
        authority=b"ca",
        server_name="api",
        proxy="http://proxy.example",
        compress=False,
        token=b"hunter2",
        certificate=b"certificate",
        key=b"key",
    )


@pytest.mark.parametrize(
    "config",
    [
        json.dumps(TOKEN, indent="\t"),
        '{"bearerToken": "first", "BearerToken": "hunter2"}',
        json.dumps(TOKEN, separators=(",", ":")),
        "\ufeff" + json.dumps(TOKEN, indent=2).replace("\n", "\r\n"),
        TOKEN | {"awsAuthConfig": None, "tlsClientConfig": {"caData": None}, "newField": 1},
        TOKEN | {"tlsClientConfig": {"caFile": "ca.crt", "keyFile": "key"}, "bearerTokenFile": "token"},
    ],
)
async def test_layout_nulls_and_other_keys_of_the_config_change_nothing(find, store, config):
    store("east", EAST, config)
    assert (await find())[0]["east"].access == ClusterConfig(EAST, token=b"hunter2")


async def test_other_secrets_are_not_read_and_a_selector_narrows(find, store, session_plane, namespace):
    labels = {"argocd.argoproj.io/secret-type": "repository", "env": "prod"}
    session_plane.apply(secret("repository", namespace, labels, name="git", server=EAST))
    store("east", EAST, TOKEN, {"env": "prod"})
    store("west", EAST, TOKEN, {"env": "test"})
    assert list((await find())[0]) == ["in-cluster", "east", "west"]
    assert list((await find(selector="env=prod"))[0]) == ["east"]
    assert list((await find(selector="argocd.argoproj.io/secret-type"))[0]) == ["east", "west"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("", "cluster-east"), ("east\n", "east"), (EAST, EAST), ("e\nst", None), ("e" * 254, None)],
)
async def test_the_name_is_one_line_or_else_the_secrets_own(find, session_plane, namespace, name, expected):
    manifest = argo_secret("east", namespace, EAST, TOKEN)
    manifest["data"]["name"] = encoded(name)
    session_plane.apply(manifest)
    clusters, problems = await find()
    assert (list(clusters)[1:], len(problems)) == (([expected], 0) if expected else ([], 1))


async def test_argos_own_cluster_is_the_hub_whatever_its_secret_says(find, store, session_plane):
    hub = (await find())[0]["in-cluster"].access
    assert hub.server == session_plane.url
    config = EXEC | {"proxyUrl": "http://proxy.example", "tlsClientConfig": {"insecure": True}}
    store("home", f"{OWN}/", config, {"env": "ops"}, namespaces="shop")
    clusters, _ = await find(labels_from=["env"])
    assert [(c.name, c.access, c.labels, c.namespaces) for c in clusters.values()] == [
        ("home", hub, {"env": "ops"}, ())
    ]


@pytest.mark.parametrize("server", [f"{OWN}.other.example", f"{OWN}/api/v1/secrets", f"{OWN}:8443"])
async def test_a_server_that_only_resembles_it_gets_no_credentials(find, store, server):
    store("east", server, {})
    assert (await find())[0]["east"].access == ClusterConfig(server)


@pytest.mark.parametrize("config", [AWS, EXEC, AWS | TOKEN])
async def test_a_cloud_login_runs_our_command_and_takes_the_ca_only_if_told_to(find, store, config):
    store("east", EAST, config | {"tlsClientConfig": {"caData": encoded("ca")}})
    east = (await find(logins=[LOGINS[0] | {"trust_secret_ca": True}]))[0]["east"]
    assert east.access == ClusterConfig(EAST, authority=b"ca", plugin=Plugin(("ours", "--id=shop", "east")))


async def test_a_secret_with_its_own_token_gets_no_login(find, store):
    store("east", EAST, TOKEN)
    assert (await find(logins=LOGINS))[0]["east"].access == ClusterConfig(EAST, token=b"hunter2")


@pytest.mark.parametrize(
    ("server", "config", "cause"),
    [
        ("https://other.example", EXEC, "no entry of `logins` serves other.example"),
        (
            EAST,
            AWS | {"tlsClientConfig": {"caData": "Y2E="}},
            "`certificate_authority`, or `trust_secret_ca: true`",
        ),
        (EAST, AWS | {"TLSClientConfig": {"CAData": "Y2E="}}, "cannot vouch for a login"),
        (EAST, AWS | {"tlsClientConfig": {"insecure": True}}, "`logins` are not used"),
        (EAST, AWS | {"tlsClientConfig": {"serverName": "other"}}, "`logins` are not used"),
        (EAST, AWS | {"proxyUrl": "http://me:hunter2@proxy.example"}, "`logins` are not used"),
        (EAST, {"awsAuthConfig": {"clusterName": "--hunter2"}}, "needs {aws_cluster}"),
        (EAST, {"execProviderConfig": {"command": "theirs"}}, "needs {aws_cluster}"),
        (EAST, {"username": "me", "password": "hunter2"}, "username is not allowed"),
        (EAST, {"tlsClientConfig": {"certData": "hunter2!", "keyData": "a2V5"}}, "certData is not base64"),
        (EAST, {"tlsClientConfig": {"keyData": "a2V5"}}, "must be given together"),
        (EAST, {"tlsClientConfig": {"caData": "Y2E=", "insecure": True}}, "contradict"),
        (EAST, {"proxyUrl": "socks5://me:hunter2@proxy.example"}, "SOCKS is not supported"),
        ("https://me:hunter2@east.clusters.example", AWS, "must not have a user"),
        ("", TOKEN, "server is not an http or https URL"),
    ],
)
async def test_a_secret_that_cannot_be_used_safely_is_listed_as_down(find, store, server, config, cause):
    store("east", server, config)
    clusters, problems = await find(logins=LOGINS)
    refusal = clusters["east"].access.refusal
    assert (clusters["east"].access, problems) == (ClusterConfig(refusal=refusal), [])
    assert cause in refusal.cause
    assert "hunter2" not in refusal.cause


@pytest.mark.parametrize(
    "keys",
    [
        {"config": '{"bearerToken": "hunter2'},
        {"config": '{"bearerToken": ["hunter2"]}'},
        {"config": TOKEN, "namespaces": "shop/../hunter2"},
        {"config": TOKEN, "namespaces": "shop?hunter2"},
        {"config": TOKEN, "namespaces": ",".join(f"n{number}" for number in range(501))},
    ],
)
async def test_an_unreadable_secret_costs_only_itself_and_is_not_quoted(find, store, keys):
    store("bad", EAST, **keys)
    store("east", EAST, TOKEN)
    clusters, [problem] = await find()
    assert list(clusters) == ["in-cluster", "east"]
    assert "/cluster-bad'" in problem
    assert "hunter2" not in problem


async def test_keys_are_read_in_any_case_as_argo_cd_reads_them(find, store):
    store("east", EAST, {"TLSClientConfig": {"CAData": encoded("ca"), "servername": "api"}})
    assert (await find())[0]["east"].access == ClusterConfig(EAST, authority=b"ca", server_name="api")


async def test_with_no_ca_anywhere_a_login_trusts_the_systems(find, store):
    store("east", EAST, AWS)
    east = (await find(logins=LOGINS))[0]["east"].access
    assert (east.authority, east.refusal, east.plugin.command[0]) == (None, None, "ours")


async def test_the_oldest_secret_has_a_name_and_an_edit_takes_none_away(
    follow, on_hub, session_plane, namespace
):
    def store(secret_name, name):
        manifest = argo_secret(secret_name, namespace, f"https://{secret_name}.example", TOKEN)
        session_plane.apply(manifest | {"data": manifest["data"] | {"name": encoded(name)}})

    def address_of_prod():
        return [each.access.address for each in inventory.clusters if each.name == "prod"]

    for secret_name, name in (("m", "dev"), ("z", "prod"), ("a", "prod")):
        store(secret_name, name)
    inventory = await follow({"from": "argocd", **on_hub})
    await inventory.comes_to("names", ["dev", "in-cluster", "prod"])
    assert address_of_prod() == ["z.example"]
    store("m", "prod")
    await inventory.comes_to("names", ["in-cluster", "prod"])
    assert address_of_prod() == ["z.example"]
