"""Whether some pods would all run, and in which clusters."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct, structs

from exporter.capacity.assessment import Assessment
from exporter.config.settings import Detail
from exporter.kube.kinds import table
from exporter.kube.kinds.kind import Kind
from exporter.kube.kinds.scope import Requests, Scope
from exporter.model.human import counted
from exporter.model.quantity import MEMORY, NANO, whole_units
from exporter.placement.devices import DEVICE_KINDS
from exporter.placement.launch import Launch, Wishes, launch
from exporter.placement.lookup import Lookup
from exporter.placement.manifest import Manifest
from exporter.placement.simulation import knows_nodes_and_pods
from exporter.placement.verdict import CANNOT_TELL, DOES_NOT_FIT, FITS, Verdict
from exporter.queries.fit_inputs import assumed_none, unknown_cluster
from exporter.queries.query import Query, Result


class Part(Struct, frozen=True):
    launch: Launch
    waiting: int = 0
    """Pods that want a node already."""
    offered: list[str] = []
    """The resources that its nodes have."""
    assumed: list[str] = []
    """The kinds that a saved file lacks."""


class FitResult(Result):
    verdict: Verdict
    clusters: dict[str, Launch]
    is_shared: bool = False
    """The verdict is on the clusters together, as no one of them has room for all."""
    assumptions: list[str] = []
    would_fit_shared: bool = False
    """With `spread`, which was not asked for."""


class Fit(Query[Part, FitResult], frozen=True, kw_only=True):
    manifest: Manifest
    namespace: str | None = None
    """For what names none. None is each cluster's own, and no name asks about nodes alone."""
    wishes: Wishes = Wishes()
    spread: bool = False
    """The clusters may share the replicas."""

    def __post_init__(self) -> None:
        self.manifest.check()

    @property
    def simulates(self) -> bool:
        return True

    @property
    def detail(self) -> Detail:
        return "workload"

    def reads(self, scope: Scope) -> Requests:
        if scope.namespaces:  # with only some of the pods, no node's room is known
            return []
        workloads, needs = self.manifest.workloads, self._kinds()
        everywhere = [
            kind for kind in needs if kind in (table.PODS, table.RESOURCE_CLAIMS) or not kind.namespaced
        ]
        namespaces = {each.namespace or self._namespace(scope) for each in workloads} - {""}
        local = (
            scope.requests([kind for kind in needs if kind not in everywhere], namespaces)
            if namespaces
            else []
        )
        return [*scope.requests([*everywhere, table.NODEPOOLS, table.AUTOSCALER_STATUS]), *local]

    def ask(self, scope: Scope, assessment: Assessment) -> Part:
        if scope.namespaces or not knows_nodes_and_pods(assessment):
            return Part(Launch(CANNOT_TELL, [unknown_cluster(scope, assessment)]))
        namespace, snapshot = self._namespace(scope), assessment.snapshot
        workloads = tuple(
            structs.replace(w, namespace=w.namespace or namespace) for w in self.manifest.workloads
        )
        lookup = Lookup(
            snapshot, self.manifest.objects.applied_in(namespace), is_whole=bool(scope.default_namespace)
        )
        return Part(
            launch(assessment, lookup, structs.replace(self.manifest, workloads=workloads), self.wishes),
            len(assessment.waiting),
            [resource for resource, amount in assessment.totals.allocatable.items() if amount],
            assumed_none(snapshot, self._kinds()),
        )

    def combine(self, parts: Mapping[str, Part]) -> FitResult:
        clusters = {name: part.launch for name, part in parts.items()}
        verdicts = {each.verdict for each in clusters.values()}
        verdict = FITS if FITS in verdicts else DOES_NOT_FIT if verdicts == {DOES_NOT_FIT} else CANNOT_TELL
        shared = self._shared(list(clusters.values())) if verdict != FITS and len(clusters) > 1 else None
        is_shared = self.spread and shared is not None
        return FitResult(
            shared if shared and is_shared else verdict,
            clusters,
            is_shared,
            list(self._assumptions(parts)),
            shared == FITS and not is_shared,
            notes=list(self._notes(parts)),
        )

    def _namespace(self, scope: Scope) -> str:
        return (scope.default_namespace or "default") if self.namespace is None else self.namespace

    def _kinds(self) -> list[Kind[Any]]:
        workloads = self.manifest.workloads
        templates = [each.template for each in workloads]
        resources = {
            r
            for t in templates
            for c in t.containers
            for r in {**c.requirements.requests, **c.requirements.limits}
        }
        has_volumes = any(w.claim_templates or w.template.volume_claims for w in workloads)
        has_claims = any(each.resource_claims or each.claim_templates for each in templates)
        wanted = [
            (True, (table.NODES, table.PODS)),
            (
                self.namespace != "",
                (table.NAMESPACES, table.QUOTAS, table.LIMIT_RANGES, table.PRIORITY_CLASSES),
            ),
            (self.wishes.more is None and self.namespace != "", (table.HPAS,)),
            (any(each.runtime_class for each in templates), (table.RUNTIME_CLASSES,)),
            (has_volumes, (table.VOLUME_CLAIMS, table.VOLUMES)),
            (has_claims, (table.CLAIM_TEMPLATES,)),
            (has_claims or any("/" in resource for resource in resources), DEVICE_KINDS),
        ]
        return [kind for is_wanted, kinds in wanted if is_wanted for kind in kinds]

    def _shared(self, launches: list[Launch]) -> Verdict:
        """Each cluster takes what it is sure to place, even beside all the rest."""
        known = [each for each in launches if each.workloads]
        verdicts = [CANNOT_TELL] if self.manifest.not_understood or not known else []
        for fits in zip(*(each.workloads for each in known), strict=True):
            replicas = max(each.replicas for each in fits)
            is_bounded = (
                len(known) == len(launches)
                and all(e.room_is_exact for e in fits)
                and not self.wishes.allow_growth
            )
            if is_bounded and sum(each.fits or 0 for each in fits) < replicas:
                return DOES_NOT_FIT
            verdicts += [CANNOT_TELL] if sum(each.sure for each in fits) < replicas else []
        return CANNOT_TELL if verdicts else FITS

    def _assumptions(self, parts: Mapping[str, Part]) -> Iterator[str]:
        if self.namespace != "":
            yield "no webhook or policy changes or refuses the pods"
        if any(
            w.claim_templates or w.template.volume_claims or w.template.ephemeral_volumes
            for w in self.manifest.workloads
        ):
            yield "each volume can be provisioned and attached where its pod goes"
        for name, part in parts.items():
            if part.assumed:
                yield f"{name} has none of what its file lacks ({', '.join(part.assumed)})"

    def _notes(self, parts: Mapping[str, Part]) -> Iterator[str]:
        for name, part in parts.items():
            yield from (f"{name}: {note}" if len(parts) > 1 else note for note in part.launch.notes)
        if self.manifest.passed_over:
            yield f"passed over {', '.join(self.manifest.passed_over)}"
        for workload in self.manifest.workloads:
            for container in workload.template.containers:
                if 0 < (memory := container.requirements.requests.get(MEMORY, 0)) < 2**20 * NANO:
                    size = counted(whole_units(memory), "byte")
                    yield f"a memory request of {size} is tiny; did you mean Mi or Gi?"
        offered = {resource for part in parts.values() for resource in part.offered}
        stuck = [each for part in parts.values() for each in part.launch.workloads if not each.room.fits]
        if offered and (
            lacking := {r for each in stuck for r in each.requests if not r.startswith("deviceclass/")}
            - offered
        ):
            yield f"no node has {' or '.join(sorted(lacking))}; they have {', '.join(sorted(offered))}"
        if waiting := [f"{part.waiting:,} in {name}" for name, part in parts.items() if part.waiting]:
            yield f"pods that already wait for a node may take some of the room: {', '.join(waiting)}"
