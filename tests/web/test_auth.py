"""TLS, client certificates and passwords, on a running exporter."""

import http.client
import signal
import ssl
from contextlib import closing

import pytest
import trustme

from tests.support.kubecap import command_with
from tests.support.prometheus import scrape_job
from tests.support.waiting import eventually
from tests.web.site import PASSWORD, TLS, checking_clients, hashed, login

RELOADED = "kubecap_config_last_reload_successful"
NO_POLLING = command_with(file_poll=9999)


def status(exporter, path="/metrics", **options):
    """None if the handshake is refused."""
    try:
        return exporter.get(path, **options).status
    except OSError:
        return None


def test_a_real_prometheus_scrapes_with_a_certificate_and_a_password(site, serve, start_prometheus):
    exporter = serve("--demo", site.write(checking_clients(names=["prometheus"]), {"alice": hashed()}))
    pem = site.folder / "prometheus.pem"
    site.client_ca.issue_cert("prometheus").private_key_and_cert_chain_pem.write_to_path(pem)
    tls = {"ca_file": str(site.folder / "ca.crt"), "cert_file": str(pem), "key_file": str(pem)}
    prometheus = start_prometheus(
        scrape_job(exporter.address, name=name)
        | {"scheme": "https", "tls_config": tls, "basic_auth": {"username": "alice", "password": password}}
        for name, password in {"right": PASSWORD, "wrong": "guess"}.items()
    )
    eventually(lambda: prometheus.by("up", "job"), equals={"right": 1, "wrong": 0})
    eventually(lambda: prometheus.value("sum(kubecap_cluster_up)"), equals=3)


def test_all_but_the_probes_needs_a_password(site, serve):
    long = "x" * 72
    users = {"alice": hashed(), "bob": hashed(long).replace("$2b$", "$2y$")}
    exporter = serve("--demo", "--log.level=debug", site.write(users=users))
    for path in ("/metrics", "/targets", "/", "/no-such-path", "/apis", "/healthz/../metrics"):
        assert status(exporter, path) == 401
    assert exporter.get("/metrics").headers["WWW-Authenticate"].startswith("Basic ")
    assert status(exporter, "/healthz") == 200
    eventually(lambda: status(exporter, "/readyz"), equals=200)

    assert status(exporter, headers=login()) == 200
    assert status(exporter, headers=login("bob", long + "cut off by htpasswd")) == 200
    for wrong in (login(password="guess"), login(password=""), login("bob"), login("nobody"), login("")):
        assert status(exporter, headers=wrong) == 401
    bearer = login()["Authorization"].replace("Basic", "Bearer")
    for garbled in ("Basic", "Basic !!!", "Basic YWxpY2U=", "Basic /zph", "Basic é", bearer):
        assert status(exporter, headers={"Authorization": garbled}) == 401
    assert "ZQX9" not in exporter.log
    assert users["alice"] not in exporter.log
    assert "level=error" not in exporter.log


def test_a_required_certificate_must_be_the_cas_and_have_an_allowed_san(site, serve):
    names = ["scraper.example", "2001:db8::1", "ops@example.org"]
    exporter = serve("--demo", site.write(checking_clients(names=names)))
    assert [status(exporter, tls=site.client("other.example", name)) for name in names] == [200] * 3
    assert status(exporter, tls=site.client("other.example", common_name="scraper.example")) == 403
    assert status(exporter, tls=site.client("scraper.example", issuer=trustme.CA())) is None
    assert status(exporter, tls=site.client()) is None


def test_with_an_optional_certificate_probes_get_in_but_strangers_do_not(site, serve):
    tls = checking_clients("VerifyClientCertIfGiven", ["scraper.example"])
    exporter = serve("--demo", site.write(tls))
    assert status(exporter, "/healthz", tls=site.client()) == 200
    assert status(exporter, tls=site.client()) == 403
    assert status(exporter, tls=site.client("scraper.example")) == 200

    site.write(tls, {"alice": hashed()})
    eventually(lambda: status(exporter, tls=site.client(), headers=login()), equals=200)
    assert status(exporter, tls=site.client("scraper.example")) == 401
    assert status(exporter, tls=site.client("other.example"), headers=login()) == 403


def test_inline_pem_versions_and_headers_take_effect(site, serve):
    tls = {key: (site.folder / TLS[f"{key}_file"]).read_text() for key in ("cert", "key")}
    options = {"http2": False, "headers": {"X-Frame-Options": "deny", "X-XSS-Protection": ""}}
    exporter = serve("--demo", site.write(tls | {"min_version": "TLS13"}, http_server_config=options))
    for path in ("/metrics", "/no-such-path"):
        headers = exporter.get(path, tls=site.client()).headers
        assert (headers["X-Frame-Options"], headers["X-XSS-Protection"]) == ("deny", None)
    older = site.client()
    older.maximum_version = ssl.TLSVersion.TLSv1_2
    assert status(exporter, tls=older) is None


def test_a_new_certificate_and_new_passwords_need_no_restart(site, serve):
    exporter = serve("--demo", site.write(TLS, {"alice": hashed(), "bob": hashed()}))
    trusts_the_old = site.client()
    assert [status(exporter, tls=trusts_the_old, headers=login(user)) for user in ("alice", "bob")] == [
        200
    ] * 2

    site.new_certificate()
    eventually(lambda: status(exporter, tls=site.client(), headers=login()), equals=200)
    assert status(exporter, tls=trusts_the_old, headers=login()) is None

    site.write(TLS, {"alice": hashed("new")})
    eventually(lambda: status(exporter, tls=site.client(), headers=login(password="new")), equals=200)
    assert [status(exporter, tls=site.client(), headers=login(user)) for user in ("alice", "bob")] == [
        401
    ] * 2


def test_an_open_connection_outlives_a_new_certificate_but_not_a_new_client_ca(site, serve):
    exporter = serve("--demo", site.write(checking_clients()))

    def ask(connection):
        connection.request("HEAD", "/metrics")
        with connection.getresponse() as response:
            return response.status

    with closing(http.client.HTTPSConnection(exporter.address, context=site.client("a"))) as connection:
        assert ask(connection) == 200
        site.new_certificate()
        eventually(lambda: status(exporter, tls=site.client("a")), equals=200)
        assert ask(connection) == 200
        site.new_client_ca()
        eventually(lambda: status(exporter, tls=site.client("a")), equals=200)
        with pytest.raises((ConnectionError, ssl.SSLError)):
            ask(connection)
    assert "level=error" not in exporter.log


def test_on_sighup_a_bad_file_keeps_the_old_config_and_says_so(site, serve):
    users = {"alice": hashed()}
    exporter = serve("--demo", site.write(TLS, users), command=NO_POLLING)

    def gauge():
        return exporter.scrape(tls=site.client(), headers=login()).value(RELOADED)

    for tls, new_users, cause in [
        (TLS, {"alice": "ZQX9"}, "needs a bcrypt hash"),
        (TLS | {"cert_file": "ca.crt"}, {"bob": hashed()}, "not a matching"),
        (None, users, "turning TLS on or off needs a restart"),
        (TLS, None, "removing the last of basic_auth_users needs a restart"),
    ]:
        site.write(tls, new_users)
        exporter.signal(signal.SIGHUP)
        eventually(gauge, equals=0)
        assert cause in exporter.log
        assert status(exporter, tls=site.client()) == 401
        site.write(TLS, users)
        exporter.signal(signal.SIGHUP)
        eventually(gauge, equals=1)
    assert exporter.log.count("keeping the old web config") == 4
    assert "ZQX9" not in exporter.log
    assert exporter.stop() == 0
