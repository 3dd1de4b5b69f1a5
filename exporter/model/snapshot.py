"""One cluster at one moment."""

import re
from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import Any

from msgspec import Struct, structs

from exporter.model.health import Problem
from exporter.model.records import Node, Pod, Unreadable
from exporter.model.samples import Samples, joined


class Snapshot(Struct, frozen=True):
    """Check `known` first: an unavailable source also looks empty."""

    now: float
    known: frozenset[str] = frozenset()
    """The sources that were read, and those that the cluster does not serve and so has none of."""
    objects: Mapping[str, Mapping[str, Any]] = {}
    """By source, then by `name` or `namespace/name`. `Kind.records` reads them with their type."""
    nodes: Sequence[Node] = ()
    pods: Sequence[Pod] = ()
    unreadable: Sequence[Unreadable] = ()
    problems: Mapping[str, Problem] = {}
    """Why a source is unknown, or lacks a namespace."""
    lost_namespaces: Mapping[str, frozenset[str]] = {}
    """For a source that is read namespace by namespace, those that could not be read."""
    assumed: frozenset[str] = frozenset()
    """Known sources that a saved file lacks, and that are taken to be empty."""

    @property
    def node_samples(self) -> Samples:
        return self._samples("node_usage")

    @property
    def pod_samples(self) -> Samples:
        return self._samples("pod_usage")

    def _samples(self, source: str) -> Samples:
        return found if isinstance(found := self.objects.get(source), Samples) else Samples()

    def namespace_labels(self, name: str) -> Mapping[str, str]:
        labels: Mapping[str, str] = self.objects.get("namespaces", {}).get(name, {})
        return labels

    def without(self, sources: AbstractSet[str], problems: Mapping[str, Problem]) -> "Snapshot":
        """As if reading these had failed."""
        return structs.replace(
            self,
            known=self.known - sources,
            objects={source: store for source, store in self.objects.items() if source not in sources},
            nodes=() if "nodes" in sources else self.nodes,
            pods=() if "pods" in sources else self.pods,
            problems={**self.problems, **problems},
        )

    def node_uids(self) -> frozenset[str]:
        return frozenset([node.uid for node in self.nodes if node.uid])


class Outcome(Struct, frozen=True):
    """Of reading one source, in one namespace or in all."""

    source: str
    namespace: str
    store: Mapping[str, Any] | None
    """None if it is unknown."""
    problem: Problem | None = None


def minor_version(version: str) -> int:
    """34 for `v1.34.3-eks-1`, and 0 if it makes no sense."""
    return int(found[1]) if (found := re.match(r"v?1\.([0-9]{1,4})\b", version)) else 0


def snapshot_of(now: float, outcomes: Iterable[Outcome], minor: int = 0) -> Snapshot:
    """Stores that may go on changing are copied. `minor` is the API server's version, if known."""
    objects: dict[str, Any] = {}
    samples: dict[str, list[Samples]] = {}
    unreadable: list[Unreadable] = []
    problems: dict[str, Problem] = {}
    lost: dict[str, frozenset[str]] = {}
    for outcome in outcomes:
        if (store := outcome.store) is None:
            if outcome.problem:
                problems.setdefault(outcome.source, outcome.problem)
            if outcome.namespace:
                lost[outcome.source] = lost.get(outcome.source, frozenset()) | {outcome.namespace}
            continue
        if isinstance(store, Samples):
            samples.setdefault(outcome.source, []).append(store)
            unreadable += store.unreadable
            continue
        copy = objects.setdefault(outcome.source, {})
        copy.update(store)
        if Unreadable in set(map(type, store.values())):
            unreadable += [copy.pop(key) for key, record in store.items() if isinstance(record, Unreadable)]
    objects |= {source: parts[0] if len(parts) == 1 else joined(parts) for source, parts in samples.items()}
    known = frozenset(objects)
    nodes, pods = list(objects.pop("nodes", {}).values()), list(objects.pop("pods", {}).values())
    # No kubelet is newer than its API server.
    if (minor or max(map(minor_version, {node.kubelet_version for node in nodes}), default=0)) >= 37:
        pods = [structs.replace(p, template=new) if (new := p.template.since_1_37) else p for p in pods]
    return Snapshot(now, known, objects, nodes, pods, unreadable, problems, lost)
