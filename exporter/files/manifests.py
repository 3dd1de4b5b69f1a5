"""The pods that a manifest would create, as the scheduler would see them."""

from typing import Annotated

from msgspec import Meta, Raw, Struct, field, structs

from exporter.errors import InputError
from exporter.files.objects import read_objects
from exporter.kube.kinds import pod_schema, wire
from exporter.kube.kinds.kind import decode
from exporter.kube.kinds.pod_resources import read_resources
from exporter.kube.kinds.wire import Present, Wire
from exporter.model.quantity import SAMPLED
from exporter.model.selectors import Labels, Selector
from exporter.model.shape import Shape, Term

Count = Annotated[int, Meta(ge=0)]


class Workload(Struct, frozen=True):
    name: str
    """Such as `Deployment/web`."""
    shape: Shape
    replicas: int
    unchecked: tuple[str, ...] = ()
    """What else decides where its pods go, and is not in the shape."""


class _Term(Wire, frozen=True):
    match_expressions: Selector = ()
    match_fields: Selector = ()


class _NodeSelector(Wire, frozen=True):
    node_selector_terms: tuple[_Term, ...] = ()


class _NodeAffinity(Wire, frozen=True):
    required_during_scheduling_ignored_during_execution: _NodeSelector | None = None


class _PodAffinity(Wire, frozen=True):
    required_during_scheduling_ignored_during_execution: tuple[Present, ...] = ()


class _Affinity(Wire, frozen=True):
    node_affinity: _NodeAffinity = _NodeAffinity()
    pod_affinity: _PodAffinity = _PodAffinity()
    pod_anti_affinity: _PodAffinity = _PodAffinity()


class _Spread(Wire, frozen=True):
    when_unsatisfiable: str = "DoNotSchedule"


class _Port(Wire, frozen=True):
    host_port: int = 0


class _Container(pod_schema.Container, frozen=True):
    ports: tuple[_Port, ...] = ()


class _Volume(pod_schema.Volume, frozen=True):
    ephemeral: Present | None = None


class _PodSpec(pod_schema.PodSpec, frozen=True):
    containers: Annotated[tuple[_Container, ...], Meta(min_length=1)]
    init_containers: tuple[_Container, ...] = ()
    volumes: tuple[_Volume, ...] = ()
    node_selector: Labels = field(default_factory=dict)
    affinity: _Affinity = _Affinity()
    topology_spread_constraints: tuple[_Spread, ...] = ()
    host_network: bool = False
    runtime_class_name: str = ""
    priority_class_name: str = ""
    scheduler_name: str = ""


class _Pod(Wire, frozen=True):
    spec: _PodSpec


class _ControllerSpec(Wire, frozen=True):
    template: _Pod
    replicas: Count = 1
    parallelism: Count | None = None
    completions: Count | None = None
    volume_claim_templates: tuple[Present, ...] = ()

    @property
    def pods_at_once(self) -> int:
        if self.parallelism is None:
            return self.replicas
        return self.parallelism if self.completions is None else min(self.parallelism, self.completions)


class _Controller(Wire, frozen=True):
    spec: _ControllerSpec


class _CronSpec(Wire, frozen=True):
    job_template: _Controller


class _CronJob(Wire, frozen=True):
    spec: _CronSpec


class _Head(Wire, frozen=True):
    metadata: wire.Name = wire.Name()


_CONTROLLERS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job")


def read_workloads(content: bytes, origin: str) -> list[Workload]:
    """Objects that create no pods are passed over. Raises InputError."""
    workloads = []
    for kind, objects in read_objects(content, origin).items():
        for raw in objects:
            name = kind
            try:
                name = f"{kind}/{decode(raw, _Head).metadata.name}".removesuffix("/")
                if controller := _controller(kind, raw):
                    workloads.append(_workload(name, controller, is_daemon=kind == "DaemonSet"))
            except wire.MALFORMED as error:
                raise InputError(f"{origin}: {name}: {error}") from None
    if not workloads:
        raise InputError(f"{origin}: found no Pod, Deployment or other object with a pod template")
    return workloads


def _at(data: object, *path: str) -> object:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _controller(kind: str, raw: Raw) -> _ControllerSpec | None:
    if kind == "Pod":
        return _ControllerSpec(decode(raw, _Pod))
    if kind == "CronJob":
        return decode(raw, _CronJob).spec.job_template.spec
    if kind in _CONTROLLERS or _at(decode(raw, dict), "spec", "template", "spec", "containers"):
        return decode(raw, _Controller).spec
    return None


def _workload(name: str, controller: _ControllerSpec, *, is_daemon: bool) -> Workload:
    spec = _defaulted(controller.template.spec)
    lasting = [*spec.containers, *(each for each in spec.init_containers if each.restart_policy == "Always")]
    host_ports = any(port.host_port or spec.host_network for each in lasting for port in each.ports)
    shape = Shape(
        read_resources(spec, pod_schema.PodStatus()).requests,
        spec.node_selector,
        _terms(spec.affinity.node_affinity.required_during_scheduling_ignored_during_execution),
        spec.tolerations,
        one_per_node=is_daemon or host_ports,
    )
    affinity = spec.affinity
    unchecked = {
        "required pod affinity": affinity.pod_affinity != _PodAffinity(),
        "required pod anti-affinity": affinity.pod_anti_affinity != _PodAffinity(),
        "topology spread": _Spread() in spec.topology_spread_constraints,
        "host ports that other pods hold": host_ports,
        "the zones and attach limits of persistent volumes": controller.volume_claim_templates
        or any(each.persistent_volume_claim or each.ephemeral for each in spec.volumes),
        f"the overhead and nodes of runtime class {spec.runtime_class_name}": spec.runtime_class_name,
        "resource claims": spec.resource_claims,
        "scheduling gates": spec.scheduling_gates,
        f"nodeName {spec.node_name}": spec.node_name,
        f"the rules of scheduler {spec.scheduler_name}": spec.scheduler_name not in ("", "default-scheduler"),
        f"preemption by priority class {spec.priority_class_name}": spec.priority_class_name,
        "that a DaemonSet needs room on every node": is_daemon,
        "requests that a LimitRange fills in": any(
            resource not in {**spec.resources.requests, **each.resources.requests}
            for each in (*spec.containers, *spec.init_containers)
            for resource in SAMPLED
        ),
    }
    return Workload(name, shape, controller.pods_at_once, tuple(what for what, on in unchecked.items() if on))


def _terms(required: _NodeSelector | None) -> tuple[Term, ...] | None:
    if required is None:
        return None
    return tuple(Term(term.match_expressions, term.match_fields) for term in required.node_selector_terms)


def _defaulted(spec: _PodSpec) -> _PodSpec:
    """As the API server stores it: a limit with no request sets the request."""

    def filled(container: _Container) -> _Container:
        requests, limits = container.resources.requests, container.resources.limits
        return structs.replace(container, resources=pod_schema.Resources(limits | requests, limits))

    containers, init_containers = (
        tuple(map(filled, spec.containers)),
        tuple(map(filled, spec.init_containers)),
    )
    # The pod's own limit gives way to what its containers request of cpu and memory.
    by_containers = {
        r for each in containers + init_containers for r in each.resources.requests if r in SAMPLED
    }
    limits = spec.resources.limits
    requests = {r: limit for r, limit in limits.items() if r not in by_containers} | spec.resources.requests
    return structs.replace(
        spec,
        containers=containers,
        init_containers=init_containers,
        resources=pod_schema.Resources(requests, limits),
    )
