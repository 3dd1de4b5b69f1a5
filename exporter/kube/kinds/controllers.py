"""Deployments, Jobs and the other objects that make pods from a template."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from exporter.kube.kinds import pod_schema, pod_templates, volume_claims, wire
from exporter.kube.kinds.pod_templates import PodTemplate
from exporter.kube.kinds.volume_claims import VolumeClaim
from exporter.kube.kinds.wire import Wire

Count = Annotated[int, Meta(ge=0, lt=2**31)]
Hook = Literal["pre-install", "post-install", "pre-upgrade", "post-upgrade"]
_Share = Annotated[str, Meta(pattern=r"^[0-9]{1,10}%?\Z")]
"""A number of pods, or a percentage of the replicas."""


class Workload(Struct, frozen=True):
    kind: str
    name: str
    template: PodTemplate
    namespace: str = ""
    replicas: Count | None = None
    """None if it does not say."""
    claim_templates: dict[str, VolumeClaim] = {}
    """A StatefulSet's, by name."""
    first_ordinal: Count = 0
    max_surge: _Share = "0"
    max_unavailable: _Share = "0"
    recreates: bool = False
    """An update ends all its pods before it starts new ones."""
    hooks: tuple[Hook, ...] = ()
    """When it runs, if that is apart from the rest of its chart."""

    @property
    def title(self) -> str:
        return f"{self.kind}/{self.name}".removesuffix("/")


class Shortfall(Struct, frozen=True):
    """A controller that has made fewer pods than it wants."""

    workload: Workload
    """Named as its owner, if it has one."""
    made: int
    missing: int
    since: int
    """When it began to fail, if it says so, and else 0."""


class _RollingUpdate(Wire, frozen=True):
    max_surge: Count | _Share = "25%"
    max_unavailable: Count | _Share = "25%"


class _Strategy(Wire, frozen=True):
    type: str = "RollingUpdate"
    rolling_update: _RollingUpdate = _RollingUpdate()


class _Ordinals(Wire, frozen=True):
    start: Count = 0


class Spec(Wire, frozen=True):
    template: pod_templates.Schema
    replicas: Count | None = None
    parallelism: Count = 1
    completions: Count | None = None
    suspend: bool = False
    volume_claim_templates: tuple[volume_claims.Schema, ...] = ()
    ordinals: _Ordinals = _Ordinals()
    strategy: _Strategy = _Strategy()


class _Status(Wire, frozen=True):
    replicas: int = 0
    desired_number_scheduled: int = 0
    current_number_scheduled: int = 0
    active: int = 0
    succeeded: int = 0
    conditions: tuple[wire.Condition, ...] = ()


class _Metadata(wire.Metadata, frozen=True):
    owner_references: tuple[pod_schema.Owner, ...] = ()


class Schema(wire.Object, frozen=True):
    metadata: _Metadata
    spec: Spec
    status: _Status = _Status()


def workload(kind: str, name: str, namespace: str, spec: Spec) -> Workload:
    replicas = spec.replicas
    if kind in ("Job", "CronJob"):
        replicas = spec.parallelism if spec.completions is None else min(spec.parallelism, spec.completions)
    rolling, recreates = spec.strategy.rolling_update, spec.strategy.type == "Recreate"
    return Workload(
        kind,
        name,
        pod_templates.read(spec.template),
        namespace,
        replicas,
        {each.metadata.name: volume_claims.read(each) for each in spec.volume_claim_templates},
        spec.ordinals.start,
        max_surge=str(rolling.max_surge) if kind == "Deployment" and not recreates else "0",
        max_unavailable=str(rolling.max_unavailable),
        recreates=recreates,
    )


def shortfall(kind: str, controller: Schema) -> Shortfall | None:
    """None for the many that have all their pods."""
    meta, status = controller.metadata, controller.status
    made, wanted = _made_and_wanted(kind, controller.spec, status)
    if made >= wanted or meta.deletion_timestamp:
        return None
    owners = [each for each in meta.owner_references if each.controller and kind in ("ReplicaSet", "Job")]
    failures = [each.last_transition_time for each in status.conditions if each.type == "ReplicaFailure"]
    known_as = (owners[0].kind, owners[0].name) if owners else (kind, meta.name)
    return Shortfall(
        workload(*known_as, meta.namespace, controller.spec),
        made,
        wanted - made,
        wire.seconds(failures[0]) if failures and failures[0] else 0,
    )


def _made_and_wanted(kind: str, spec: Spec, status: _Status) -> tuple[int, int]:
    if kind == "DaemonSet":
        return status.current_number_scheduled, status.desired_number_scheduled
    if kind != "Job":
        return status.replicas, 1 if spec.replicas is None else spec.replicas
    endings = ("Complete", "Failed", "FailureTarget", "SuccessCriteriaMet")
    if spec.suspend or any(wire.is_true(status.conditions, ending) for ending in endings):
        return 0, 0
    if spec.completions is None:  # the first success ends a work queue
        return status.active, 0 if status.succeeded else spec.parallelism
    return status.active, min(spec.parallelism, spec.completions - status.succeeded)
