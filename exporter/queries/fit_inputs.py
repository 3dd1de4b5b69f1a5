"""What the placement queries say about the sources that they lack."""

from collections.abc import Iterable
from typing import Any

from exporter.capacity.assessment import Assessment
from exporter.kube.kinds import table
from exporter.kube.kinds.kind import Kind
from exporter.kube.kinds.scope import Scope
from exporter.model.snapshot import Snapshot
from exporter.placement.lookup import Lookup

# Without these an answer says that it cannot tell, if it needs them at all.
_NEVER_ASSUMED = (
    *(table.NAMESPACES, table.VOLUMES, table.RUNTIME_CLASSES, table.PRIORITY_CLASSES),
    *(table.CLAIM_TEMPLATES, table.DEVICE_TAINT_RULES),
)


def unknown_cluster(scope: Scope, assessment: Assessment) -> str:
    """Why the room on its nodes is unknown."""
    if scope.namespaces:
        return f"only {', '.join(scope.namespaces)} may be read, so the room on its nodes is unknown"
    lookup = Lookup(assessment.snapshot)
    return lookup.unread(table.NODES) or lookup.unread(table.PODS)


def assumed_none(snapshot: Snapshot, kinds: Iterable[Kind[Any]]) -> list[str]:
    """Those of the kinds that a saved file lacks."""
    return [kind.plural for kind in kinds if kind.source in snapshot.assumed and kind not in _NEVER_ASSUMED]
