"""What kubectl has saved in a file, answering the same lists as a cluster would."""

import json
import time
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Raw, Struct

from exporter.errors import InputError
from exporter.files.saved_yaml import yaml_as_json
from exporter.kube.kinds import wire
from exporter.kube.kinds.kind import Listable, Store
from exporter.kube.kinds.table import snapshot_of
from exporter.model.records import Sample, Snapshot, Source
from exporter.model.selectors import matches, parse_selector

MAX_BYTES = 2 * 2**30
MAX_YAML_BYTES = 64 * 2**20
"""YAML is far slower to read than JSON."""

_KINDS: dict[Source, tuple[str, type[wire.Wire]]] = {
    "pods": ("Pod", wire.Pod),
    "nodes": ("Node", wire.Node),
    "pod_usage": ("PodMetrics", wire.Metrics),
    "node_usage": ("NodeMetrics", wire.Metrics),
}


class _Document(wire.Wire, frozen=True):
    """An object, or a list of them."""

    kind: str = ""
    items: list[Raw] | None = None
    metadata: wire.ListMeta = wire.ListMeta()


class _Kind(wire.Wire, frozen=True):
    kind: str = ""


class _Selectable(wire.Wire, frozen=True):
    namespace: str = ""
    labels: dict[str, str] = msgspec.field(default_factory=dict)


class _Selected(wire.Wire, frozen=True):
    metadata: _Selectable


class Saved(Struct, frozen=True):
    by_kind: dict[str, list[Raw]]
    all_text: bool
    """It was YAML, so numbers and booleans are still strings."""

    def snapshot(self, listables: Sequence[tuple[Source, Listable[Any]]]) -> Snapshot:
        """As of its newest sample. A kind that the file lacks is unknown."""
        stores = [(s, self._store(s, listable)) for s, listable in listables if _KINDS[s][0] in self.by_kind]
        samples = (each for _, store in stores for each in store.values())
        return snapshot_of(
            max((s.time for s in samples if isinstance(s, Sample)), default=time.time()), stores
        )

    def _store(self, source: Source, listable: Listable[Any]) -> Store[Any]:
        kind, schema = _KINDS[source]
        store: Store[Any] = {}
        items = _selected(self.by_kind[kind], listable)
        listable.put_all(store, (_typed(raw, schema) for raw in items) if self.all_text else items)
        return store


def read_saved(content: bytes, origin: str) -> Saved:
    """Objects and lists, one after another, in JSON or YAML. Raises InputError."""
    encoding = json.detect_encoding(content)
    is_json = content[:4096].decode(encoding, "ignore").lstrip().startswith(("{", "["))
    if not is_json and len(content) > MAX_YAML_BYTES:
        raise InputError(
            f"{origin}: over the limit of {MAX_YAML_BYTES // 2**20} MiB for YAML; save it as JSON"
        )
    by_kind: dict[str, list[Raw]] = {}
    try:
        for document in _json_documents(content, encoding) if is_json else yaml_as_json(content, origin):
            _sort_into(by_kind, document, origin)
    except (msgspec.ValidationError, TypeError):
        by_kind.clear()
    except msgspec.DecodeError as error:
        raise InputError(f"{origin}: {error}") from None
    except UnicodeError:
        raise InputError(f"{origin}: not text in UTF-8 or UTF-16") from None
    except RecursionError:
        raise InputError(f"{origin}: nested too deeply") from None
    if not any(by_kind):
        raise InputError(
            f"{origin}: expected the output of `kubectl get nodes,pods -A -o json`, or of -o yaml"
        )
    return Saved(by_kind, all_text=not is_json)


def _json_documents(content: bytes, encoding: str) -> list[Raw]:
    # Files run to a gigabyte, so UTF-8 is read where it lies.
    return msgspec.json.Decoder(Raw).decode_lines(
        content if encoding == "utf-8" else content.decode(encoding)
    )


def _sort_into(by_kind: dict[str, list[Raw]], raw: Raw, origin: str) -> None:
    decoded = msgspec.json.decode(raw, type=_Document | list[Raw])
    document = _Document(items=decoded) if isinstance(decoded, list) else decoded
    if document.metadata.continue_token:
        raise InputError(f"{origin}: this is only one page of a list; save all of it")
    kind = document.kind.removesuffix("List")
    of_that_kind = by_kind.setdefault(kind, [])
    if document.items is None and kind == document.kind:
        of_that_kind.append(raw)
    # The items of a PodList, unlike those of kubectl's List, do not say what they are.
    for item in document.items or ():
        by_kind.setdefault(msgspec.json.decode(item, type=_Kind).kind or kind, []).append(item)


def _selected(items: Sequence[Raw], listable: Listable[Any]) -> Iterator[Raw]:
    selector = parse_selector(listable.selectors.get("labelSelector", ""))
    for raw in items:
        if selector or listable.namespace:
            try:
                meta = msgspec.json.decode(raw, type=_Selected).metadata
            except wire.MALFORMED:
                yield raw  # to be counted as unreadable
                continue
            if listable.namespace not in ("", meta.namespace) or not matches(selector, meta.labels):
                continue
        yield raw


def _typed(raw: Raw, schema: type[wire.Wire]) -> Raw:
    try:
        return Raw(msgspec.json.encode(msgspec.json.decode(raw, type=schema, strict=False)))
    except wire.MALFORMED:
        return raw
