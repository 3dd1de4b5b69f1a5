"""The queries of right-sizing, for cAdvisor's series and for kubecap's own.

Each takes the maximum over series, never the sum, so that restarts and HA pairs double nothing.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from exporter.history.pod_names import CRON_PODS, Stems, prefix_of
from exporter.history.promql import Question, any_of, literal, one_of
from exporter.history.workloads import Subject

SourceName = Literal["cadvisor", "kubecap"]
Measure = Literal["cpu", "cpu_steps", "memory", "memory_steps", "throttled", "runs", "first_seen"]
SeriesKey = tuple[str, str, str]
"""Namespace, workload or stem, and kind."""

WHOSE = {"cadvisor": "cAdvisor's", "kubecap": "kubecap's"}
MEMORY_SERIES: dict[SourceName, str] = {
    "cadvisor": "container_memory_working_set_bytes",
    "kubecap": "kubecap_workload_container_peak",
}


class Source(Struct, frozen=True):
    name: SourceName
    cluster: Mapping[str, str]
    """The labels that pick the cluster's series. An empty value is no such label."""
    stems: Stems

    @property
    def matchers(self) -> list[str]:
        return [f"{label}={literal(value)}" for label, value in self.cluster.items()]

    def of_containers(self, subjects: Sequence[Subject], *, by_name: bool) -> list[str]:
        """Matchers for cAdvisor's series in their namespaces, or only for pods named like theirs."""
        prefixes = any_of(prefix_of(stem) for each in subjects for stem in each.stems)
        return [
            *self.matchers,
            one_of("namespace", [each.namespace for each in subjects]),
            *('container!=""', 'container!="POD"'),
            *[f"pod=~{literal(f'({prefixes}).*')}"] * by_name,
        ]

    def keys(self, subject: Subject) -> list[SeriesKey]:
        if self.name == "kubecap":
            return [(subject.namespace, subject.name, subject.kind)]
        return [(subject.namespace, stem, "") for stem in subject.stems]


class UsageQuestion(Question, frozen=True):
    """It is answered by namespace, workload and container. Its subjects are all jobs, or none is."""

    measure: Measure
    source: Source
    subjects: Sequence[Subject]
    by_name: bool
    """Only these workloads, and not all in their namespaces."""
    step: int
    quantile: float

    @property
    def promql(self) -> str:
        whole, step = f"[{self.window.seconds}s]", f"[{self.step}s]"
        points = f"[{self.window.seconds}s:{self.step}s]"
        memory = self._series(MEMORY_SERIES[self.source.name], "memory")
        present = self._by("max", f"max_over_time({memory}{step})")
        if self.measure == "throttled":
            throttled, periods = (
                self._by("sum", f"increase({self._series(f'container_cpu_cfs_{name}_total')}{whole})")
                for name in ("throttled_periods", "periods")
            )
            return f"{throttled} / {periods}"
        before = self._by("max", f"max_over_time({memory}{step} offset {self.step}s)")
        return {
            "cpu": f"quantile_over_time({self.quantile}, ({self._cpu}){points})",
            "cpu_steps": f"count_over_time(({self._cpu}){points})",
            "memory": self._by("max", f"max_over_time({memory}{whole})"),
            "memory_steps": f"count_over_time(({present}){points})",
            "runs": f"count_over_time(({present} unless {before}){points})",
            "first_seen": f"min_over_time(({present} * 0 + time()){points})",
        }[self.measure]

    @property
    def _cpu(self) -> str:
        """Of the busiest pod."""
        if self.source.name == "kubecap":
            function, series = "avg_over_time", self._series("kubecap_workload_container_busiest", "cpu")
        else:
            # `rate` would spread a run of one minute over the whole step.
            function = "irate" if self.subjects[0].is_job else "rate"
            series = self._series("container_cpu_usage_seconds_total")
        return self._by("max", f"{function}({series}[{self.step}s])")

    def _by(self, aggregation: str, promql: str) -> str:
        if self.source.name == "kubecap":
            return f"{aggregation} by (namespace, workload, workload_kind, container) ({promql})"
        return f"{aggregation} by (namespace, workload, container) ({self.source.stems.labelled(promql)})"

    def _series(self, name: str, resource: str = "") -> str:
        is_job = self.subjects[0].is_job
        if self.source.name == "kubecap":
            matchers = [
                *self.source.matchers,
                one_of("namespace", [each.namespace for each in self.subjects]),
            ]
            matchers += [f'resource="{resource}"', f'workload_kind{"=" if is_job else "!="}"CronJob"']
            matchers += [one_of("workload", [each.name for each in self.subjects])] * self.by_name
        else:
            matchers = self.source.of_containers(self.subjects, by_name=self.by_name)
            matchers.append(f"pod{'=~' if is_job else '!~'}{literal(CRON_PODS)}")
        return f"{name}{{{','.join(matchers)}}}"
