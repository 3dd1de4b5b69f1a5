"""What is kept of pods and nodes. Times are seconds since the epoch on the cluster's clock."""

from collections.abc import Container
from typing import Literal

from msgspec import Struct

from exporter.model.quantity import Amounts
from exporter.model.resources import PodResources
from exporter.model.scheduling import UNCONSTRAINED, Scheduling
from exporter.model.selectors import Labels, Taint, Toleration
from exporter.model.workload import OTHER

NodeState = Literal["not_ready", "draining", "cordoned", "ready"]

_CAPACITY_TYPE_LABELS = (
    "karpenter.sh/capacity-type",
    "eks.amazonaws.com/capacityType",
    "kubernetes.azure.com/scalesetpriority",
    "kubernetes.azure.com/priority",
    "cloud.google.com/gke-provisioning",
)
_ON_DEMAND = ("on_demand", "regular", "standard")


class Eviction(Struct, frozen=True, gc=False):
    """What the descheduler and the autoscalers look at before they evict a pod."""

    forced: bool = False
    """Annotated to be evictable, whatever else is true."""
    protected: bool = False
    """A DaemonSet's, static, ownerless, terminating or system-critical."""
    local_storage: bool = False
    has_pvc: bool = False
    prefers_to_stay: bool = False
    safe_to_evict: str = ""
    """The cluster autoscaler's annotation, as written."""
    loses_data: bool = False
    """It has a hostPath, or an emptyDir on disk, that is not annotated as safe to lose."""
    do_not_disrupt: str = ""
    """Karpenter's annotation, as written."""


class Template(Struct, frozen=True, eq=False, weakref=True):
    """What replicas have in common. They share one record."""

    namespace: str
    controller: str
    """The name of the pod's controller, such as a ReplicaSet's. Empty for a bare pod."""
    workload: str
    workload_kind: str
    usual_labels: Labels
    """Those of the first replica seen, so that the others can share them. Read `Pod.labels`."""
    resources: PodResources
    running: frozenset[str] = frozenset()
    """Names of the containers that should have a sample."""
    tied_to_node: bool = False
    """A DaemonSet's or a static pod."""
    claims_devices: bool = False
    eviction: Eviction = Eviction()
    priority: int = 0
    qos: str = ""
    tolerations: tuple[Toleration, ...] = ()
    scheduling: Scheduling = UNCONSTRAINED
    since_1_37: "Template | None" = None
    """What counts instead from Kubernetes 1.37 on, if the pod is being resized and that differs."""

    def workload_name(self, named_kinds: Container[str]) -> str:
        """`named_kinds` are more kinds of controller whose names last."""
        is_named = self.workload == OTHER and self.controller and self.workload_kind in named_kinds
        return self.controller if is_named else self.workload


class Pod(Struct, frozen=True, gc=False):
    """A pod that has not finished."""

    key: str
    """`namespace/name`, which is also how its sample is found."""
    uid: str
    template: Template
    labels: Labels = {}
    node: str = ""
    created: int = 0
    started: int = 0
    """When the last of its running containers started."""
    gated: bool = False
    terminating: bool = False
    unschedulable_since: int | None = None
    claims: tuple[str, ...] = ()
    """Names of its ResourceClaims, those made from templates included."""
    oom_killed: tuple[tuple[str, int], ...] = ()
    """Each container whose last end was an OOM kill, and when."""
    volume_claims: tuple[str, ...] = ()
    """Names of its PersistentVolumeClaims, but for those that end with it."""
    scheduler_message: str = ""
    """Why it has no node, in the scheduler's words."""

    @property
    def name(self) -> str:
        return self.key.partition("/")[2]

    @property
    def waiting(self) -> bool:
        """It wants a node now."""
        return not (self.node or self.gated or self.terminating)


class Node(Struct, frozen=True, gc=False):
    name: str
    uid: str
    labels: Labels
    capacity: Amounts
    allocatable: Amounts
    state: NodeState = "ready"
    taints: tuple[Taint, ...] = ()
    kubelet_version: str = ""
    hourly_price: str | None = None
    """Its annotation, as written."""
    kept_by: str = ""
    """The annotation that tells autoscalers to leave it, if it has one."""

    @property
    def repelling_taints(self) -> list[Taint]:
        return [taint for taint in self.taints if taint.effect in ("NoSchedule", "NoExecute")]

    @property
    def zone(self) -> str:
        return self.labels.get("topology.kubernetes.io/zone", "")

    @property
    def instance_type(self) -> str:
        return self.labels.get("node.kubernetes.io/instance-type", "")

    @property
    def capacity_type(self) -> str:
        """Such as `spot` or `on-demand`. Empty if no label says."""
        if self.labels.get("cloud.google.com/gke-spot") == "true":
            return "spot"
        found = next(filter(None, map(self.labels.get, _CAPACITY_TYPE_LABELS)), "").lower()
        return "on-demand" if found in _ON_DEMAND else found


class Unreadable(Struct, frozen=True, gc=False):
    """Stands in for an object that made no sense."""

    source: str
    key: str = ""
    """`name` or `namespace/name`, if it told us that much."""
    node: str = ""
    """Where it runs, if it is a pod that told us that much."""

    def __str__(self) -> str:
        return f"{self.key or 'an object with no name'} in {self.source}"
