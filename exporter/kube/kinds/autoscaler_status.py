"""The ConfigMap in which the cluster autoscaler reports its node groups."""

from datetime import datetime

from msgspec import Struct, field

from exporter.config import documents
from exporter.errors import InputError
from exporter.kube.kinds import wire
from exporter.kube.kinds.wire import Wire


class NodeGroup(Struct, frozen=True):
    name: str
    min_nodes: int
    max_nodes: int
    target_nodes: int
    registered_nodes: int
    backoff: bool


class AutoscalerStatus(Struct, frozen=True):
    updated: int | None
    """It is rewritten every 10 s, and left behind by a crash."""
    groups: tuple[NodeGroup, ...] | None
    """None for the prose that was written before 1.30, and while the autoscaler is starting."""
    unreadable_groups: int = 0


class _Annotations(Wire, frozen=True):
    updated: str = field(name="cluster-autoscaler.kubernetes.io/last-updated", default="")


class _Metadata(wire.Name, frozen=True):
    annotations: _Annotations = _Annotations()


class _Data(Wire, frozen=True):
    status: str = ""


class Schema(wire.Object, frozen=True):
    metadata: _Metadata
    data: _Data = _Data()


class _Registered(Wire, frozen=True):
    total: int = 0


class _Counts(Wire, frozen=True):
    registered: _Registered = _Registered()


class _Health(Wire, frozen=True):
    max_size: int
    min_size: int = 0
    cloud_provider_target: int = 0
    node_counts: _Counts = _Counts()


class _ScaleUp(Wire, frozen=True):
    status: str = ""


class _Group(Wire, frozen=True):
    name: str
    health: _Health
    scale_up: _ScaleUp = _ScaleUp()


class _Status(Wire, frozen=True):
    autoscaler_status: str = ""
    node_groups: tuple[object, ...] = ()


def read(config_map: Schema) -> AutoscalerStatus:
    updated = _go_time(config_map.metadata.annotations.updated)
    try:
        status = documents.parse(config_map.data.status.encode(), _Status, "status")
    except InputError:
        return AutoscalerStatus(updated, None)
    if not (status.node_groups or status.autoscaler_status == "Running"):
        return AutoscalerStatus(updated, None)
    groups = {group.name: group for group in map(_group, status.node_groups) if group}
    return AutoscalerStatus(updated, tuple(groups.values()), len(status.node_groups) - len(groups))


def _group(data: object) -> NodeGroup | None:
    try:
        group = documents.convert(data, _Group, "status")
    except InputError:
        return None
    health = group.health
    sizes = (
        health.min_size,
        health.max_size,
        health.cloud_provider_target,
        health.node_counts.registered.total,
    )
    return NodeGroup(group.name, *sizes, group.scale_up.status == "Backoff") if min(sizes) >= 0 else None


def _go_time(text: str) -> int | None:
    """Of `2027-01-02 10:00:00.123456789 +0000 UTC`."""
    try:
        day, time, offset, *_ = text.split()
        return int(datetime.fromisoformat(f"{day}T{time}{offset}").timestamp())
    except ValueError:
        return None
