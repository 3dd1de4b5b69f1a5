"""The outcome of one refresh of one cluster."""

import time

from msgspec import Struct

from exporter.capacity.assessment import Assessment, History, assess
from exporter.discovery.cluster import Cluster
from exporter.kube.kinds.scope import Scope
from exporter.metrics.exposition import Rendered, render
from exporter.metrics.view import View
from exporter.model.health import Statuses
from exporter.model.snapshot import Snapshot
from exporter.placement.simulation import Simulation


class Report(Struct, frozen=True):
    cluster: Cluster
    scope: Scope
    statuses: Statuses
    assessment: Assessment
    rendered: Rendered
    node_uids: frozenset[str]
    made_at: float
    """On our own clock; the snapshot's time is on the cluster's."""
    simulation: Simulation | None = None
    """The latest, if there is one that may still be served. It is of an earlier snapshot."""

    @property
    def empty_namespaces(self) -> list[str]:
        """Of those that the cluster's entry names. A misspelt one looks like this."""
        return self.assessment.empty_namespaces(self.cluster.namespaces)


def make_report(  # noqa: PLR0913, PLR0917 - a refresh has so many inputs
    cluster: Cluster,
    snapshot: Snapshot,
    statuses: Statuses,
    scope: Scope,
    history: History,
    simulation: Simulation | None = None,
    earlier: Rendered | None = None,
) -> Report:
    """Touches nothing that is shared, so it can run in a worker thread."""
    settings = scope.settings
    began, made_at = time.perf_counter(), time.time()
    assessment = assess(snapshot, settings, history)
    labels = {settings.cluster_label: cluster.name}
    labels |= {name: value for name, value in cluster.labels.items() if name not in labels}
    rendered = render(View(labels, assessment, statuses, began, simulation), earlier or {})
    assessment.forget_derived()  # pages seldom ask for it, and it would be held through the next refresh
    return Report(cluster, scope, statuses, assessment, rendered, snapshot.node_uids(), made_at, simulation)
