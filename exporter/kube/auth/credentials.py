"""Turns a ClusterConfig into what one request needs, picking up whatever has rotated since the last."""

import base64
import contextlib
import os
import re
import shutil
import ssl
import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec import structs

from exporter.config.disk import read_bytes
from exporter.errors import FileError
from exporter.kube.auth.cluster_config import ClusterConfig, Material, Private
from exporter.kube.auth.plugin import Issued, plugins, refuse_if_interactive
from exporter.kube.auth.plugin_process import not_installed
from exporter.kube.http.errors import ClusterError
from exporter.timing import DEFAULT_TIMING, Timing

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----")


class Identity(Private, frozen=True):
    authorization: str
    tls: ssl.SSLContext | None
    issued: Issued | None


class Credentials:
    def __init__(self, access: ClusterConfig, cluster: str, timing: Timing) -> None:
        self._access, self._cluster = access, cluster
        self._plugin = plugins().runner(access.plugin, access.authority, timing) if access.plugin else None
        self._tls: ssl.SSLContext | None = None
        self._tls_made_from: tuple[bytes | None, ...] = ()

    async def current(self) -> Identity:
        access = self._access
        authority, token = _read(access.authority, "certificate-authority"), _token(access)
        certificate, key = _read(access.certificate, "client-certificate"), _read(access.key, "client-key")
        issued = await self._plugin.issued(self._cluster, authority) if self._plugin else None
        if issued:
            token = issued.token.encode() or None
            certificate, key = issued.client_certificate_data.encode(), issued.client_key_data.encode()
        if access.server.startswith("https") and self._tls_made_from != (authority, certificate, key):
            self._tls = _tls_context(authority, certificate, key, insecure=access.insecure)
            self._tls_made_from = (authority, certificate, key)
        return Identity(_authorization(token, access.basic_auth), self._tls, issued)

    def renew(self, rejected: Identity) -> bool:
        """After a 401: whether the next request may get another credential."""
        if self._plugin and rejected.issued:
            self._plugin.discard(rejected.issued)
            return True
        return False


async def check_offline(access: ClusterConfig) -> None:
    """Raises the ClusterError that the exporter would meet before it runs a plugin or connects."""
    if refusal := access.refusal:
        raise ClusterError(refusal.reason, refusal.cause)
    await Credentials(structs.replace(access, plugin=None), "", DEFAULT_TIMING).current()
    if plugin := access.plugin:
        refuse_if_interactive(plugin)
        if not shutil.which(plugin.command[0], os.F_OK, plugin.env.get("PATH")):
            raise not_installed(plugin)


def _token(access: ClusterConfig) -> bytes | None:
    if access.fallback_token is None:
        return _read(access.token, "token")
    try:
        return (_read(access.token, "token") or b"").strip() or access.fallback_token
    except ClusterError:
        return access.fallback_token


def _read(material: Material, what: str) -> bytes | None:
    try:
        return read_bytes(material) if isinstance(material, Path) else material
    except FileError as error:
        # Without the path: a secret that was meant to go inline often ends up as one.
        raise ClusterError("credentials", f"cannot read the {what} file: {error.problem}") from None


def _authorization(token: bytes | None, basic_auth: tuple[str, str] | None) -> str:
    if token is None:
        return f"Basic {base64.b64encode(':'.join(basic_auth).encode()).decode()}" if basic_auth else ""
    text = token.decode("utf-8-sig", errors="replace").strip()
    if not (text and text.isascii() and text.isprintable()):
        raise ClusterError("credentials", "the token is empty, or is not one line of ASCII")
    return f"Bearer {text}"


def _tls_context(
    authority: bytes | None, certificate: bytes | None, key: bytes | None, *, insecure: bool
) -> ssl.SSLContext:
    # Not create_default_context: its VERIFY_X509_STRICT refuses older clusters' CAs, which kubectl takes.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif authority is None:
        context.load_default_certs()
    else:
        for block in _CERTIFICATE.findall(authority.decode("ascii", errors="ignore")):
            with contextlib.suppress(ssl.SSLError, ValueError):  # like kubectl, pass over a damaged one
                context.load_verify_locations(cadata=block)
        if not context.cert_store_stats()["x509"]:
            raise ClusterError("tls", "the certificate authority is not a PEM certificate")
    if certificate and key:
        try:
            with nameless_file(certificate + b"\n" + key) as path:
                context.load_cert_chain(path, password="")  # without a password, OpenSSL would prompt for one
        except ssl.SSLError:
            cause = "the client certificate and key are not a matching, unencrypted PEM pair"
            raise ClusterError("credentials", cause) from None
    return context


@contextlib.contextmanager
def nameless_file(content: bytes) -> Iterator[str]:
    """`ssl` reads a key only from a path. On Linux this one never touches a disk."""
    if hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("key"), "wb", buffering=0) as file:
            file.write(content)
            yield f"/proc/self/fd/{file.fileno()}"
    else:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "key")
            path.write_bytes(content)
            yield str(path)
