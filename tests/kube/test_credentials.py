import asyncio
import base64
import json
import socket
import ssl
import tempfile
import threading
from datetime import UTC, datetime, timedelta

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from exporter.kube.auth import cluster_config as access
from exporter.kube.http.client import Client
from exporter.kube.http.errors import ClusterError
from exporter.kube.http.proxy import proxy_for
from tests.kube.servers import Gate, Proxy
from tests.support.process import run
from tests.support.tools import tool


def inline(blob):
    return base64.b64encode(blob.bytes()).decode()


async def reason_of(ask):
    with pytest.raises(ClusterError) as caught:
        await ask()
    return caught.value.reason


async def test_a_token_file_wins_and_is_read_for_each_request(connect, tmp_path):
    ask = await connect({"token": "inline", "tokenFile": "token"})
    for content, token in ((b"one\n", "one"), (b"\xef\xbb\xbftwo\r\n", "two")):
        (tmp_path / "token").write_bytes(content)
        assert (await ask())["Authorization"] == [f"Bearer {token}"]


@pytest.mark.parametrize("content", [None, "", "two\nlines"])
async def test_a_useless_token_file_is_an_error_rather_than_an_anonymous_request(connect, tmp_path, content):
    if content is not None:
        (tmp_path / "token").write_text(content)
    assert await reason_of(await connect({"tokenFile": "token"})) == "credentials"


async def test_in_a_pod_the_token_rotates(gate, running, tmp_path, monkeypatch):
    monkeypatch.setattr(access, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(gate.port))
    gate.authority.cert_pem.write_to_path(tmp_path / "ca.crt")
    client = await running(Client(access.in_cluster(), "local"))
    for token in ("one", "two"):
        (tmp_path / "token").write_text(token)
        assert f"Bearer {token}".encode() in await client.get("/api", "ask")


async def test_a_user_and_password_are_sent(connect):
    ask = await connect({"username": "a", "password": "b"})
    assert (await ask())["Authorization"] == ["Basic YTpi"]


async def test_certificate_files_rotate(gate, connect, tmp_path):
    ask = await connect({"client-certificate": "pair.pem", "client-key": "pair.pem"})
    for name in ("one", "two"):
        issued = gate.authority.issue_cert("client.test", common_name=name)
        issued.private_key_and_cert_chain_pem.write_to_path(tmp_path / "pair.pem")
        assert (await ask())["CN"] == name


@pytest.mark.parametrize("has_memfd", [True, False])
async def test_an_inline_key_leaves_nothing_on_disk(gate, connect, tmp_path, monkeypatch, has_memfd):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    if not has_memfd:
        monkeypatch.delattr("os.memfd_create", raising=False)
    issued = gate.authority.issue_cert("client.test", common_name="me")
    pair = {
        "client-certificate-data": inline(issued.cert_chain_pems[0]),
        "client-key-data": inline(issued.private_key_pem),
    }
    ask = await connect(pair)
    assert (await ask())["CN"] == "me"
    assert list(scratch.iterdir()) == []


async def test_impersonation_has_all_its_headers(connect):
    user = {"as": "jo", "as-uid": 7, "as-groups": ["a", "b"], "as-user-extra": {"x.io/team": ["t"]}}
    seen = await (await connect(user))()
    assert {name.lower(): values for name, values in seen.items() if name.startswith("Impersonate")} == {
        "impersonate-user": ["jo"],
        "impersonate-uid": ["7"],
        "impersonate-group": ["a", "b"],
        "impersonate-extra-x.io%2fteam": ["t"],
    }


async def test_the_host_name_is_checked_against_tls_server_name(gate, running, connect):
    other = await running(Gate(gate.authority, ["other.test"]))
    assert await reason_of(await connect(cluster={"server": other.url})) == "tls"
    assert await (await connect(cluster={"server": other.url, "tls-server-name": "other.test"}))()


@pytest.mark.parametrize("name", ["a\0b", ".test", "a" * 300])
async def test_a_tls_server_name_that_is_no_name_is_refused(connect, name):
    with pytest.raises(ClusterError, match="tls-server-name is not a host name"):
        await (await connect(cluster={"tls-server-name": name}))()


async def test_the_scheme_may_be_in_capitals(gate, connect):
    ask = await connect({"token": "t"}, {"server": f" {gate.url.upper()}"})
    assert (await ask())["Authorization"] == ["Bearer t"]


async def test_an_unknown_authority_is_refused_unless_checks_are_off(connect):
    for authority in (inline(trustme.CA().cert_pem), ""):
        assert await reason_of(await connect(cluster={"certificate-authority-data": authority})) == "tls"
    assert await (
        await connect(cluster={"certificate-authority-data": "", "insecure-skip-tls-verify": True})
    )()


async def test_a_damaged_certificate_in_a_bundle_is_passed_over(connect, gate):
    damaged = b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    bundle = base64.b64encode(damaged + gate.authority.cert_pem.bytes() + damaged).decode()
    assert await (await connect(cluster={"certificate-authority-data": bundle}))()


def authority_without_key_identifiers():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=kubernetes"), timedelta(days=1)

    def certificate(subject, extension):
        builder = x509.CertificateBuilder(name, subject, key.public_key(), 1, now - day, now + day)
        signed = builder.add_extension(extension, critical=False).sign(key, hashes.SHA256())
        return signed.public_bytes(serialization.Encoding.PEM)

    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    server = certificate(
        x509.Name.from_rfc4514_string("CN=api"), x509.SubjectAlternativeName([x509.DNSName("old.test")])
    )
    return certificate(name, x509.BasicConstraints(ca=True, path_length=None)), pem + server


async def test_the_authority_of_an_older_eks_cluster_is_accepted(running, connect, tmp_path):
    authority, pair = authority_without_key_identifiers()
    (tmp_path / "pair.pem").write_bytes(pair)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "pair.pem")
    old = await running(Gate(tls=tls))
    cluster = {"server": old.url, "certificate-authority-data": base64.b64encode(authority).decode()}
    assert await (await connect(cluster=cluster | {"tls-server-name": "old.test"}))()
    assert await reason_of(await connect(cluster=cluster)) == "tls"


@pytest.mark.parametrize("given_by", ["proxy-url", "HTTPS_PROXY"])
async def test_a_proxy_gets_its_own_password_and_not_the_token(gate, running, connect, monkeypatch, given_by):
    proxy = await running(Proxy(gate.port))
    url = f"http://a:b@{proxy.address}"
    monkeypatch.setenv(given_by, url)
    ask = await connect({"token": "private"}, {"server": "https://api.test", given_by: url})
    seen = await ask()
    assert (seen["Authorization"], "Proxy-Authorization" in seen) == (["Bearer private"], False)
    [request] = proxy.requests
    assert request.startswith("CONNECT api.test:443")
    assert ("Basic YTpi" in request, "private" in request) == (True, False)


async def test_names_that_never_resolve_do_not_hold_up_one_that_does(gate, connect, monkeypatch):
    released, real = threading.Event(), socket.getaddrinfo

    def look_up(host, *args, **options):
        if host != "api.test":
            released.wait()
            raise socket.gaierror
        return real("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    dead = [await connect(cluster={"server": f"https://dead-{index}.test"}) for index in range(40)]
    stuck = asyncio.gather(*map(reason_of, dead))
    try:
        await asyncio.sleep(0)
        assert await (await connect(cluster={"server": f"https://api.test:{gate.port}"}))()
    finally:
        released.set()
    assert set(await stuck) == {"unreachable"}


async def test_no_token_crosses_a_network_in_the_clear(running, connect):
    proxy = await running(Proxy(refusal=b"HTTP/1.1 502 No\r\n\r\n"))
    cluster = {"server": "http://api.test", "proxy-url": f"http://{proxy.address}"}
    assert await reason_of(await connect({"token": "private"}, cluster)) == "server_error"
    assert "private" not in proxy.requests[0]


@pytest.mark.parametrize(
    ("host", "no_proxy", "direct"),
    [
        ("api.test", "", False),
        ("api.test", "other.test, .test", True),
        ("api.test", "*.test", True),
        ("api.test", "i.test", False),
        ("api.test:6443", "api.test:6443", True),
        ("api.test", "a,*", True),
        ("192.0.2.7:443", "192.0.2.0/24", True),
        ("192.0.2.7:443", "192.0.2.128/25", False),
        ("[::1]:443", "", True),
        ("api.test", "api.test:443", True),
        ("api.test:6443", "api.test:443", False),
        ("a.api.test", "API.test", True),
        ("api.test", ".api.test", False),
        ("[2001:db8::7]:6443", "[2001:db8::7]:6443", True),
        ("[2001:db8::443]", "2001:db8::443", True),
    ],
)
def test_no_proxy_takes_names_and_networks(monkeypatch, host, no_proxy, direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(access.ClusterConfig(f"https://{host}")) == (
        None if direct else "http://proxy.test:3128"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "variables",
    [
        {"HTTPS_PROXY": "{right}", "https_proxy": "{wrong}"},
        {"HTTPS_PROXY": "", "https_proxy": "{right}", "HTTP_PROXY": "{wrong}", "ALL_PROXY": "{wrong}"},
        {"HTTPS_PROXY": "{right}", "https_proxy": "", "NO_PROXY": "other.test", "no_proxy": "api.test"},
        {"HTTPS_PROXY": "{right}", "NO_PROXY": ".api.test,api.test:1"},
    ],
)
async def test_the_proxy_is_the_one_that_kubectl_takes(
    gate, running, connect, monkeypatch, tmp_path, variables
):
    right, wrong = await running(Proxy(gate.port)), await running(Proxy(gate.port))
    env = {name: value.format(right=right.address, wrong=wrong.address) for name, value in variables.items()}
    ask = await connect({"token": "t"}, {"server": "https://api.test"})
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    await ask()
    command = [tool("kubectl"), "--kubeconfig=kubeconfig", "get", "--raw=/api"]
    assert (await asyncio.to_thread(run, command, tmp_path, env=env)).returncode == 0
    assert (len(right.requests), wrong.requests) == (2, [])


def test_an_empty_no_proxy_does_not_hide_the_other_spelling(monkeypatch):
    for name, value in {"HTTPS_PROXY": "proxy.test", "NO_PROXY": "api.test", "no_proxy": ""}.items():
        monkeypatch.setenv(name, value)
    assert proxy_for(access.ClusterConfig("https://api.test")) is None


@pytest.mark.slow
async def test_a_password_in_the_url_is_sent_as_kubectl_sends_it(gate, connect, tmp_path):
    ask = await connect({"token": "t"}, {"server": gate.url.replace("//", "//me:p%40ss@")})
    command = [tool("kubectl"), "--kubeconfig=kubeconfig", "get", "--raw=/api"]
    theirs = json.loads((await asyncio.to_thread(run, command, tmp_path)).stdout)
    assert (await ask())["Authorization"] == theirs["Authorization"] == ["Basic bWU6cEBzcw=="]


async def test_an_inline_token_stands_in_while_its_file_is_missing_or_empty(connect, tmp_path):
    ask = await connect({"token": "inline", "tokenFile": "token"})
    assert (await ask())["Authorization"] == ["Bearer inline"]
    for content, token in (("\n", "inline"), ("filed", "filed")):
        (tmp_path / "token").write_text(content)
        assert (await ask())["Authorization"] == [f"Bearer {token}"]
