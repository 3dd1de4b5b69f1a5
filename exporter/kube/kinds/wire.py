"""The fields of the Kubernetes API that we read. msgspec skips the rest without building it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct, field

from exporter.kube.http.errors import ClusterError
from exporter.model.selectors import Taint, Toleration

T = TypeVar("T")
Quantities = dict[str, str | int | float]

MALFORMED = (msgspec.DecodeError, ValueError, OverflowError, RecursionError)
"""What reading a senseless object can raise."""


class Wire(Struct, frozen=True, gc=False, rename="camel"):
    pass


class Present(Wire, frozen=True):
    """An object of which only the presence matters."""


class ListMeta(Wire, frozen=True):
    resource_version: str = ""
    continue_token: str = field(name="continue", default="")


class Page(Wire, frozen=True):
    items: list[Raw] | None
    metadata: ListMeta = ListMeta()


class Event(Wire, frozen=True):
    type: str
    object: Raw


class StatusDetails(Wire, frozen=True):
    retry_after_seconds: int = 0


class Status(Wire, frozen=True):
    code: int = 500
    details: StatusDetails = StatusDetails()


class Name(Wire, frozen=True):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


class Named(Wire, frozen=True):
    metadata: Name


class Owner(Wire, frozen=True):
    kind: str
    name: str
    controller: bool = False


class Annotations(Wire, frozen=True):
    mirror: str | None = field(name="kubernetes.io/config.mirror", default=None)
    source: str = field(name="kubernetes.io/config.source", default="api")
    evict: str | None = field(name="descheduler.alpha.kubernetes.io/evict", default=None)


class Metadata(Name, frozen=True):
    uid: str = ""
    creation_timestamp: datetime | None = None
    deletion_timestamp: str | None = None
    labels: dict[str, str] = {}
    annotations: Annotations = Annotations()
    owner_references: tuple[Owner, ...] = ()


class Resources(Wire, frozen=True):
    requests: Quantities = {}
    limits: Quantities = {}


class Container(Wire, frozen=True):
    name: str
    resources: Resources = Resources()
    restart_policy: str = ""


class Volume(Wire, frozen=True):
    empty_dir: Present | None = None
    host_path: Present | None = None


class PodSpec(Wire, frozen=True):
    containers: tuple[Container, ...]
    init_containers: tuple[Container, ...] = ()
    resources: Resources = Resources()
    overhead: Quantities = {}
    node_name: str = ""
    priority: int = 0
    tolerations: tuple[Toleration, ...] = ()
    volumes: tuple[Volume, ...] = ()
    scheduling_gates: tuple[Present, ...] = ()
    resource_claims: tuple[Present, ...] = ()


class ContainerState(Wire, frozen=True):
    running: Present | None = None


class ContainerStatus(Wire, frozen=True):
    name: str
    state: ContainerState = ContainerState()
    resources: Resources | None = None
    allocated_resources: Quantities = {}


class Condition(Wire, frozen=True):
    type: str
    status: str = ""
    reason: str = ""
    last_transition_time: str | None = None


class PodStatus(Wire, frozen=True):
    phase: str = ""
    qos_class: str = ""
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    resources: Resources | None = None
    allocated_resources: Quantities = {}
    resize: str = ""


class Pod(Wire, frozen=True):
    metadata: Metadata
    spec: PodSpec
    status: PodStatus = PodStatus()


class Binding(Wire, frozen=True):
    node_name: str = ""


class Placed(Wire, frozen=True):
    """What may be saved of an object that could not be read."""

    metadata: Name
    spec: Binding = Binding()


class NodeSpec(Wire, frozen=True):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class NodeStatus(Wire, frozen=True):
    capacity: Quantities = {}
    allocatable: Quantities = {}
    conditions: tuple[Condition, ...] = ()


class Node(Wire, frozen=True):
    metadata: Metadata
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()


class Namespace(Wire, frozen=True):
    metadata: Metadata


class Usage(Wire, frozen=True):
    cpu: str
    memory: str


class ContainerUsage(Wire, frozen=True):
    usage: Usage
    name: str = ""


class SampleMetadata(Name, frozen=True):
    annotations: dict[str, str] | None = None


class Metrics(Wire, frozen=True):
    """Of a node, with `usage`, or of a pod, with `containers`."""

    metadata: SampleMetadata
    timestamp: str
    window: str = ""
    usage: Usage | None = None
    containers: list[ContainerUsage] | None = None


class MetricsPage(Wire, frozen=True):
    items: list[Metrics]


decode_page = msgspec.json.Decoder(Page).decode


@contextmanager
def reading_reply(action: str) -> Iterator[None]:
    """What is malformed in here is the server's fault."""
    try:
        yield
    except MALFORMED:
        raise ClusterError("bad_response", f"cannot {action}: the answer is not Kubernetes JSON") from None


def decode_reply(body: bytes | Raw, kind: type[T], action: str) -> T:
    with reading_reply(action):
        return msgspec.json.decode(body, type=kind)


def seconds(timestamp: str) -> int:
    return int(datetime.fromisoformat(timestamp).timestamp())
