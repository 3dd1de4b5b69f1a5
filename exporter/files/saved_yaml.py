"""Saved YAML as JSON. PyYAML's tree of a whole cluster would take forty times the size of the file."""

from collections.abc import Iterator

import msgspec
import yaml
from msgspec import Raw

from exporter.config.documents import MAX_DEPTH, parse_documents

_ITEM_DEPTH = 2
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))


class _NotKubectlsError(Exception):
    """An alias, a tag, a merge key or a mistake, none of which kubectl writes."""


def yaml_as_json(content: bytes, origin: str) -> list[Raw]:
    """What `parse_documents` would give, each document encoded. Raises InputError."""
    events = yaml.parse(content, yaml.CBaseLoader)
    try:
        starts = (event for event in events if type(event) is yaml.DocumentStartEvent)
        documents = [_value(next(events), events, 0) for _ in starts]
    except (_NotKubectlsError, yaml.YAMLError):
        # Only aliases can make more values than there are bytes.
        documents = parse_documents(content, origin, len(content))
    return [Raw(msgspec.json.encode(each)) for each in documents if each is not None]


def _value(event: yaml.Event, events: Iterator[yaml.Event], depth: int) -> object:
    if type(event) is yaml.ScalarEvent and not event.tag:
        return None if event.value in _NULLS and not event.style else event.value
    if not isinstance(event, yaml.CollectionStartEvent) or event.tag or depth == MAX_DEPTH:
        raise _NotKubectlsError
    parts = []
    while not isinstance(inner := next(events), yaml.CollectionEndEvent):
        parts.append(_value(inner, events, depth + 1))
    if type(event) is yaml.SequenceStartEvent:
        return [part for part in parts if part is not None]
    mapping = _mapping(parts[::2], parts[1::2])
    # Each item of a list is packed as soon as it ends.
    return Raw(msgspec.json.encode(mapping)) if depth == _ITEM_DEPTH else mapping


def _mapping(keys: list[object], values: list[object]) -> dict[object, object]:
    if len({key for key in keys if type(key) is str and key != "<<"}) < len(keys):
        raise _NotKubectlsError
    return {key: value for key, value in zip(keys, values, strict=True) if value is not None}
