"""The `config` of an Argo CD cluster Secret. It has no field here that names a file or a command."""

from itertools import pairwise

from msgspec import Struct

from exporter.config import documents
from exporter.kube.auth.cluster_config import ClusterConfig, Private, check_url
from exporter.kube.auth.kubeconfig import decode_base64


def _folded(field: str) -> str:
    return field.replace("_", "")


def _with_folded_keys(data: object) -> object:
    """Argo CD reads this with Go's encoding/json, to which `CAData` and `caData` are one key."""
    if isinstance(data, dict):
        return {key.lower(): _with_folded_keys(value) for key, value in data.items()}
    return data


class _Tls(Private, frozen=True, rename=_folded):
    insecure: bool = False
    server_name: str = ""
    ca_data: str = ""
    cert_data: str = ""
    key_data: str = ""


class _Aws(Struct, frozen=True, rename=_folded):
    cluster_name: str = ""


class _Exec(Private, frozen=True):
    args: tuple[str, ...] = ()


class ArgoConfig(Private, frozen=True, rename=_folded):
    bearer_token: str = ""
    username: str = ""
    tls_client_config: _Tls = _Tls()
    aws_auth_config: _Aws | None = None
    exec_provider_config: _Exec | None = None
    proxy_url: str = ""
    disable_compression: bool = False

    @classmethod
    def parse(cls, content: bytes, origin: str) -> "ArgoConfig":
        """Raises InputError."""
        origin = f"{origin}: config"
        data = documents.parse_as_kubectl(content, object, origin)
        return documents.convert(_with_folded_keys(data), cls, origin)

    @property
    def needs_login(self) -> bool:
        return bool(self.aws_auth_config or self.exec_provider_config)

    @property
    def aws_cluster(self) -> str:
        if self.aws_auth_config:
            return self.aws_auth_config.cluster_name
        args = self.exec_provider_config.args if self.exec_provider_config else ()
        return next((value for flag, value in pairwise(args) if flag == "--cluster-name"), "")

    def access(self, server: str) -> ClusterConfig:
        """Raises ValueError."""
        tls = self.tls_client_config
        check_url(server, "server")
        if self.proxy_url:
            check_url(self.proxy_url, "proxyUrl")
        if self.username:
            raise ValueError("username is not allowed in a Secret")
        if bool(tls.cert_data) != bool(tls.key_data):
            raise ValueError("certData and keyData must be given together")
        if tls.ca_data and tls.insecure:
            raise ValueError("caData and insecure contradict each other")
        return ClusterConfig(
            server,
            authority=decode_base64(tls.ca_data, "caData") or None,
            insecure=tls.insecure,
            server_name=tls.server_name,
            proxy=self.proxy_url,
            compress=not self.disable_compression,
            token=self.bearer_token.encode() or None,
            certificate=decode_base64(tls.cert_data, "certData") or None,
            key=decode_base64(tls.key_data, "keyData") or None,
        )
