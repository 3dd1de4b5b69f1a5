"""How to reach one API server and authenticate to it."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from exporter.config.disk import read_bytes
from exporter.errors import FileError
from exporter.model.health import Problem

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

Material = bytes | Path | None
"""Given inline, or in a file that is read at each use so that it can rotate."""


class Private(Struct, frozen=True):
    def __repr__(self) -> str:
        return f"{type(self).__name__}(…)"


class Plugin(Private, frozen=True):
    command: tuple[str, ...]
    api_version: str = "client.authentication.k8s.io/v1beta1"
    env: dict[str, str] = {}
    cluster_info: dict[str, Any] | None = None
    install_hint: str = ""
    interactive_mode: str = "IfAvailable"


class ClusterConfig(Private, frozen=True):
    server: str = ""
    authority: Material = None
    insecure: bool = False
    server_name: str = ""
    proxy: str = ""
    compress: bool = True
    user: str = ""
    token: Material = None
    fallback_token: bytes | None = None
    """For while the file in `token` is missing or empty."""
    basic_auth: tuple[str, str] | None = None
    certificate: Material = None
    key: Material = None
    plugin: Plugin | None = None
    impersonation: tuple[tuple[str, str], ...] = ()
    """The Impersonate-* headers to send."""
    refusal: Problem | None = None
    """Why this cluster must not be contacted. It is still listed, as down."""

    @property
    def is_anonymous(self) -> bool:
        return not (self.token or self.basic_auth or self.certificate or self.plugin)

    @property
    def address(self) -> str:
        """Host and port: all of the URL that is safe to show."""
        return urlsplit(self.server).netloc.rpartition("@")[2]


def check_url(url: str, key: str) -> None:
    """Raise ValueError, without quoting the URL: it may hold a password."""
    try:
        parts = urlsplit(url)
        valid = bool(parts.hostname) and parts.port != 0 and url.isprintable() and " " not in parts.netloc
    except ValueError:
        valid = False
    if url.startswith("socks"):
        raise ValueError(f"{key}: SOCKS is not supported, only http and https")
    if not valid or not url.startswith(("http://", "https://")):
        raise ValueError(f"{key} is not an http or https URL")
    if key == "server" and (parts.username is not None or parts.query or parts.fragment):
        raise ValueError("server must not have a user, password or query in its URL")


def own_namespace() -> str:
    """The pod's namespace, which is kubectl's default there."""
    try:
        return os.environ.get("POD_NAMESPACE") or read_bytes(SERVICE_ACCOUNT / "namespace").decode().strip()
    except FileError:
        return "default"


def in_cluster() -> ClusterConfig | None:
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    if not (host and port):
        return None
    return ClusterConfig(
        f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        authority=SERVICE_ACCOUNT / "ca.crt",
        token=SERVICE_ACCOUNT / "token",
    )
