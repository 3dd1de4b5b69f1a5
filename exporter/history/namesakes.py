"""Finds another cluster's series among those that the usual labels give to one cluster."""

from collections.abc import Mapping, Sequence

from exporter.history.pod_names import has_random_name
from exporter.history.promql import Question, Server, Window, literal
from exporter.history.sources import MEMORY_SERIES, Source
from exporter.history.splitting import Progress, ask_in_parts
from exporter.history.workloads import Subject

_MOST_WORKLOADS = 20
_OF_ONE_CONTAINER = ("namespace", "pod", "container", "id", "name", "image", "node", "instance")
_OF_ONE_NODE = "_io_"
"""In the name of a node's label, such as `topology_kubernetes_io_zone`, which some scrape configs copy."""


def shared_name(cluster_label: str, *matchers: str) -> str:
    """PromQL for the names that two clusters have in kubecap's series. Replicas would have the same nodes."""
    only = ",".join(['resource="cpu"', *matchers])
    nodes, count = f"kubecap_node_capacity{{{only}}}", f"count by ({cluster_label})"
    distinct = f"{count} (count by ({cluster_label}, node) ({nodes}))"
    return f"{distinct} * {count} (kubecap_cluster_capacity{{{only}}}) / {count} ({nodes}) > 1.5"


class SharedNameQuestion(Question, frozen=True):
    source: Source

    @property
    def promql(self) -> str:
        return shared_name(next(iter(self.source.cluster)), *self.source.matchers)


class LastingQuestion(Question, frozen=True):
    """The containers that have run for a while, with all their labels. No rollout has two sets of those."""

    source: Source
    subjects: Sequence[Subject]

    @property
    def promql(self) -> str:
        matchers = self.source.of_containers(self.subjects, by_name=True)
        series = f"{MEMORY_SERIES['cadvisor']}{{{','.join(matchers)}}}[5m]"
        return f"last_over_time({series}) and last_over_time({series} offset 15m)"


async def namesakes(server: Server, source: Source, subjects: Sequence[Subject], window: Window) -> str:
    """What shows that the source's series are of several clusters, and what to do. Empty if nothing does."""
    if source.name == "kubecap":
        if await server.ask(SharedNameQuestion(window, source)):
            return f"kubecap's series of several clusters with {source.matchers[0]} (give each its own name)"
        return ""
    # Add-ons are in every cluster, and small workloads keep the reply short.
    lasting = [each for each in subjects if each.running and not each.is_job]
    sample = sorted(lasting, key=lambda each: (each.namespace != "kube-system", len(each.pods)))
    ours: list[Mapping[str, str]] = []
    others: list[Mapping[str, str]] = []

    async def ask(part: Sequence[Subject]) -> None:
        owners = {(each.namespace, stem): each for each in part for stem in each.stems}
        for labels, _ in await server.ask(LastingQuestion(window, source, part)):
            if owner := owners.get((labels.get("namespace", ""), source.stems.of(labels.get("pod", "")))):
                (ours if _is_of(owner, labels) else others).append(labels)

    def split(part: Sequence[Subject]) -> list[list[Subject]]:
        return [[each] for each in part] if len(part) > 1 else []

    # A workload for which even this fails is named when its usage is read.
    await ask_in_parts([sample[:_MOST_WORKLOADS]] if sample else [], ask, split, Progress())
    return _telling_label(ours, others)


def _is_of(subject: Subject, labels: Mapping[str, str]) -> bool:
    """A StatefulSet's pods have the same names in every cluster, so there the node must agree."""
    return any(
        pod.name == labels.get("pod") and (has_random_name(pod.name) or pod.node in labels.values())
        for pod in subject.pods
    )


def _telling_label(ours: Sequence[Mapping[str, str]], others: Sequence[Mapping[str, str]]) -> str:
    for name in sorted({name for labels in (*ours, *others) for name in labels}):
        own, foreign = ({labels.get(name, "") for labels in each} for each in (ours, others))
        if len(own) == 1 and foreign - own and name not in _OF_ONE_CONTAINER and _OF_ONE_NODE not in name:
            return (
                f"cAdvisor's series of this cluster's pods with {name}={literal(min(own))}, and of others "
                f"named like them with {name}={literal(min(foreign - own))} (set prometheus.cluster_label)"
            )
    return ""
