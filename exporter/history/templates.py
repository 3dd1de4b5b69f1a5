"""Workloads as their owners wrote them. They tell injected sidecars, and CronJobs between two runs."""

from collections.abc import Mapping

from msgspec import Struct

from exporter.kube.kinds import pod_schema, wire
from exporter.kube.kinds.kind import Kind
from exporter.kube.kinds.pod_resources import read_resources
from exporter.kube.kinds.wire import Wire
from exporter.model.resources import Container


class WorkloadTemplate(Struct, frozen=True):
    namespace: str
    name: str
    containers: Mapping[str, Container]
    pod_level: frozenset[str]
    """The resources that it sets for the pod as a whole."""
    owner: tuple[str, str] | None
    """The kind and name of its controller, if an operator keeps it."""


class _Pod(Wire, frozen=True):
    spec: pod_schema.PodSpec


class _JobSpec(Wire, frozen=True):
    template: _Pod


class _Job(Wire, frozen=True):
    spec: _JobSpec


class _Spec(Wire, frozen=True):
    template: _Pod | None = None
    job_template: _Job | None = None


class _Metadata(wire.Name, frozen=True):
    owner_references: tuple[pod_schema.Owner, ...] = ()


class _Schema(wire.Object, frozen=True):
    metadata: _Metadata
    spec: _Spec


def _read(workload: _Schema) -> WorkloadTemplate | None:
    meta, spec = workload.metadata, workload.spec
    pod = spec.job_template.spec.template if spec.job_template else spec.template
    if pod is None:
        return None
    return WorkloadTemplate(
        meta.namespace,
        meta.name,
        {each.name: each for each in read_resources(pod.spec, pod_schema.PodStatus()).containers},
        frozenset({*pod.spec.resources.requests, *pod.spec.resources.limits}),
        next(((each.kind, each.name) for each in meta.owner_references if each.controller), None),
    )


def _kind(name: str, group: str) -> Kind[WorkloadTemplate]:
    return Kind(
        name=name, plural=f"{name.lower()}s", group=group, namespaced=True, follow="never",
        schema=_Schema, read=_read, gives="`recommend` that tells injected sidecars",
    )  # fmt: skip


TEMPLATES = {
    each.name: each
    for each in (
        _kind("Deployment", "apps"),
        _kind("StatefulSet", "apps"),
        _kind("DaemonSet", "apps"),
        _kind("ReplicaSet", "apps"),
        _kind("CronJob", "batch"),
        _kind("DeploymentConfig", "apps.openshift.io"),
    )
}
"""The kinds that take a strategic merge patch."""
