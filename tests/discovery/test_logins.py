"""Which servers a login serves, and what may go into its command. Nothing here is run or contacted."""

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from yarl import URL

from exporter.config.entries import Login
from exporter.discovery.logins import logged_in
from exporter.errors import InputError
from exporter.kube.auth.cluster_config import ClusterConfig

ANY_HOST = "https://*.eks.example"
GATEWAY = "https://gateway.example/projects/1/members/*"


def serves(glob, server):
    return Login((glob,), ("login",)).serves(server)


@pytest.mark.parametrize(
    ("glob", "server"),
    [
        (ANY_HOST, "https://0A1B.gr7.eu-west-1.eks.example"),
        (ANY_HOST, "https://a.EKS.example:443"),
        ("https://shop-*.eks.example:443/", "https://shop-1.eks.example"),
        ("https://203.0.113.7:6443", "https://203.0.113.7:6443"),
        ("https://[2001:db8::7]", "https://[2001:db8::7]"),
        (GATEWAY, "https://gateway.example/projects/1/members/shop-1"),
    ],
)
def test_a_login_serves_its_servers(glob, server):
    assert serves(glob, server)


@pytest.mark.parametrize(
    ("glob", "server"),
    [
        *[(ANY_HOST, f"https://other.example{mark}.eks.example") for mark in "/?#@\\:%\n "],
        (ANY_HOST, "https://a.eks.example.other.example"),
        (ANY_HOST, "https://a.eks.example@other.example"),
        (ANY_HOST, "https://a.eks.example/api/v1/namespaces/a/services/b/proxy"),
        (ANY_HOST, "https://a.eks.example:8443"),
        (ANY_HOST, "https://a.eks.example\n"),
        (ANY_HOST, "https://a-eks.example"),
        (ANY_HOST, "https://a.e\u212as.example"),
        (ANY_HOST, "http://a.eks.example"),
        (ANY_HOST, f"https://{'a' * 300}.eks.example"),
        ("https://203.0.113.7:6443", "https://203.0.113.7"),
        *[(GATEWAY, GATEWAY.replace("*", step)) for step in ("..", "a/b", "%2e%2e", "a?b", "")],
    ],
)
def test_a_login_serves_no_other(glob, server):
    assert not serves(glob, server)


@examples(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"/\\@?#:.%[] a", ".eks.example", "other.example", ":443"]), max_size=4))
def test_whatever_is_served_is_the_globs_domain_to_the_http_client_too(pieces):
    for server in (f"https://a{''.join(pieces)}.eks.example", f"https://a.eks.example{''.join(pieces)}"):
        if serves(ANY_HOST, server):
            url = URL(server + "/api")
            assert (url.raw_host.endswith(".eks.example"), url.port, url.path_qs) == (True, 443, "/api")


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        *[({"servers": [glob]}, "must be https://HOST") for glob in ("*", "http://a.example", "https://a:*")],
        *[
            ({"servers": [f"https://{host}"]}, "matches strangers' hosts")
            for host in ("*", "10.0.*", "*.example", "*eks.example", "a.eks.*", "a.eks.example*")
        ],
        ({"certificate_authority": "ca.pem", "trust_secret_ca": True}, "contradict each other"),
        ({"command": ["{name}"]}, "must start with a program"),
        ({"command": ["login", "{role}"]}, "unknown placeholder {role}"),
    ],
)
def test_a_login_that_is_unsafe_or_mistyped_is_refused(settings, keys, error):
    with pytest.raises(InputError, match=rf"clusters\[0\].logins\[0\]: .*{error}"):
        settings({"from": "argocd", "logins": [{"servers": [ANY_HOST], "command": ["login"], **keys}]})


def command(*words, name):
    logins = [Login((GATEWAY,), ("unused",)), Login((ANY_HOST,), words), Login((ANY_HOST,), ("later",))]
    return logged_in(ClusterConfig("https://a.eks.example"), logins, {"name": name}).plugin.command


def test_the_first_login_that_serves_is_filled_in_and_other_braces_stay():
    assert command("sh", "${HOME} {name} {.a}", name="Shop_1.eu") == ("sh", "${HOME} Shop_1.eu {.a}")


@pytest.mark.parametrize(
    "name",
    ["", "-v", "--profile=admin", "file://token", "@token", "../a", "a b", "a;b", "$A", "a\n", "a" * 101],
)
def test_a_placeholder_cannot_become_an_option_a_file_or_shell_code(name):
    with pytest.raises(ValueError, match="not a plain name"):
        command("login", "{name}", name=name)


def test_a_value_that_the_command_does_not_use_is_not_judged():
    assert command("login", name="arn:aws:eks:eu-west-1:1:cluster/shop") == ("login",)
