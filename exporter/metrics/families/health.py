"""How the reading of a cluster is going."""

from collections.abc import Callable, Iterable, Iterator

from exporter.metrics.family import Family, values
from exporter.metrics.text import Row, labels
from exporter.metrics.view import View
from exporter.model.health import SourceStatus, in_sync

_Rows = Callable[[SourceStatus], Iterable[tuple[dict[str, str], float]]]


def _of_sources(name: str, meaning: str, rows_of: _Rows, more_labels: str = "") -> Family[View]:
    def rows(view: View) -> Iterator[Row]:
        for source, status in view.statuses.items():
            for more, value in rows_of(status):
                yield labels({"source": source, **more}, after=view.cluster), value

    return values(f"source_{name}", meaning, rows, f"source {more_labels}")


def _namespaces_up(view: View) -> list[Row]:
    return [(view.namespace_labels(name), up) for name, up in view.statuses["pods"].namespaces.items()]


FAMILIES: list[Family[View]] = [
    values(
        "cluster_up",
        "1 while pods and, unless they are off, nodes are in sync.",
        lambda view: [(view.cluster, in_sync(view.statuses))],
    ),
    values(
        "namespace_up",
        "With `namespaces`: 1 while the pods of this one are in sync.",
        _namespaces_up,
        "namespace",
    ),
    _of_sources("up", "1 while this source is in sync.", lambda s: [] if s.skipped else [({}, s.up)]),
    _of_sources(
        "skipped",
        "1 for an optional source that is not read. `reason` is `not_served` or `forbidden`.",
        lambda s: [({"reason": s.skipped}, 1)] if s.skipped else [],
        "reason",
    ),
    _of_sources(
        "last_success_timestamp_seconds",
        "When this source last brought a list, an event, a bookmark or samples.",
        lambda s: [({}, round(s.last_success, 3))] if s.last_success else [],
    ),
    _of_sources(
        "errors_total",
        "Failed attempts to read this source.",
        lambda s: [({"reason": reason}, count) for reason, count in s.errors.items()],
        "reason",
    ),
    # Last, so that it covers all the others.
    values(
        "refresh_duration_seconds",
        "How long the last roll-up and rendering took.",
        lambda view: [(view.cluster, view.elapsed)],
    ),
]
