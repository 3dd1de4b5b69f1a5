"""A kind of object, how its items get into a store, and a request for them."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, Generic, Literal, TypeVar

import msgspec
from msgspec import Raw, Struct

from exporter.config import documents
from exporter.errors import FileError
from exporter.kube.kinds import wire
from exporter.model.records import Unreadable
from exporter.model.snapshot import Snapshot

Record = TypeVar("Record")
Store = dict[str, Record | Unreadable]
"""By `name`, or by `namespace/name`."""

Follow = Literal["watch", "poll", "usage", "never"]
"""How the exporter keeps a kind current. Usage is polled at each refresh. Only commands read the last."""


class Kind(Struct, Generic[Record], frozen=True, kw_only=True, eq=False):
    name: str
    """As in an object's `kind`."""
    plural: str
    source: str = ""
    """As in the label `source`. By default the plural."""
    group: str = ""
    versions: tuple[str, ...] = ("v1",)
    """Tried in this order."""
    namespaced: bool = False
    schema: type[wire.Object]
    read: Callable[[Any], Record | None]
    """Takes a `schema`, and raises one of `wire.MALFORMED`. None means that the object does not count."""
    follow: Follow = "poll"
    required: bool = False
    gives: str = ""
    """What is missing without it, for `check` and the docs."""
    field_selector: str = ""
    single: str = ""
    """`namespace/name`, if only that object is read. The config can name another."""
    served_by: str = ""
    """The add-on that serves it, if the API server does not."""
    node_of: Callable[[Raw], str] | None = None
    """Finds the node of an object that could not be read."""

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "source", self.source or self.plural)

    @property
    def resource(self) -> str:
        """As kubectl and RBAC errors name it."""
        return f"{self.plural}.{self.group}" if self.group else self.plural

    @property
    def verbs(self) -> tuple[str, ...]:
        return ("get",) if self.single else ("list", "watch") if self.follow == "watch" else ("list",)

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.versions[0]}".removeprefix("/")

    def api(self, version: str = "") -> str:
        return f"/apis/{self.group}/{version or self.versions[0]}" if self.group else "/api/v1"

    def records(self, snapshot: Snapshot) -> Mapping[str, Record] | None:
        """None if they are unknown. Pods and nodes have their own fields in the snapshot."""
        return snapshot.objects.get(self.source)

    def new_store(self) -> Store[Record]:
        return {}

    def put_page(self, store: Store[Record], text: bytearray) -> tuple[wire.ListMeta, int]:
        """Gives the list's metadata and its number of items. Raises one of `wire.MALFORMED`."""
        try:
            page = _page_decoder(self.schema).decode(text)
            self._keep(store, page.items or ())
        except wire.MALFORMED:
            page = _page_decoder(Raw).decode(text)
            for raw in page.items or ():
                self.put(store, raw)
        return page.metadata, len(page.items or ())

    def put(self, store: Store[Record], raw: Raw) -> wire.Name | None:
        """An object that makes no sense costs only itself. None if it has not even a name."""
        try:
            item = decode(raw, self.schema)
            self._keep(store, [item])
        except wire.MALFORMED:
            return self._put_unreadable(store, raw)
        return item.metadata

    def _keep(self, store: Store[Record], items: Iterable[wire.Object]) -> None:
        read = self.read
        for item in items:
            if not item.metadata.name:
                raise ValueError("it has no name")
            if (record := read(item)) is None:
                store.pop(item.metadata.key, None)
            else:
                # Where a record has its key already, sharing it saves a string for each.
                store[getattr(record, "key", None) or item.metadata.key] = record

    def _put_unreadable(self, store: Store[Record], raw: Raw) -> wire.Name | None:
        try:
            name = decode(raw, wire.Object).metadata
        except wire.MALFORMED:
            name = wire.Name()
        node = self.node_of(raw) if self.node_of else ""
        if not name.name:
            store[f"?{len(store)}"] = Unreadable(self.source, node=node)
            return None
        store[name.key] = Unreadable(self.source, name.key, node)
        return name


Schema = TypeVar("Schema")


def decode(raw: Raw, schema: type[Schema]) -> Schema:
    """As Kubernetes reads it, where null is a missing key. From YAML, numbers and booleans come as text."""
    try:
        return msgspec.json.decode(raw, type=schema, strict=False)
    except msgspec.ValidationError:
        data = msgspec.json.decode(raw)
    try:
        return documents.convert(data, schema, "")
    except FileError as error:
        raise ValueError(str(error)) from None


@cache
def _page_decoder(schema: type) -> msgspec.json.Decoder[wire.Page[Any]]:
    return msgspec.json.Decoder(wire.Page[schema])  # type: ignore[valid-type]


class ListRequest(Struct, Generic[Record], frozen=True):
    kind: Kind[Record]
    namespace: str = ""
    label_selector: str = ""
    field_selector: str = ""
    name: str = ""
    """Of the one object to get, in place of a list."""
    optional: bool = False
    """It is skipped if it is forbidden or not served."""

    @property
    def selectors(self) -> dict[str, str]:
        fields = ",".join(filter(None, (self.kind.field_selector, self.field_selector)))
        both = {"labelSelector": self.label_selector, "fieldSelector": fields}
        return {key: text for key, text in both.items() if text}

    def path(self, version: str = "") -> str:
        scope = f"/namespaces/{self.namespace}" if self.namespace else ""
        return f"{self.kind.api(version)}{scope}/{self.kind.plural}/{self.name}".removesuffix("/")

    def action(self, verb: str = "") -> str:
        """Such as `list pods in namespace shop`, for messages."""
        what = f"{self.kind.resource}/{self.name}" if self.name else self.kind.resource
        scope = f" in namespace {self.namespace}" if self.namespace else ""
        return f"{verb or self.kind.verbs[0]} {what}{scope}"
