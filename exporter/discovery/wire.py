"""What a hub lists its clusters in: Karmada's Cluster objects, or Secrets."""

from collections.abc import Collection
from functools import partial

import msgspec
from msgspec import Raw, Struct, field, structs

from exporter.kube.auth.cluster_config import ClusterConfig, Private
from exporter.kube.kinds import wire
from exporter.kube.kinds.kind import Listable, Watchable

_KARMADA = "/apis/cluster.karmada.io/v1alpha1"


class Member(Struct, frozen=True):
    name: str
    labels: dict[str, str]
    ready: bool


class Secret(Private, frozen=True):
    name: str
    labels: dict[str, str]
    data: dict[str, bytes]


class _MemberSpec(wire.Wire, frozen=True):
    provider: str = ""
    region: str = ""
    zones: tuple[str, ...] = ()


class _MemberStatus(wire.Wire, frozen=True):
    conditions: tuple[wire.Condition, ...] = ()


class _Member(wire.Wire, frozen=True):
    metadata: wire.Metadata
    spec: _MemberSpec = _MemberSpec()
    status: _MemberStatus = _MemberStatus()


class _Secret(wire.Wire, frozen=True):
    metadata: wire.Metadata
    data: dict[str, bytes | None] = field(default_factory=dict)


def members(selector: str) -> Listable[Member]:
    return Watchable(plural="clusters", read=_read_member, selectors=_selected_by(selector), api=_KARMADA)


def secrets(namespace: str, selector: str, keys: Collection[str]) -> Listable[Secret]:
    """Of their data, only `keys` are kept."""
    read = partial(_read_secret, keys=keys)
    return Watchable(plural="secrets", read=read, namespace=namespace, selectors=_selected_by(selector))


def through_proxy(hub: ClusterConfig, member: str) -> ClusterConfig:
    """`member` goes into the path as it is."""
    return structs.replace(hub, server=f"{hub.server}{_KARMADA}/clusters/{member}/proxy")


def _selected_by(selector: str) -> dict[str, str]:
    return {"labelSelector": selector} if selector else {}


def _read_member(raw: Raw) -> tuple[wire.Name, Member]:
    member = msgspec.json.decode(raw, type=_Member)
    meta, spec = member.metadata, member.spec
    place = {"provider": spec.provider, "region": spec.region, "zones": ",".join(spec.zones)}
    ready = any(each.type == "Ready" and each.status == "True" for each in member.status.conditions)
    return meta, Member(meta.name, place | meta.labels, ready)


def _read_secret(raw: Raw, keys: Collection[str]) -> tuple[wire.Name, Secret]:
    secret = msgspec.json.decode(raw, type=_Secret)
    meta = secret.metadata
    return meta, Secret(meta.name, meta.labels, {key: secret.data.get(key) or b"" for key in keys})
