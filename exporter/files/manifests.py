"""What a manifest asks of a cluster: its workloads, and the objects that decide where their pods can go."""

from collections.abc import Callable
from typing import Any, get_args

from msgspec import Raw, field, structs

from exporter.errors import InputError
from exporter.files.objects import read_objects
from exporter.kube.kinds import controllers, pod_templates, quotas, table, wire
from exporter.kube.kinds.controllers import Count, Hook, Workload
from exporter.kube.kinds.hpas import Hpa
from exporter.kube.kinds.kind import Kind, decode
from exporter.kube.kinds.wire import Wire
from exporter.model.quantity import SAMPLED
from exporter.placement.manifest import Manifest, Objects

_WORKLOADS = (
    *("Pod", "ReplicationController", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"),
    *("Job", "CronJob", "DeploymentConfig", "Rollout"),
)
_OTHERS: dict[str, Kind[Any]] = {
    kind.name: kind for kind in table.KINDS if kind.source in Objects.__struct_fields__
}
# The groups of those kinds that have a dot, as a custom resource's does.
_BUILT_IN_GROUPS = ("node.k8s.io", "scheduling.k8s.io", "resource.k8s.io", "apps.openshift.io")
# These speak of containers and replicas, but only to check or describe those of others.
_GROUPS_WITHOUT_PODS = (
    *("apiextensions.k8s.io", "admissionregistration.k8s.io", "autoscaling.k8s.io"),
    *("kyverno.io", "gatekeeper.sh"),
)
_KINDS_WITHOUT_PODS = ("KafkaTopic",)
_HOOKS: dict[str, tuple[Hook, ...]] = {
    **{hook: (hook,) for hook in get_args(Hook)},
    "presync": ("pre-install", "pre-upgrade"),
    "postsync": ("post-install", "post-upgrade"),
}


class _Annotations(Wire, frozen=True):
    helm_hook: str = field(name="helm.sh/hook", default="")
    argo_hook: str = field(name="argocd.argoproj.io/hook", default="")


class _Labels(Wire, frozen=True):
    kueue: str = field(name="kueue.x-k8s.io/queue-name", default="")


class _Metadata(wire.Name, frozen=True):
    generate_name: str = ""
    annotations: _Annotations = _Annotations()
    labels: _Labels = _Labels()


class _Head(Wire, frozen=True):
    api_version: str = ""
    metadata: _Metadata = _Metadata()


class _Controller(Wire, frozen=True):
    spec: controllers.Spec


class _CronSpec(Wire, frozen=True):
    job_template: _Controller
    suspend: bool = False


class _CronJob(Wire, frozen=True):
    spec: _CronSpec


class _Target(Wire, frozen=True):
    name: str
    kind: str = "Deployment"


class _ScalerSpec(Wire, frozen=True):
    """Of an HPA of any version, or of a KEDA ScaledObject, which becomes one."""

    scale_target_ref: _Target
    min_replicas: Count = 0
    max_replicas: Count = 0
    min_replica_count: Count = 0
    max_replica_count: Count = 100


class _Scaler(Wire, frozen=True):
    spec: _ScalerSpec


class _Custom(Wire, frozen=True):
    spec: Any = None
    objects: Any = None
    """Of an OpenShift Template."""


def read_manifest(content: bytes, origin: str) -> Manifest:
    """Raises InputError."""
    reader = _Reader()
    for kind, objects in read_objects(content, origin).items():
        if not kind:
            raise InputError(f"{origin}: a document has no `kind`, so it is no Kubernetes object")
        for raw in objects:
            title = kind
            try:
                head = decode(raw, _Head)
                title = f"{kind}/{head.metadata.name or head.metadata.generate_name}".removesuffix("/")
                reader.read(kind, title, head, raw)
            except wire.MALFORMED as error:
                raise InputError(f"{origin}: {title}: {error}") from None
    manifest = Manifest(
        tuple(reader.workloads.values()),
        Objects(**reader.objects),
        tuple(reader.not_understood),
        tuple(reader.passed_over),
    )
    try:
        manifest.check()
    except ValueError as error:
        raise InputError(f"{origin}: {error}") from None
    return manifest


class _Reader:
    def __init__(self) -> None:
        self.workloads: dict[object, Workload] = {}
        self.objects: dict[str, dict[str, Any]] = {}
        self.not_understood: list[str] = []
        self.passed_over: list[str] = []

    def read(self, kind: str, title: str, head: _Head, raw: Raw) -> None:
        meta, group = head.metadata, head.api_version.rpartition("/")[0]
        if (group, kind) == ("keda.sh", "ScaledObject"):
            self._scaler(structs.replace(meta, name=f"keda-hpa-{meta.name}"), raw)
        elif group.endswith(_GROUPS_WITHOUT_PODS) or kind in _KINDS_WITHOUT_PODS:
            return
        elif "." in group and group not in _BUILT_IN_GROUPS:
            self._custom(kind, title, meta, raw, is_rollout=(group, kind) == ("argoproj.io", "Rollout"))
        elif kind == table.HPAS.name:
            self._scaler(meta, raw)
        elif kind in _OTHERS:
            self._keep(_OTHERS[kind], meta, raw)
        elif kind in _WORKLOADS:
            self._workload(kind, title, meta, raw)

    def _keep(self, kind: Kind[Any], meta: _Metadata, raw: Raw) -> None:
        read: Callable[[Any], object] = quotas.read_unapplied if kind is table.QUOTAS else kind.read
        key = f"{meta.namespace}/{meta.name}" if kind.namespaced else meta.name
        self.objects.setdefault(kind.source, {})[key] = read(decode(raw, kind.schema))

    def _scaler(self, meta: _Metadata, raw: Raw) -> None:
        spec = decode(raw, _Scaler).spec
        target, least = spec.scale_target_ref, max(spec.min_replicas, spec.min_replica_count)
        most = spec.max_replicas or spec.max_replica_count
        hpa = Hpa(meta.namespace, meta.name, target.kind, target.name, least, most, 0, 0, targets=())
        self.objects.setdefault(table.HPAS.source, {})[f"{meta.namespace}/{meta.name}"] = hpa

    def _custom(self, kind: str, title: str, meta: _Metadata, raw: Raw, *, is_rollout: bool) -> None:
        """It is judged if it is shaped like a Deployment: one pod template, and a count."""
        custom = decode(raw, _Custom)
        if not _looks_like_pods([spec := custom.spec, custom.objects]):
            return
        if isinstance(spec, dict) and spec.get("template"):
            rest = {key: value for key, value in spec.items() if key not in ("template", "replicas")}
            if is_rollout or (spec.get("replicas") is not None and not _looks_like_pods(rest)):
                try:
                    self._workload(kind, title, meta, raw)
                except wire.MALFORMED:
                    self.not_understood.append(title)
                return
        self.not_understood.append(title)

    def _workload(self, kind: str, title: str, meta: _Metadata, raw: Raw) -> None:
        events = (meta.annotations.helm_hook or meta.annotations.argo_hook).lower().replace(",", " ").split()
        hooks = () if "sync" in events else tuple(hook for each in events for hook in _HOOKS.get(each, ()))
        if events and not (hooks or "sync" in events):
            self.passed_over.append(f"{title} (hook {', '.join(events)})")
            return
        if kind == "Pod":
            spec, is_suspended = controllers.Spec(decode(raw, pod_templates.Schema)), False
        elif kind == "CronJob":
            cron = decode(raw, _CronJob).spec
            spec, is_suspended = cron.job_template.spec, cron.suspend
        else:
            spec = decode(raw, _Controller).spec
            is_suspended = kind == "Job" and spec.suspend and not meta.labels.kueue  # Kueue resumes it
        if is_suspended:
            self.passed_over.append(f"{title} (suspended)")
            return
        workload = controllers.workload(kind, meta.name or meta.generate_name, meta.namespace, spec)
        # Applied twice, an object is there once.
        key = (kind, meta.key, hooks) if meta.name else len(self.workloads)
        self.workloads[key] = structs.replace(workload, hooks=hooks)


def _looks_like_pods(value: object) -> bool:
    if isinstance(value, list):
        return any(map(_looks_like_pods, value))
    return isinstance(value, dict) and any(
        _is_a_sign_of_pods(key.lower(), inner) or _looks_like_pods(inner) for key, inner in value.items()
    )


def _is_a_sign_of_pods(key: str, value: object) -> bool:
    if isinstance(value, dict) and key == "container" and "image" in value:
        return True
    if isinstance(value, dict):
        amounts = [value] if key == "requests" else [value.get("limits")] if key == "resources" else []
        return any(isinstance(each, dict) and resource in each for each in amounts for resource in SAMPLED)
    if isinstance(value, list):
        return key.endswith("containers") and bool(value)
    return value is not None and (key.endswith(("replicas", "replicacount")) or key == "instances")
