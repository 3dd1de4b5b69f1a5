"""The entries of `clusters`: the places that clusters come from."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from exporter.config.prices import Prices
from exporter.config.prometheus import Prometheus
from exporter.config.values import NO, Duration, Flag, SelectorText, check_object_key

Name = Annotated[str, Meta(min_length=1)]

ALL_NAMESPACES = "*"

PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)}")
_PLACEHOLDERS = ("aws_cluster", "name")

_SERVER_GLOB = re.compile(r"https://([\w.*-]+|\[[0-9a-fA-F:]+])(:[0-9]+)?((?:/[\w.*-]+)*)/?", re.ASCII)
_LONGEST_SERVER = 300  # bounds the cost of a glob with several stars


def is_dns_label(name: str) -> bool:
    return bool(re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name))


def check_namespace(name: str) -> None:
    if not is_dns_label(name):
        raise ValueError(f"{name!r} is not the name of a namespace")


class Entry(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="from"):
    rename: dict[str, Name] = {}
    labels: dict[str, str] = {}
    namespaces: tuple[str, ...] = ()
    # Each key from here on replaces the top-level setting of its name, for this entry's clusters.
    interval: Duration | None = None
    autoscaler_status: str | None = None
    prices: Prices | None = None
    prometheus: Prometheus | None = None

    def __post_init__(self) -> None:
        for namespace in self.namespaces:
            check_namespace(namespace)
        if self.autoscaler_status is not None:
            check_object_key(self.autoscaler_status, "autoscaler_status")


class KubeconfigEntry(Entry, frozen=True, tag="kubeconfig"):
    path: Name | None = None
    contexts: tuple[str, ...] = ()
    name_from: Literal["context", "file"] = "context"


class InClusterEntry(Entry, frozen=True, tag="in-cluster"):
    name: Name = "local"


class HubEntry(Entry, frozen=True, kw_only=True):
    """Clusters that another cluster lists."""

    kubeconfig: Name | None = None
    context: Name | None = None
    selector: SelectorText = SelectorText("")
    labels_from: tuple[Name, ...] = ()


class KarmadaEntry(HubEntry, frozen=True, tag="karmada"):
    pass


class SecretsEntry(HubEntry, frozen=True, tag="secrets"):
    namespace: str = ""
    selector: SelectorText = SelectorText("kubecap/cluster")
    key: Name = "value"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.namespace:
            raise ValueError(
                "`namespace` is required: name the one that holds the Secrets, "
                'or write "*" to let whoever can make a Secret in any namespace add a cluster'
            )
        if self.namespace != ALL_NAMESPACES:
            check_namespace(self.namespace)


class Login(Struct, frozen=True, forbid_unknown_fields=True):
    servers: Annotated[tuple[Name, ...], Meta(min_length=1)]
    command: Annotated[tuple[str, ...], Meta(min_length=1)]
    certificate_authority: Name | None = None
    trust_secret_ca: Flag = NO

    def __post_init__(self) -> None:
        if self.certificate_authority and self.trust_secret_ca:
            raise ValueError("certificate_authority and trust_secret_ca contradict each other: keep one")
        for glob in self.servers:
            _server_pattern(glob)
        if not self.command[0] or PLACEHOLDER.search(self.command[0]):
            raise ValueError("command must start with a program, with no placeholder in its name")
        for word in self.command:
            if unknown := [name for name in PLACEHOLDER.findall(word) if name not in _PLACEHOLDERS]:
                raise ValueError(
                    f"unknown placeholder {{{unknown[0]}}}; expected {{aws_cluster}} or {{name}}"
                )

    def serves(self, server: str) -> bool:
        patterns = map(_server_pattern, self.servers)
        return len(server) <= _LONGEST_SERVER and any(pattern.fullmatch(server) for pattern in patterns)


def _server_pattern(glob: str) -> re.Pattern[str]:
    """A `*` stays within the host, or within one step of the path."""
    parts = _SERVER_GLOB.fullmatch(glob)
    if parts is None:
        raise ValueError("each of servers must be https://HOST, with an optional :PORT and /PATH")
    host, port, path = parts.groups()
    # Anyone can have a host that matches `10.0.*` or `*example.com`.
    if "*" in host and not re.search(r"(\.[\w-]+){2}$", host):
        raise ValueError(
            f"{glob!r} matches strangers' hosts: end it in a domain, as in https://*.example.com"
        )
    host = re.escape(host).replace(r"\*", r"[a-z0-9.-]+")
    path = re.escape(path).replace(r"\*", r"[\w-]+")
    port = "(:443)?" if port in (None, ":443") else port
    return re.compile(f"https://(?i:{host}){port}{path}", re.ASCII)


class ArgoCDEntry(HubEntry, frozen=True, tag="argocd"):
    namespace: Name = "argocd"
    logins: tuple[Login, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        check_namespace(self.namespace)


AnyEntry = KubeconfigEntry | InClusterEntry | KarmadaEntry | SecretsEntry | ArgoCDEntry
