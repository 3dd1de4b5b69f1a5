"""The fields of a pod that we read."""

from datetime import datetime

from msgspec import field

from exporter.kube.kinds import wire
from exporter.kube.kinds.selector_schema import Affinity, SpreadConstraint
from exporter.kube.kinds.wire import Present, Quantities, Wire
from exporter.model.selectors import Toleration


class Owner(Wire, frozen=True):
    kind: str
    name: str
    controller: bool = False


class Annotations(Wire, frozen=True):
    mirror: str | None = field(name="kubernetes.io/config.mirror", default=None)
    source: str = field(name="kubernetes.io/config.source", default="api")
    evict: str | None = field(name="descheduler.alpha.kubernetes.io/evict", default=None)
    prefer_no_eviction: str | None = field(
        name="descheduler.alpha.kubernetes.io/prefer-no-eviction", default=None
    )
    safe_to_evict: str = field(name="cluster-autoscaler.kubernetes.io/safe-to-evict", default="")
    safe_volumes: str = field(name="cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes", default="")
    do_not_disrupt: str = field(name="karpenter.sh/do-not-disrupt", default="")


class Metadata(wire.Metadata, frozen=True):
    creation_timestamp: datetime | None = None
    annotations: Annotations = Annotations()
    owner_references: tuple[Owner, ...] = ()


class Resources(Wire, frozen=True):
    requests: Quantities = {}
    limits: Quantities = {}


class Port(Wire, frozen=True):
    container_port: int = 0
    host_port: int = 0
    host_ip: str = field(name="hostIP", default="")
    protocol: str = ""


class Container(Wire, frozen=True):
    name: str
    resources: Resources = Resources()
    restart_policy: str = ""
    ports: tuple[Port, ...] = ()


class EmptyDir(Wire, frozen=True):
    medium: str = ""


class ClaimSource(Wire, frozen=True):
    claim_name: str = ""


class Volume(Wire, frozen=True):
    name: str = ""
    empty_dir: EmptyDir | None = None
    host_path: Present | None = None
    persistent_volume_claim: ClaimSource | None = None


class Claim(Wire, frozen=True):
    """In the spec or in the status."""

    resource_claim_name: str = ""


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
    resource_claims: tuple[Claim, ...] = ()
    node_selector: dict[str, str] = {}
    affinity: Affinity | None = None
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    host_network: bool = False
    scheduler_name: str = ""
    priority_class_name: str = ""
    active_deadline_seconds: int | None = None


class Running(Wire, frozen=True):
    started_at: str | None = None


class Terminated(Wire, frozen=True):
    reason: str = ""
    finished_at: str | None = None


class ContainerState(Wire, frozen=True):
    running: Running | None = None
    terminated: Terminated | None = None


class ContainerStatus(Wire, frozen=True):
    name: str
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()
    resources: Resources | None = None
    allocated_resources: Quantities = {}


class RequestMapping(Wire, frozen=True):
    resource_name: str = ""


class ExtendedClaim(Claim, frozen=True):
    """The claim through which DRA serves a pod's extended resources."""

    request_mappings: tuple[RequestMapping, ...] = ()


class Condition(wire.Condition, frozen=True):
    message: str = ""


class PodStatus(Wire, frozen=True):
    phase: str = ""
    qos_class: str = ""
    start_time: str | None = None
    conditions: tuple[Condition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    resources: Resources | None = None
    allocated_resources: Quantities = {}
    resize: str = ""
    resource_claim_statuses: tuple[Claim, ...] = ()
    extended_resource_claim_status: ExtendedClaim | None = None


class Pod(wire.Object, frozen=True):
    metadata: Metadata
    spec: PodSpec
    status: PodStatus = PodStatus()
