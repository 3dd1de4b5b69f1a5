"""What a hub lists its clusters in: Karmada's Cluster objects, or Secrets."""

from collections.abc import Collection
from functools import partial

from msgspec import field, structs

from exporter.discovery.cluster import Created
from exporter.kube.auth.cluster_config import ClusterConfig, Private
from exporter.kube.http.errors import KARMADA_GROUP, KARMADA_PROXY
from exporter.kube.kinds import wire
from exporter.kube.kinds.kind import Kind, ListRequest


class HubObject(Private, frozen=True):
    name: str
    labels: dict[str, str]
    created: Created


class Member(HubObject, frozen=True):
    ready: bool


class Secret(HubObject, frozen=True):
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


class _SecretMetadata(wire.Metadata, frozen=True):
    creation_timestamp: str = "9999-01-01T00:00:00Z"


class _Secret(wire.Labelled, frozen=True):
    metadata: _SecretMetadata
    data: dict[str, bytes | None] = field(default_factory=dict)


def list_secrets(namespace: str, selector: str, keys: Collection[str]) -> ListRequest[Secret]:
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
    """`member` is not escaped, so the caller must check it."""
    return structs.replace(hub, server=f"{hub.server}{MEMBERS.api()}/clusters/{member}/proxy")


def _read_member(member: _Member) -> Member:
    meta, spec = member.metadata, member.spec
    place = {"provider": spec.provider, "region": spec.region, "zones": ",".join(spec.zones)}
    return Member(meta.name, place | meta.labels, (), wire.is_true(member.status.conditions, "Ready"))


def _read_secret(secret: _Secret, keys: Collection[str]) -> Secret:
    meta = secret.metadata
    # Timestamps are in whole seconds. Within one, the Secret that was written first counts as older.
    version = int(meta.resource_version) if meta.resource_version.isdecimal() else 0
    created = wire.seconds(meta.creation_timestamp), version
    return Secret(meta.name, meta.labels, created, {key: secret.data.get(key) or b"" for key in keys})


MEMBERS = Kind(
    name="Cluster",
    plural="clusters",
    group=KARMADA_GROUP,
    versions=("v1alpha1",),
    schema=_Member,
    read=_read_member,
    served_by=KARMADA_PROXY,
)
