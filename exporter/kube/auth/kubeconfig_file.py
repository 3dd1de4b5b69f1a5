"""The keys of a kubeconfig that we read. Like kubectl, we pass over unknown ones."""

from pathlib import Path
from typing import Any

from msgspec import Struct, field

from exporter.config import disk, documents
from exporter.config.values import NO, Flag

PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"


class _Named(Struct):
    name: str = ""


class _Variable(_Named):
    value: str = ""


class _Extension(Struct):
    name: Any = None
    extension: Any = None


class _Extensible(Struct):
    extensions: tuple[_Extension, ...] = ()


class _NamedExtensible(Struct):
    cluster: _Extensible = field(default_factory=_Extensible)


class _Extensions(Struct):
    clusters: tuple[_NamedExtensible, ...] = ()


class Exec(Struct, rename="camel"):
    command: str = ""
    args: tuple[str, ...] = ()
    env: tuple[_Variable, ...] = ()
    api_version: str = ""
    install_hint: str = ""
    provide_cluster_info: Flag = NO
    interactive_mode: str = ""


class Server(_Extensible, rename="kebab"):
    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: Flag = NO
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: Flag = NO


class _AuthProvider(_Named):
    config: dict[str, str] = {}


class User(Struct, rename="kebab"):
    token: str = ""
    token_file: str = field(name="tokenFile", default="")
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    username: str = ""
    password: str = ""
    exec: Exec | None = None
    auth_provider: _AuthProvider | None = None
    as_user: str = field(name="as", default="")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = {}


class Context(Struct):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _NamedServer(_Named):
    cluster: Server = field(default_factory=Server)


class _NamedUser(_Named):
    user: User = field(default_factory=User)


class _NamedContext(_Named):
    context: Context = field(default_factory=Context)


class File(Struct, rename="kebab"):
    clusters: tuple[_NamedServer, ...] = ()
    users: tuple[_NamedUser, ...] = ()
    contexts: tuple[_NamedContext, ...] = ()
    current_context: str = ""


def load(path: Path) -> File:
    content = disk.read_bytes(path)
    file = documents.parse_as_kubectl(content, File, str(path))
    if any(each.name == PLUGIN_EXTENSION for server in file.clusters for each in server.cluster.extensions):
        # No schema says which of a plugin's own settings are numbers, so YAML's rules must.
        typed = documents.parse_as_kubectl(content, _Extensions, str(path), documents.as_yaml_type)
        for server, same in zip(file.clusters, typed.clusters, strict=True):
            server.cluster.extensions = same.cluster.extensions
    return file
