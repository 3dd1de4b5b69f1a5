"""What a hub lists its clusters in: Karmada's Cluster objects, or Secrets."""

from collections.abc import Collection
from functools import partial

from msgspec import Struct, field, structs

from exporter.kube.auth.cluster_config import ClusterConfig, Private
from exporter.kube.kinds import wire
from exporter.kube.kinds.kind import Kind, ListRequest

_GROUP, _VERSION = "cluster.karmada.io", "v1alpha1"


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


class _Member(wire.Labelled, frozen=True):
    spec: _MemberSpec = _MemberSpec()
    status: _MemberStatus = _MemberStatus()


class _Secret(wire.Labelled, frozen=True):
    data: dict[str, bytes | None] = field(default_factory=dict)


def members(selector: str) -> ListRequest[Member]:
    kind = Kind(
        name="Cluster",
        plural="clusters",
        group=_GROUP,
        versions=(_VERSION,),
        schema=_Member,
        read=_read_member,
    )
    return ListRequest(kind, label_selector=selector)


def secrets(namespace: str, selector: str, keys: Collection[str]) -> ListRequest[Secret]:
    """Of their data, only `keys` are kept."""
    kind = Kind(
        name="Secret",
        plural="secrets",
        namespaced=True,
        schema=_Secret,
        read=partial(_read_secret, keys=keys),
    )
    return ListRequest(kind, namespace, selector)


def through_proxy(hub: ClusterConfig, member: str) -> ClusterConfig:
    """`member` goes into the path as it is."""
    return structs.replace(hub, server=f"{hub.server}/apis/{_GROUP}/{_VERSION}/clusters/{member}/proxy")


def _read_member(member: _Member) -> Member:
    meta, spec = member.metadata, member.spec
    place = {"provider": spec.provider, "region": spec.region, "zones": ",".join(spec.zones)}
    return Member(meta.name, place | meta.labels, wire.is_true(member.status.conditions, "Ready"))


def _read_secret(secret: _Secret, keys: Collection[str]) -> Secret:
    meta = secret.metadata
    return Secret(meta.name, meta.labels, {key: secret.data.get(key) or b"" for key in keys})
