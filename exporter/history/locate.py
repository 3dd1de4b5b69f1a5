"""Finds which of a Prometheus's series are one cluster's."""

from collections.abc import Mapping, Sequence

from msgspec import Struct, structs

from exporter.config.settings import Settings
from exporter.history.namesakes import namesakes
from exporter.history.pod_names import has_random_name
from exporter.history.promql import HistoryError, LimitError, Question, Series, Server, Window, one_of
from exporter.history.sources import MEMORY_SERIES, WHOSE, Source, SourceName
from exporter.history.workloads import Subjects

_USUAL_LABELS = ("cluster", "cluster_name", "k8s_cluster", "k8s_cluster_name", "kubernetes_cluster")
_LATELY = (900, 86400)
"""The first is cheap, and nearly always enough."""
_WITNESSES = 20
_SURELY_SCRAPED_AFTER = 900

_Identity = tuple[str, str]
"""A label that names a cluster, and its value."""
_UNLABELLED = ("", "")


class WhoseQuestion(Question, frozen=True):
    """Which clusters have this series, with one of these values of the label."""

    series: str
    label: str
    values: Sequence[str]
    cluster_labels: Sequence[str]

    @property
    def promql(self) -> str:
        series = f"{self.series}{{{one_of(self.label, self.values)}}}[{self.window.seconds}s]"
        return f"count by ({', '.join(self.cluster_labels)}) (last_over_time({series}))"


def _cluster_labels(settings: Settings, source: SourceName) -> list[str]:
    if source == "kubecap":
        return [settings.cluster_label]
    given = settings.prometheus and settings.prometheus.cluster_label
    return [given] if given else list(dict.fromkeys([settings.cluster_label, *_USUAL_LABELS]))


class Locator(Struct, frozen=True):
    server: Server
    cluster: str
    settings: Settings
    subjects: Subjects
    window: Window
    is_alone: bool
    """No other cluster is known to use this server."""

    async def locate(self, wanted: SourceName | None) -> Source:
        """Raises HistoryError."""
        causes = []
        for name in [wanted] if wanted else MEMORY_SERIES:
            found = await self._find(name)
            if isinstance(found, str):
                causes.append(found)
                continue
            label, value = found
            labels = {label: value} if label else dict.fromkeys(_cluster_labels(self.settings, name), "")
            source = Source(name, labels, self.subjects.stems)
            if name == "cadvisor" and self.settings.prometheus and self.settings.prometheus.cluster_label:
                return source
            if not (cause := await namesakes(self.server, source, self.subjects.chosen, self.window)):
                return source
            causes.append(cause)
        raise HistoryError(f"Prometheus at {self.server.address} has {', and '.join(causes)}")

    async def _find(self, source: SourceName) -> _Identity | str:
        """The identity, or what is there instead."""
        stated = self.settings.prometheus.cluster if self.settings.prometheus else None
        name = self.cluster if stated is None else stated
        # What only this cluster has shows where it is, whatever it is called there.
        series, label, witnesses, are_due = self._witnesses(source)
        holders = await self._whose(source, series, label, witnesses) if witnesses else []
        if named := _named(holders, name):
            return named
        namespaces = list(dict.fromkeys(each.namespace for each in self.subjects.chosen))[:_WITNESSES]
        others = await self._whose(source, MEMORY_SERIES[source], "namespace", namespaces)
        if named := _named(others, name):
            return named
        if not others:
            return f"no {MEMORY_SERIES[source]} of its namespaces in the last day"
        labelled = set(map(_identity, holders)) - {_UNLABELLED}
        if stated is None and len(labelled) == 1:
            return labelled.pop()
        present = set(map(_identity, others))
        is_only_choice = present == {_UNLABELLED} and self.is_alone and not are_due
        if stated is None and ((holders and not labelled) or is_only_choice):
            return _UNLABELLED
        found = ", ".join(
            sorted(f'{label}="{value}"' if label else "no label" for label, value in present)[:5]
        )
        return (
            f"{WHOSE[source]} series with {found}, and nothing shows that they are this cluster's "
            "(--prometheus.cluster says which are)"
        )

    def _witnesses(self, source: SourceName) -> tuple[str, str, list[str], bool]:
        """A series, a label, its values that no other cluster has, and whether they must be there by now."""
        oldest = sorted(
            [running[-1] for each in self.subjects.chosen if (running := each.running)],
            key=lambda p: p.created,
        )
        if source == "kubecap":
            series, label, names = "kubecap_node_capacity", "node", [pod.node for pod in oldest]
        else:
            oldest = [pod for pod in oldest if has_random_name(pod.name)]
            series, label, names = MEMORY_SERIES[source], "pod", [pod.name for pod in oldest]
        are_due = any(pod.created < self.window.end - _SURELY_SCRAPED_AFTER for pod in oldest)
        return series, label, list(dict.fromkeys(names))[:_WITNESSES], are_due

    async def _whose(
        self, source: SourceName, series: str, label: str, values: Sequence[str]
    ) -> list[Mapping[str, str]]:
        names = _cluster_labels(self.settings, source)
        for seconds in _LATELY:
            if found := await self._ask(
                WhoseQuestion(self.window.last(seconds), series, label, values, names)
            ):
                break
        return [{name: labels[name] for name in names if labels.get(name)} for labels, _ in found]

    async def _ask(self, question: WhoseQuestion) -> list[Series]:
        try:
            return await self.server.ask(question)
        except LimitError:
            if len(question.values) == 1:
                raise
        for value in question.values:
            if found := await self.server.ask(structs.replace(question, values=[value])):
                return found
        return []


def _identity(labels: Mapping[str, str]) -> _Identity:
    return next(iter(labels.items()), _UNLABELLED)


def _named(found: Sequence[Mapping[str, str]], name: str) -> _Identity | None:
    pairs = [pair for labels in found for pair in labels.items() or [_UNLABELLED]]
    return next((pair for pair in pairs if pair[1] == name), None)
