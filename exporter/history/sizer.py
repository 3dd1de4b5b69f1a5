"""Sizes one cluster: finds its series, reads them, and says what is missing."""

from collections.abc import Iterator

from exporter.capacity.assessment import Assessment
from exporter.capacity.cost import unpriced
from exporter.history.autoscalers import Autoscalers
from exporter.history.limit_ranges import admitted
from exporter.history.locate import Locator
from exporter.history.promql import HistoryError
from exporter.history.rows import Row, RowMaker
from exporter.history.rules import Advice, Evidence, duration
from exporter.history.sources import WHOSE, Source, SourceName
from exporter.history.splitting import Progress
from exporter.history.templates import TEMPLATES
from exporter.history.usage import Usage, UsageReader
from exporter.history.workloads import Subject
from exporter.kube.kinds.scope import Scope
from exporter.kube.kinds.table import HPAS, LIMIT_RANGES, VPAS
from exporter.model.grouping import group
from exporter.model.human import counted, some_of
from exporter.model.quantity import SAMPLED


class Sizer:
    def __init__(self, scope: Scope, assessment: Assessment, locator: Locator) -> None:
        self.cluster, self.locator = scope.cluster, locator
        self.source: Source | None = None
        self._assessment, self._rules = assessment, scope.settings.recommend
        self._subjects = locator.subjects
        self._autoscalers = Autoscalers(scope, assessment.snapshot)
        ranges = LIMIT_RANGES.records(assessment.snapshot) or {}
        by_namespace = group(ranges, lambda key: key.partition("/")[0])
        self._limit_ranges = {name: [ranges[key] for key in keys] for name, keys in by_namespace.items()}
        self._usage = Usage()
        self._refusal = ""

    async def locate(self, wanted: SourceName | None) -> None:
        try:
            self.source = await self.locator.locate(wanted)
        except HistoryError as error:
            self.refuse(str(error))

    def refuse(self, cause: str) -> None:
        self.source, self._refusal = None, cause

    async def read(self, progress: Progress, *, by_name: bool) -> None:
        if self.source:
            reader = UsageReader(self.locator.server, self.source, self._rules, self.locator.window)
            self._usage = await reader.read(self._subjects.chosen, progress, by_name=by_name)

    def rows(self) -> Iterator[Row]:
        maker = RowMaker(self.cluster, self._assessment)
        for subject in self._subjects.chosen if self.source else ():
            by_resource = [maker.rows(subject, each, self._advice(subject, each)) for each in SAMPLED]
            for of_container in zip(*by_resource, strict=True):
                yield from of_container

    def _advice(self, subject: Subject, resource: str) -> dict[str, Advice]:
        now, window = self._assessment.snapshot.now, self.locator.window
        advice = {}
        for container in subject.containers:
            obstacle = self._doubt(subject, container.name)
            measured = {} if obstacle else self._usage.measured.get((subject, container.name), {})
            obstacle = obstacle or self._autoscalers.obstacle(subject, container.name, resource)
            if not obstacle and subject.is_set_for_the_pod(resource):
                obstacle = "requests are set for the pod as a whole"
            evidence = Evidence(subject, container, resource, measured, self._rules, now, window)
            advice[container.name] = evidence.advice(obstacle)
        return admitted(subject, resource, advice, self._limit_ranges.get(subject.namespace, ()))

    def _doubt(self, subject: Subject, container: str) -> str:
        """Why what was measured may not be the container's whole history, and that alone."""
        if subject in self._usage.failed:
            return "its history is incomplete, as a query failed"
        is_shared = any(
            (subject.namespace, stem, container) in self._subjects.shared for stem in subject.stems
        )
        if is_shared and self.source and self.source.name == "cadvisor":
            return "another workload's pods are named like its own; try --source kubecap"
        return ""

    def notes(self) -> Iterator[str]:
        if not self.source:
            return
        snapshot, window, step = self._assessment.snapshot, self.locator.window, int(self._rules.step)
        spans = [
            max(each.get("memory_steps", 0) * step, window.end - each.get("first_seen", window.end))
            for each in self._usage.measured.values()
        ]
        found = (
            f"{duration(min(max(spans, default=0), window.seconds))} of the last {duration(window.seconds)}"
        )
        other_name = [
            f' with {k}="{v}"' for k, v in self.source.cluster.items() if v not in ("", self.cluster)
        ]
        yield f"found {found}, in {WHOSE[self.source.name]} series{''.join(other_name)}"
        if split := _names(self._usage.split_in_time - self._usage.failed.keys()):
            yield f"{split} took several queries each, so cpu is sized for the busiest stretch of the history"
        if count := self._subjects.unnamed_pods:
            yield f"left out {counted(count, 'pod')} of no named workload; `workload_kinds` names more"
        if (source := TEMPLATES["CronJob"].source) not in snapshot.known and source in snapshot.problems:
            problem = snapshot.problems[source]
            yield f"CronJobs that are not running are left out: {problem}"
        if problem_of_ranges := snapshot.problems.get(LIMIT_RANGES.source):
            yield f"a LimitRange may refuse these requests: {problem_of_ranges}"
        if lacking := [kind.plural for kind in (HPAS, VPAS) if kind.source in snapshot.assumed]:
            yield f"the file has no {' and no '.join(lacking)}, so none are taken to exist"
        if self._assessment.settings.prices is not None:
            yield from unpriced(self._assessment)
            if "nodes" not in snapshot.known:
                yield "savings are unknown, as its nodes were not read"

    def errors(self) -> Iterator[str]:
        if not self.source:
            yield self._refusal
            return
        failed = self._usage.failed
        for cause, subjects in group(failed, failed.__getitem__).items():
            yield f"no advice for {_names(set(subjects))}: {cause}"
        for kind in (HPAS, VPAS):
            if any(self._autoscalers.are_unknown(kind.source, each) for each in self._subjects.chosen):
                problem = self._assessment.snapshot.problems.get(kind.source) or "one is unreadable"
                yield f"withheld where {kind.plural} are unknown: {problem}, or list them in skip_sources"


def _names(subjects: set[Subject]) -> str:
    return some_of(sorted(f"{each.namespace}/{each.name}" for each in subjects))
