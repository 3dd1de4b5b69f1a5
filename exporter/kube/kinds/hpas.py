"""HorizontalPodAutoscalers."""

from msgspec import Struct

from exporter.kube.kinds import wire
from exporter.kube.kinds.wire import Wire

_DEFAULT_CPU_PERCENT = 80


class UtilizationTarget(Struct, frozen=True):
    resource: str
    percent: int
    """Of the request. So a smaller request brings more replicas."""
    container: str = ""
    """Empty for the whole pod."""


class Hpa(Struct, frozen=True):
    namespace: str
    name: str
    target_kind: str
    target_name: str
    min_replicas: int
    max_replicas: int
    current_replicas: int
    desired_replicas: int
    targets: tuple[UtilizationTarget, ...]
    last_scaled: int = 0


class _Reference(Wire, frozen=True):
    kind: str
    name: str


class _Target(Wire, frozen=True):
    type: str = ""
    average_utilization: int = 0


class _ResourceMetric(Wire, frozen=True):
    name: str
    target: _Target
    container: str = ""


class _Metric(Wire, frozen=True):
    resource: _ResourceMetric | None = None
    container_resource: _ResourceMetric | None = None


class _Spec(Wire, frozen=True):
    scale_target_ref: _Reference
    max_replicas: int
    min_replicas: int = 1
    metrics: tuple[_Metric, ...] = ()
    targetCPUUtilizationPercentage: int = _DEFAULT_CPU_PERCENT  # noqa: N815 - autoscaling/v1, in manifests


class _Status(Wire, frozen=True):
    current_replicas: int = 0
    desired_replicas: int = 0
    last_scale_time: str | None = None


class Schema(wire.Object, frozen=True):
    spec: _Spec
    status: _Status = _Status()


def read(hpa: Schema) -> Hpa:
    spec, status = hpa.spec, hpa.status
    metrics = filter(None, (each.resource or each.container_resource for each in spec.metrics))
    targets = tuple(
        UtilizationTarget(each.name, each.target.average_utilization, each.container)
        for each in metrics
        if each.target.average_utilization > 0
    )
    return Hpa(
        hpa.metadata.namespace,
        hpa.metadata.name,
        spec.scale_target_ref.kind,
        spec.scale_target_ref.name,
        spec.min_replicas,
        spec.max_replicas,
        status.current_replicas,
        status.desired_replicas,
        targets if spec.metrics else (UtilizationTarget("cpu", max(1, spec.targetCPUUtilizationPercentage)),),
        wire.seconds(status.last_scale_time) if status.last_scale_time else 0,
    )
