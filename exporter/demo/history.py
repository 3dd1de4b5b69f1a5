"""Stands in for the demo's Prometheus. It makes up a past from the clusters as they are now."""

import zlib
from collections.abc import Iterator, Sequence

from exporter.capacity.assessment import Assessment
from exporter.capacity.cost import in_currency
from exporter.history.cost import CostQuestion
from exporter.history.locate import WhoseQuestion
from exporter.history.promql import Question, Series, Window
from exporter.history.sources import Measure, UsageQuestion
from exporter.history.workloads import Subject
from exporter.kube.kinds.scope import Scope
from exporter.model.quantity import CPU, MEMORY, NANO
from exporter.model.resources import Container
from exporter.queries.cost import Cost
from exporter.queries.cost_table import UNALLOCATED

HOUR, DAY = 3600, 86400
RETENTION = 400 * DAY
NEW_NAMESPACE, ITS_AGE = "previews", 7 * HOUR
GAP = (9 * DAY, 9 * DAY - 5 * HOUR)
"""How long ago kubecap was down from, and until."""
YEARLY_GROWTH = 1.4


class SimulatedHistory:
    address = "the demo"

    def __init__(self, clusters: Sequence[tuple[Scope, Assessment]], now: int) -> None:
        self._clusters = {scope.cluster: (scope, assessment) for scope, assessment in clusters}
        self._now = now

    async def ask(self, question: Question) -> list[Series]:
        """From what the question means, not from its PromQL."""
        match question:
            case WhoseQuestion():
                return [({question.cluster_labels[0]: name}, 1) for name in self._clusters]
            case UsageQuestion():
                return list(self._usage(question))
            case CostQuestion():
                return [each for name in self._clusters for each in self._cost(name, question)]
        return []  # no other cluster's series are among these

    def _steps(self, window: Window, step: int, since: int, until: int = 0) -> int:
        """Within the window, from so long ago until so long ago."""
        start, end = max(window.start, self._now - since), min(window.end, self._now - until)
        return Window(start, end).steps(step) if start < end else 0

    def _usage(self, question: UsageQuestion) -> Iterator[Series]:
        (cluster,) = question.source.cluster.values()
        for subject in question.subjects:
            namespace, workload, kind = question.source.keys(subject)[0]
            labels = {"namespace": namespace, "workload": workload, "workload_kind": kind}
            for container in subject.containers:
                measured = self._measured(self._clusters[cluster][1], subject, container, question)
                if question.measure in measured:
                    yield labels | {"container": container.name}, measured[question.measure]

    def _measured(
        self, assessment: Assessment, subject: Subject, container: Container, question: UsageQuestion
    ) -> dict[Measure, float]:
        samples = filter(None, (assessment.snapshot.pod_samples.get(pod.key) for pod in subject.pods))
        used = [each[1:] for sample in samples for each in sample.containers if each[0] == container.name]
        if not used:
            return {}
        cpu, memory = map(max, zip(*used, strict=True))
        # Each container has busier hours than the present one, and always by the same amount.
        swing = zlib.crc32(f"{subject.name}/{container.name}".encode()) % 100 / 100
        cpu, memory = cpu * (1 + swing * question.quantile / 4), memory * (1 + swing / 20)
        cpu_limit = container.limits.get(CPU, cpu)
        age = ITS_AGE if subject.namespace == NEW_NAMESPACE else RETENTION
        steps = self._steps(question.window, question.step, age) // (2 if subject.is_job else 1)
        return {
            "cpu": min(cpu, cpu_limit) / NANO,
            "memory": min(memory, container.limits.get(MEMORY, memory)),
            "cpu_steps": steps,
            "memory_steps": steps,
            "throttled": 0.4 if cpu > cpu_limit else 0,
            "runs": steps,
            "first_seen": max(question.window.start, self._now - age),
        }

    def _cost(self, cluster: str, question: CostQuestion) -> Iterator[Series]:
        (scope, assessment), window = self._clusters[cluster], question.window
        steps = self._steps(window, question.step, RETENTION) - self._steps(window, question.step, *GAP)
        if not steps or scope.settings.prices is None:
            return
        own = {question.cluster_label: cluster}
        yield own | {"figure": "covered"}, steps
        yield own | {"figure": "currency", "currency": scope.settings.prices.currency}, steps
        scale = steps * YEARLY_GROWTH ** ((window.end - self._now) / (365 * DAY))
        now = Cost(groups=tuple(question.levels), namespaces=tuple(question.namespaces))
        for path, costs in now.shares(scope, assessment):
            names = zip(map(question.label, question.levels), path, strict=True)
            labels = own | {label: name for label, name in names if name != UNALLOCATED}
            labels["figure"] = "unallocated" if UNALLOCATED in path else "cost"
            for resource, money in costs.items():
                yield labels | {"resource": resource}, in_currency(money) * scale
                yield own | {"figure": "nodes"}, in_currency(money) * scale
