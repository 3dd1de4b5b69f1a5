"""Kubeconfigs, merged and understood as kubectl does. They are only ever read."""

import base64
import binascii
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote, unquote

from msgspec import structs

from exporter.config import documents
from exporter.kube.auth.cluster_config import ClusterConfig, Material, Plugin, check_url
from exporter.kube.auth.kubeconfig_file import PLUGIN_EXTENSION, Context, Exec, File, Server, User, load
from exporter.model.health import Problem

_PLUGIN_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")


def default_paths() -> list[Path]:
    listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
    return [Path(os.path.expanduser(path)) for path in listed.split(os.pathsep) if path]  # noqa: PTH111 - pathlib's raises


class Kubeconfig:
    """The first file to set a name, or the current context, wins. Reading raises InputError."""

    def __init__(self, files: Sequence[tuple[File, Path | None]]) -> None:
        self.current = next((file.current_context for file, _ in files if file.current_context), "")
        self._contexts: dict[str, Context] = {}
        self._servers: dict[str, tuple[Server, Path | None]] = {}
        self._users: dict[str, tuple[User, Path | None]] = {}
        for file, folder in files:
            for context in file.contexts:
                self._contexts.setdefault(context.name, context.context)
            for server in file.clusters:
                self._servers.setdefault(server.name, (server.cluster, folder))
            for user in file.users:
                self._users.setdefault(user.name, (user.user, folder))

    @classmethod
    def read(cls, paths: Sequence[Path]) -> "Kubeconfig":
        return cls([(load(path), path.absolute().parent) for path in paths])

    @classmethod
    def untrusted(cls, content: bytes, origin: str) -> "Kubeconfig":
        """From a Secret, whose writer must not gain our files, our identity or a way to run commands."""
        return cls([(documents.parse_as_kubectl(content, File, origin), None)])

    @property
    def contexts(self) -> list[str]:
        return list(self._contexts)

    def namespace(self, context: str) -> str:
        return self._contexts[context].namespace or "default"

    def access(self, context: str) -> ClusterConfig:
        """A context that cannot be used gets a `refusal`, so that the file's other contexts still work."""
        named = self._contexts[context]
        try:
            if named.cluster not in self._servers:
                raise ValueError(f"its cluster {named.cluster!r} is not defined")  # noqa: TRY301 - one way out
            if named.user and named.user not in self._users:
                raise ValueError(f"its user {named.user!r} is not defined")  # noqa: TRY301 - one way out
            user, user_folder = self._users.get(named.user, (User(), None))
            return _access(*self._servers[named.cluster], named.user, user, user_folder)
        except ValueError as error:
            return ClusterConfig(refusal=Problem("credentials", f"context {context!r}: {error}"))


def _access(
    server: Server, server_folder: Path | None, name: str, user: User, folder: Path | None
) -> ClusterConfig:
    url, user = _url_and_user(server, user, trusted=folder is not None)
    check_url(url, "server")
    if server.proxy_url:
        check_url(server.proxy_url, "proxy-url")
    impersonation = _impersonation(user)
    if folder is None:
        _refuse_in_secret(user)
    certificate = _material(
        "client-certificate", user.client_certificate_data, user.client_certificate, folder
    )
    key = _material("client-key", user.client_key_data, user.client_key, folder)
    if certificate and not key:
        raise ValueError("client-certificate needs client-key")
    authority = _material(
        "certificate-authority",
        server.certificate_authority_data,
        server.certificate_authority,
        server_folder,
    )
    if authority and server.insecure_skip_tls_verify:
        raise ValueError("certificate-authority and insecure-skip-tls-verify contradict each other")
    token_file, token = _material("tokenFile", "", user.token_file, folder), _inline_token(user)
    # As in kubectl, a plugin runs only if the user has no other credential.
    needs_plugin = not (token_file or token or certificate or user.username)
    return ClusterConfig(
        url.rstrip("/"),
        authority=authority,
        insecure=bool(server.insecure_skip_tls_verify),
        server_name=server.tls_server_name,
        proxy=server.proxy_url,
        compress=not server.disable_compression,
        user=name,
        token=token_file or token,
        fallback_token=token if token_file else None,
        basic_auth=(user.username, user.password) if user.username else None,
        certificate=certificate,
        key=key,
        plugin=_plugin(user.exec, folder, server) if user.exec and folder and needs_plugin else None,
        impersonation=impersonation,
    )


def _url_and_user(server: Server, user: User, *, trusted: bool) -> tuple[str, User]:
    """As in kubectl, a query is dropped, and a name and password in the URL replace the user's token."""
    scheme, _, rest = re.split("[?#]", server.server.strip())[0].rpartition("://")
    has_tls_keys = server.certificate_authority or server.certificate_authority_data
    # With no scheme and nothing that calls for TLS, it is the address of a `kubectl proxy`.
    is_plain = not (has_tls_keys or server.insecure_skip_tls_verify) and user == User()
    login = re.match(r"([^/:]*):?([^/]*)@", rest) if trusted else None
    if login:
        rest = rest[login.end() :]
        name, password = map(unquote, login.groups())
        user = structs.replace(user, username=name, password=password, token="", token_file="")
    return f"{scheme.lower() or ('http' if is_plain else 'https')}://{rest}", user


def _refuse_in_secret(user: User) -> None:
    used = {
        "exec": user.exec,
        "auth-provider": user.auth_provider,
        "as": user.as_user,
        "username": user.username,
    }
    if refused := [key for key, value in used.items() if value]:
        raise ValueError(f"{refused[0]} is not allowed in a kubeconfig from a Secret")


def _inline_token(user: User) -> bytes | None:
    provider = user.auth_provider
    if provider is None:
        return user.token.encode() or None
    # Refreshing this token would spend the refresh token, and we never write the new one back.
    if provider.name == "oidc" and (token := provider.config.get("id-token")):
        return token.encode()
    raise ValueError(f"auth-provider {provider.name!r} is not supported, use its exec plugin")


def decode_base64(text: str, key: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except (binascii.Error, ValueError):
        raise ValueError(f"{key} is not base64") from None


def _material(key: str, inline: str, path: str, folder: Path | None) -> Material:
    if inline:
        return decode_base64(inline, f"{key}-data")
    if not path:
        return None
    if folder is None:
        raise ValueError(f"{key} names a file, which is not allowed in a kubeconfig from a Secret")
    return folder / path


def _impersonation(user: User) -> tuple[tuple[str, str], ...]:
    headers = [("Impersonate-User", user.as_user), ("Impersonate-Uid", user.as_uid)]
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if not user.as_user and any(value for _, value in headers):
        raise ValueError("as-uid, as-groups and as-user-extra need `as`")
    if not all(value.isprintable() for _, value in headers):
        raise ValueError("a name to impersonate has a control character")
    return tuple((name, value) for name, value in headers if value)


def _plugin(plugin: Exec, folder: Path, server: Server) -> Plugin:
    if not plugin.command:
        raise ValueError("exec has no command")
    if plugin.api_version not in _PLUGIN_VERSIONS:
        raise ValueError(
            f"exec apiVersion {plugin.api_version!r} is not supported, use {_PLUGIN_VERSIONS[0]}"
        )
    cluster_info = {
        "server": server.server,
        "tls-server-name": server.tls_server_name,
        "insecure-skip-tls-verify": bool(server.insecure_skip_tls_verify),
        "proxy-url": server.proxy_url,
        "config": next((each.extension for each in server.extensions if each.name == PLUGIN_EXTENSION), None),
    }
    command = str(folder / plugin.command) if re.search(r"[/\\]", plugin.command) else plugin.command
    return Plugin(
        (command, *plugin.args),
        plugin.api_version,
        {variable.name: variable.value for variable in plugin.env},
        {key: value for key, value in cluster_info.items() if value} if plugin.provide_cluster_info else None,
        " ".join(plugin.install_hint.split()),
        plugin.interactive_mode or "IfAvailable",
    )
