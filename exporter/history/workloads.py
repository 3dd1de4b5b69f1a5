"""The workloads of a cluster that can be sized: those with a name that lasts."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from exporter.capacity.assessment import Assessment
from exporter.config.values import matches_any
from exporter.history.pod_names import Stems, pod_of_cron_job
from exporter.history.templates import TEMPLATES, WorkloadTemplate
from exporter.model.grouping import group
from exporter.model.records import Pod
from exporter.model.resources import Container
from exporter.model.workload import OTHER


class Subject(Struct, frozen=True, eq=False):
    """A workload to size. Its pods are one group here, whatever labels they export."""

    namespace: str
    name: str
    kind: str
    pods: Sequence[Pod]
    """The newest first. A CronJob between two runs has none."""
    template: WorkloadTemplate | None
    stems: frozenset[str]

    @property
    def is_job(self) -> bool:
        return self.kind == "CronJob"

    @property
    def running(self) -> list[Pod]:
        return [pod for pod in self.pods if pod.node and not pod.terminating]

    @property
    def all_containers(self) -> Sequence[Container]:
        if self.pods:
            return self.pods[0].template.resources.containers
        return list(self.template.containers.values()) if self.template else ()

    @property
    def containers(self) -> list[Container]:
        """Init containers are too brief to be sampled."""
        return [each for each in self.all_containers if each.role != "init"]

    def is_set_for_the_pod(self, resource: str) -> bool:
        """A pod does not say which of its resources are."""
        if self.template:
            return resource in self.template.pod_level
        return self.pods[0].template.scheduling.has_pod_requests

    def as_written(self, container: Container) -> Container | None:
        return self.template.containers.get(container.name) if self.template else None

    def limit(self, container: Container, resource: str) -> int:
        """That of the next pod, or 0. Where the template has none, a LimitRange may have given one."""
        written = self.as_written(container)
        return (written.limits.get(resource) if written else 0) or container.limits.get(resource, 0)


class Subjects(Struct, frozen=True):
    chosen: Sequence[Subject]
    stems: Stems
    shared: frozenset[tuple[str, str, str]]
    """Namespace, stem and container, where the pods of two workloads are named alike."""
    unnamed_pods: int


def subjects_of(assessment: Assessment, namespaces: Sequence[str], names: Sequence[str]) -> Subjects:
    """`names` are globs. Without any, and likewise without namespaces, all are chosen."""
    snapshot, named_kinds = assessment.snapshot, assessment.settings.workload_kinds
    found = group(
        [pod for pod in snapshot.pods if not namespaces or pod.template.namespace in namespaces],
        lambda pod: (
            pod.template.namespace,
            pod.template.workload_name(named_kinds),
            pod.template.workload_kind,
        ),
    )
    if "pods" in snapshot.known:
        lost = snapshot.lost_namespaces.get("pods", frozenset())
        for job in (TEMPLATES["CronJob"].records(snapshot) or {}).values():
            if job.namespace not in lost and (not namespaces or job.namespace in namespaces):
                found.setdefault((job.namespace, job.name, "CronJob"), [])
    stems = Stems(name for _, name, kind in found if kind == "DeploymentConfig")

    def subject(namespace: str, name: str, kind: str, pods: list[Pod]) -> Subject:
        templates = TEMPLATES[kind].records(snapshot) if kind in TEMPLATES else None
        return Subject(
            namespace,
            name,
            kind,
            sorted(pods, key=lambda pod: (pod.terminating, -pod.created)),
            (templates or {}).get(f"{namespace}/{name}"),
            frozenset(map(stems.of, [pod.name for pod in pods] or [pod_of_cron_job(name)])),
        )

    everything = [subject(*key, found[key]) for key in sorted(found)]
    return Subjects(
        [each for each in everything if each.name != OTHER and (not names or matches_any(each.name, names))],
        stems,
        frozenset(_shared(everything)),
        0 if names else sum(len(each.pods) for each in everything if each.name == OTHER),
    )


def _shared(subjects: Sequence[Subject]) -> Iterator[tuple[str, str, str]]:
    seen = set()
    for each in subjects:
        for key in [(each.namespace, stem, c.name) for c in each.containers for stem in each.stems]:
            if key in seen:
                yield key
            seen.add(key)
