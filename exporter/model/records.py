"""What is kept of each Kubernetes object. Times are seconds since the epoch on the cluster's clock."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from exporter.model.quantity import Amounts
from exporter.model.resources import PodResources
from exporter.model.selectors import Labels, Taint, Toleration

Source = Literal["pods", "nodes", "pod_usage", "node_usage", "namespaces"]
NodeState = Literal["not_ready", "draining", "cordoned", "ready"]


class Template(Struct, frozen=True, eq=False, weakref=True):
    """What replicas have in common. They share one record."""

    namespace: str
    workload: str
    workload_kind: str
    labels: Labels
    """Only those that something will read."""
    resources: PodResources
    running: frozenset[str] = frozenset()
    """Names of the containers that should have a sample."""
    tied_to_node: bool = False
    """A DaemonSet's or a static pod."""
    claims_devices: bool = False
    evictable: bool = False
    priority: int = 0
    qos: str = ""
    tolerations: tuple[Toleration, ...] = ()


class Pod(Struct, frozen=True, gc=False):
    """A pod that has not finished."""

    key: str
    """`namespace/name`, which is also how its sample is found."""
    uid: str
    template: Template
    node: str = ""
    created: int = 0
    waiting: bool = False
    """It wants a node now: unbound, and neither gated nor terminating."""
    unschedulable_since: int | None = None

    @property
    def name(self) -> str:
        return self.key.partition("/")[2]


class Node(Struct, frozen=True, gc=False):
    name: str
    uid: str
    labels: Labels
    capacity: Amounts
    allocatable: Amounts
    state: NodeState = "ready"
    taints: tuple[Taint, ...] = ()

    @property
    def repelling_taints(self) -> list[Taint]:
        return [taint for taint in self.taints if taint.effect in ("NoSchedule", "NoExecute")]


class Namespace(Struct, frozen=True, gc=False):
    name: str
    labels: Labels


class Unreadable(Struct, frozen=True, gc=False):
    """Stands in for an object that made no sense."""

    name: str = "an object with no name"
    node: str = ""
    """Where it runs, if it is a pod that told us that much."""


class Sample(Struct, frozen=True, gc=False):
    time: int
    cpu: int
    memory: int
    covers: frozenset[str] | None = None
    """The containers that were summed; None if the source gave a total."""
    containers: tuple[tuple[str, int, int], ...] = ()
    """Name, cpu and memory of each. Kept only on request."""
    window: str = ""


class Snapshot(Struct, frozen=True):
    """One cluster at one moment. A source that is not `known` is empty here, yet may not be in truth."""

    now: float
    known: frozenset[Source]
    nodes: Sequence[Node] = ()
    pods: Sequence[Pod] = ()
    namespace_labels: Mapping[str, Labels] = {}
    node_samples: Mapping[str, Sample] = {}
    pod_samples: Mapping[str, Sample] = {}
    unreadable: Sequence[Unreadable] = ()

    def node_uids(self) -> frozenset[str]:
        return frozenset([node.uid for node in self.nodes if node.uid])
