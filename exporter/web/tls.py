"""The server's side of TLS."""

import ipaddress
import ssl
from collections.abc import Mapping
from typing import Any

from exporter.config.web import Tls
from exporter.kube.auth.credentials import nameless_file

_VERSIONS = {"TLS12": ssl.TLSVersion.TLSv1_2, "TLS13": ssl.TLSVersion.TLSv1_3}
_VERIFY_MODES = {
    "NoClientCert": ssl.CERT_NONE,
    "VerifyClientCertIfGiven": ssl.CERT_OPTIONAL,
    "RequireAndVerifyClientCert": ssl.CERT_REQUIRED,
}


class _Context(ssl.SSLContext):
    admits: tuple[str, str]
    """The client auth type and the client CA."""


class RenewableContext(ssl.SSLContext):
    """A listener cannot change its context, so this one passes each connection to the newest."""

    _latest: _Context

    def renew(self, tls: Tls) -> None:
        """Raises ValueError, and then nothing has changed."""
        self._latest = _context(tls)

    def would_still_admit(self, connection: ssl.SSLObject) -> bool:
        return isinstance(connection.context, _Context) and connection.context.admits == self._latest.admits

    def wrap_bio(self, *args: Any, **options: Any) -> ssl.SSLObject:  # noqa: ANN401 - passed on
        return self._latest.wrap_bio(*args, **options)


def _context(tls: Tls) -> _Context:
    context = _Context(ssl.PROTOCOL_TLS_SERVER)
    context.admits = (tls.client_auth_type, tls.client_ca)
    context.minimum_version, context.maximum_version = _VERSIONS[tls.min_version], _VERSIONS[tls.max_version]
    context.verify_mode = _VERIFY_MODES[tls.client_auth_type]
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # as in Go, the CA need not be a root
    if not tls.prefer_server_cipher_suites:
        context.options &= ~ssl.OP_CIPHER_SERVER_PREFERENCE
    try:
        with nameless_file(f"{tls.cert}\n{tls.key}".encode()) as path:
            context.load_cert_chain(path, password="")  # without a password, OpenSSL would prompt for one
    except ssl.SSLError:
        raise ValueError("the certificate and key are not a matching, unencrypted PEM pair") from None
    if context.verify_mode != ssl.CERT_NONE:
        try:
            context.load_verify_locations(cadata=tls.client_ca)
        except (ssl.SSLError, ValueError, TypeError):
            raise ValueError("the client CA is not a PEM certificate") from None
    return context


def alternative_names(certificate: Mapping[str, Any]) -> set[str]:
    return {
        str(ipaddress.ip_address(name.strip())) if kind == "IP Address" else name
        for kind, name in certificate.get("subjectAltName", ())
        if kind in ("DNS", "email", "URI", "IP Address")
    }


def common_names(certificate: Mapping[str, Any]) -> set[str]:
    return {name for part in certificate.get("subject", ()) for kind, name in part if kind == "commonName"}
