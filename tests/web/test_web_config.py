"""Reading the web config."""

import pytest

from exporter.config.web import WebConfig, load
from exporter.errors import InputError
from exporter.web.auth import WebAuth
from tests.web.site import PASSWORD, TLS, checking_clients, hashed


def refusal(site):
    with pytest.raises(InputError) as caught:
        WebAuth(site.file)
    assert str(caught.value).startswith(str(site.file))
    return str(caught.value)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"rate_limit": {"interval": "1s"}}, "rate_limit is not supported"),
        ({"http_server_config": {"http2": True}}, "http2 is not supported"),
        ({"tls": TLS | {"cipher_suites": ["TLS_AES_128_GCM_SHA256"]}}, "cipher_suites is not supported"),
        ({"tls": TLS | {"curve_preferences": ["X25519"]}}, "curve_preferences is not supported"),
        ({"tls": checking_clients("RequireAnyClientCert")}, "client_auth_type: expected one of"),
        ({"tls": TLS | {"min_version": "TLS10"}}, "min_version: expected one of TLS12, TLS13"),
        ({"tls": TLS | {"min_version": "TLS13", "max_version": "TLS12"}}, "min_version is above"),
        ({"basic_auth_user": {"a": "b"}}, "did you mean 'basic_auth_users'?"),
        ({"tls": {"cert_file": "tls.crt"}}, "expected either key_file or key"),
        ({"tls": {"min_version": "TLS13"}}, "expected either cert_file or cert"),
        ({"tls": TLS | {"cert": "text"}}, "expected either cert_file or cert"),
        ({"tls": TLS | {"cert_file": "gone.crt"}}, "cert_file: No such file"),
        ({"tls": TLS | {"cert_file": "a\0b"}}, "cert_file: no file can have this name"),
        ({"tls": TLS | {"cert_file": "ca.crt"}}, "not a matching, unencrypted PEM pair"),
        ({"tls": TLS | {"client_ca_file": "clients.crt"}}, "only with a client_auth_type"),
        ({"tls": TLS | {"client_allowed_sans": ["a"]}}, "only with a client_auth_type"),
        ({"tls": TLS | {"client_auth_type": "RequireAndVerifyClientCert"}}, "needs client_ca_file"),
        ({"tls": checking_clients() | {"client_ca_file": "tls.key"}}, "client CA is not a PEM certificate"),
        ({"tls": checking_clients(names=[None])}, "client_allowed_sans: expected a list of length >= 1"),
        ({"users": {"alice": "open"}}, "'alice' needs a bcrypt hash"),
        ({"users": {"alice": None}}, "each user needs a bcrypt hash"),
        ({"http_server_config": {"headers": {"Server": "x"}}}, "unknown key 'Server'"),
        ({"http_server_config": {"headers": {"X-Frame-Options": "no"}}}, "expected one of deny, sameorigin"),
        ({"http_server_config": {"headers": {"X-XSS-Protection": "0\nA: b"}}}, "X-XSS-Protection: expected"),
    ],
)
def test_a_mistake_or_a_key_that_we_lack_is_refused_by_name(site, config, expected):
    site.write(**config)
    assert expected in refusal(site)


@pytest.mark.parametrize(
    "text",
    [
        "basic_auth_users: {alice: SECRET}",
        "basic_auth_users: {alice:SECRET}",
        "basic_auth_users: {'alice:SECRET': x}",
        "basic_auth_users: alice:SECRET",
        "basic_auth_users: [alice: SECRET]",
        "basic_auth_users: {alice: !SECRET x}",
        "basic_auth_users: {alice: *SECRET}",
        "basic_auth_users: {alice: 'SECRET}",
        "tls_server_config: {cert_file: tls.crt, key_file: SECRET}",
        "tls_server_config: {cert_file: tls.crt, key: SECRET}",
        "tls_server_config: {cert_file: tls.crt, key: [SECRET]}",
    ],
)
def test_no_error_quotes_a_secret(site, text):
    site.file.write_text(text.replace("SECRET", "ZQX9"))
    assert "ZQX9" not in refusal(site)


@pytest.mark.parametrize(
    "text", ["", "# nothing yet\n", "tls_server_config: {}\nhttp_server_config: {}\nbasic_auth_users: {}\n"]
)
def test_an_empty_config_asks_for_nothing(site, text):
    site.file.write_text(text)
    assert load(site.file) == WebConfig()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them_read_like_clean_ones(site, encoding):
    secret = hashed(PASSWORD)
    site.write(TLS, {1234: secret})
    site.file.write_text("# ours\n" + site.file.read_text(), encoding, newline="\r\n")
    for name in TLS.values():
        (site.folder / name).write_text((site.folder / name).read_text(), "utf-8-sig", newline="\r\n")
    assert load(site.file).users == {"1234": secret}
    assert WebAuth(site.file).tls


def test_a_bad_file_stops_the_start_with_one_line(site, kubecap):
    result = kubecap("serve", "--demo", "--web.listen-address=127.0.0.1:0", site.write(users={"a": "b"}))
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1
    assert "needs a bcrypt hash" in result.stderr
