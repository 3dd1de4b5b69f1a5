"""Things to list, and how their items get into a store."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

import msgspec
from msgspec import Raw, Struct

from exporter.kube.kinds import wire
from exporter.model.records import Pod, Unreadable

Record = TypeVar("Record")
Store = dict[str, Record | Unreadable]
"""By `name`, or by `namespace/name`."""


class Listable(Struct, Generic[Record], frozen=True, kw_only=True):
    plural: str
    namespace: str = ""
    selectors: dict[str, str] = {}
    """`labelSelector` and `fieldSelector`."""
    api: str = "/api/v1"

    @property
    def path(self) -> str:
        scope = f"/namespaces/{self.namespace}" if self.namespace else ""
        return f"{self.api}{scope}/{self.plural}"

    @property
    def _resource(self) -> str:
        return f"{self.plural}.{self.api.split('/')[2]}" if self.api.startswith("/apis/") else self.plural

    def action(self, verb: str) -> str:
        scope = f" in namespace {self.namespace}" if self.namespace else ""
        return f"{verb} {self._resource}{scope}"

    def put_all(self, store: Store[Record], items: Iterable[Raw]) -> None:
        """An item that makes no sense costs only itself."""
        raise NotImplementedError

    def _put_unreadable(self, store: Store[Record], raw: Raw) -> wire.Name | None:
        placed = _salvage(raw)
        if placed is None or not placed.metadata.name:
            store[f"?{len(store)}"] = Unreadable()
            return None
        name = placed.metadata
        store[name.key] = Unreadable(f"{name.key} in {self._resource}", placed.spec.node_name)
        return name


class Watchable(Listable[Record], frozen=True, kw_only=True):
    read: Callable[[Raw], tuple[wire.Name, Record | None]]
    """Raises one of `wire.MALFORMED`. No record means that the object does not count."""

    def put(self, store: Store[Record], raw: Raw) -> wire.Name | None:
        """None if the object has not even a name."""
        try:
            name, record = self.read(raw)
        except wire.MALFORMED:
            return self._put_unreadable(store, raw)
        if not name.name:
            return self._put_unreadable(store, raw)
        if record is None:
            store.pop(name.key, None)
        else:
            # A pod has its key already; sharing it saves a string for each.
            store[record.key if isinstance(record, Pod) else name.key] = record
        return name

    def put_all(self, store: Store[Record], items: Iterable[Raw]) -> None:
        for raw in items:
            self.put(store, raw)


def _salvage(raw: Raw) -> wire.Placed | None:
    try:
        return msgspec.json.decode(raw, type=wire.Placed)
    except wire.MALFORMED:
        pass
    try:
        return wire.Placed(msgspec.json.decode(raw, type=wire.Named).metadata)
    except wire.MALFORMED:
        return None
