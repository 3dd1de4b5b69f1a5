"""What to read of a cluster, and the Snapshot that it adds up to, whether it is followed or read once."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from exporter.config.settings import Settings
from exporter.kube.kinds import nodes as objects
from exporter.kube.kinds import usage
from exporter.kube.kinds.kind import Listable, Store
from exporter.kube.kinds.pods import LEAST, Keep
from exporter.model.records import Snapshot, Source, Unreadable


class Scope(Struct, frozen=True):
    """All that decides what is read and kept. While it stays the same, watches can go on."""

    namespaces: tuple[str, ...] = ()
    keep: Keep = LEAST
    namespace_labels: bool = False
    by_container: bool = False
    """Keep each container's sample."""

    @classmethod
    def of(cls, settings: Settings, namespaces: Iterable[str], *, metrics_api: bool = False) -> "Scope":
        return cls(
            tuple(sorted(set(namespaces))),
            Keep(
                None if metrics_api else settings.export_labels.pods,
                settings.workload_kinds,
                settings.detail == "container",
            ),
            bool(settings.export_labels.namespaces),
            metrics_api or settings.detail == "container",
        )

    def listables(self) -> list[tuple[Source, Listable[Any]]]:
        found: list[tuple[Source, Listable[Any]]] = []
        for namespace in self.namespaces or ("",):
            found.append(("pods", objects.pods(namespace, self.keep)))
            found.append(("pod_usage", usage.samples("pods", namespace, by_container=self.by_container)))
        # With only some of the pods, no figure of a node would be whole.
        if not self.namespaces:
            found.append(("nodes", objects.NODES))
            found.append(("node_usage", usage.samples("nodes", by_container=self.by_container)))
        if self.namespace_labels:
            found.append(("namespaces", objects.NAMESPACES))
        return found


def snapshot_of(now: float, stores: Iterable[tuple[Source, Store[Any]]]) -> Snapshot:
    """`stores` must have all of a source or none of it. They are copied, so they may go on changing."""
    records: dict[Source, dict[str, Any]] = {}
    unreadable: list[Unreadable] = []
    for source, store in stores:
        copy = records.setdefault(source, {})
        copy.update(store)
        if Unreadable in set(map(type, store.values())):
            unreadable += [copy.pop(key) for key, record in store.items() if isinstance(record, Unreadable)]
    return Snapshot(
        now,
        frozenset(records),
        nodes=list(records.get("nodes", {}).values()),
        pods=list(records.get("pods", {}).values()),
        namespace_labels={name: each.labels for name, each in records.get("namespaces", {}).items()},
        node_samples=records.get("node_usage", {}),
        pod_samples=records.get("pod_usage", {}),
        unreadable=unreadable,
    )
