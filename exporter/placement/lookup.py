"""Finds the objects that a pod names, and says why when it cannot."""

from collections.abc import Mapping
from typing import Any, TypeVar

from msgspec import Struct, field

from exporter.kube.kinds.kind import Kind
from exporter.model.grouping import group
from exporter.model.snapshot import Snapshot

Record = TypeVar("Record")


class Findings(Struct):
    refusals: list[str] = field(default_factory=list)
    """Why the pod cannot run, on any node."""
    doubts: list[str] = field(default_factory=list)


class Lookup:
    def __init__(
        self,
        snapshot: Snapshot,
        own: Mapping[str, Mapping[str, Any]] | None = None,
        *,
        is_whole: bool = False,
    ) -> None:
        """`own` are a manifest's objects, by source. With `is_whole`, what is not found does not exist."""
        self.snapshot, self._own, self._is_whole = snapshot, own or {}, is_whole
        self._unreadable = group(snapshot.unreadable, lambda each: each.source)
        self._by_namespace: dict[str, dict[str, list[tuple[str, Any]]]] = {}

    def unread(self, kind: Kind[Any], namespace: str = "") -> str:
        """Why these are not all known, or nothing."""
        if why := self._unlisted(kind, namespace):
            return why
        prefix = namespace and f"{namespace}/"
        odd = [e.key for e in self._unreadable.get(kind.source, ()) if not e.key or e.key.startswith(prefix)]
        return f"{kind.name} {odd[0] or 'with no name'} is unreadable" if odd else ""

    def all_of(self, kind: Kind[Record], namespace: str, findings: Findings) -> dict[str, Record]:
        """By key, as they will be once the manifest is applied. A kind with no namespaces takes none."""
        if why := self.unread(kind, namespace):
            findings.doubts.append(why)
        if kind.source not in self._by_namespace:
            records = {**(kind.records(self.snapshot) or {}), **self._own.get(kind.source, {})}
            self._by_namespace[kind.source] = group(records.items(), lambda e: e[0].rpartition("/")[0])
        return dict(self._by_namespace[kind.source].get(namespace, ()))

    def stored(self, kind: Kind[Record], key: str) -> Record | None:
        return (kind.records(self.snapshot) or {}).get(key)

    def brought(self, kind: Kind[Record], key: str) -> Record | None:
        record: Record | None = self._own.get(kind.source, {}).get(key)
        return record

    def named(self, kind: Kind[Record], key: str, findings: Findings) -> Record | None:
        if record := self.brought(kind, key) or self.stored(kind, key):
            return record
        if why := self.unread(kind, key.rpartition("/")[0]):
            findings.doubts.append(why)
        elif self._is_whole:
            findings.refusals.append(f"{kind.name} {key} does not exist")
        else:
            findings.doubts.append(f"{kind.name} {key} is not among what was read")
        return None

    def _unlisted(self, kind: Kind[Any], namespace: str) -> str:
        lost = self.snapshot.lost_namespaces.get(kind.source, frozenset())
        if kind.source in self.snapshot.known and not (namespace in lost if namespace else lost):
            return ""
        problem = self.snapshot.problems.get(kind.source)
        return problem.cause if problem else f"{kind.resource} were not read"
