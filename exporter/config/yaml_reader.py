"""YAML as plain data, built straight from libyaml's events. No error quotes the input.

PyYAML's own loaders first make a tree of forty times the file's size, and expand aliases without limit.
"""

import base64
import json
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
import yaml
from msgspec import Raw

from exporter.errors import FileError

MAX_DEPTH = 64
MAX_ALIASED_BYTES = 8 * 2**20
"""What aliases may repeat, beyond the file's own size."""

_BYTES_OF_A_VALUE = 16  # so that empty values count too
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_CORE_TAG = "tag:yaml.org,2002:"
_STRAY_CHARACTERS = {
    "\t": "found a tab character; indent with spaces",
    "`": "found a backtick (`); remove any Markdown fence, or quote the text",
    "@": "found @ at the start of a value; quote the text",
    "%": "found % at the start of a value; quote the text",
}


def read_yaml(
    content: bytes, origin: str, *, strict: bool, unquoted: Callable[[str], object] = str, pack: bool = False
) -> Iterator[object]:
    """Each document that is not empty. Raises FileError.

    Scalars stay text, so that a schema decides what `1.10` or `no` is, unless `unquoted` gives them a type.
    `strict` refuses repeated keys and unknown tags, which kubectl takes.
    `pack` encodes each of a list's `items` as JSON as soon as it ends, to save memory.
    """
    try:
        yield from _Reader(content, origin, unquoted, strict=strict, pack=pack).documents()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, content, origin) from None
    except yaml.reader.ReaderError as error:
        problem = f"not text in UTF-8 or UTF-16, or a control character, at byte {error.position:,}"
        raise FileError(origin, problem) from None


def _syntax_error(error: yaml.MarkedYAMLError, content: bytes, origin: str) -> FileError:
    """Names the character at fault where libyaml does not, or where it cannot be seen."""
    line, column = (mark.line, mark.column) if (mark := error.problem_mark) else (0, 0)
    lines = content.decode(json.detect_encoding(content), "replace").split("\n")[: line + 1]
    if problem := _STRAY_CHARACTERS.get(lines[-1][column : column + 1]):
        return FileError(origin, problem, line=line + 1)
    for number in range(max(len(lines) - 3, 0), len(lines)):
        if "\N{NO-BREAK SPACE}" in lines[number]:
            return FileError(origin, "found a no-break space; replace it with a plain one", line=number + 1)
        if lines[number].lstrip().startswith("//"):
            return FileError(
                origin, "found //; JSON has no comments, and YAML's start with #", line=number + 1
            )
    return FileError(origin, str(error.problem), line=line + 1)


class _Reader:
    def __init__(
        self, content: bytes, origin: str, unquoted: Callable[[str], object], *, strict: bool, pack: bool
    ) -> None:
        self._next: Callable[[], Any] = yaml.CBaseLoader(content).get_event
        self._origin, self._unquoted, self._strict, self._pack = origin, unquoted, strict, pack
        self._anchors: dict[str, object] = {}
        self._aliased_bytes_left = MAX_ALIASED_BYTES + len(content)

    def documents(self) -> Iterator[object]:
        while event := self._next():
            if type(event) is yaml.DocumentStartEvent:
                self._anchors.clear()
                document = self._value(self._next(), 0)
                self._next()  # its end, or the error that ended it early
                if document is not None:
                    yield document

    def _value(self, event: Any, depth: int, *, packed: bool = False) -> object:  # noqa: ANN401 - PyYAML's events
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.tag and self._strict and not event.tag.startswith(_CORE_TAG):
            raise self._error(event, "unexpected tag; quote text that starts with !")
        if kind is yaml.ScalarEvent:
            value = self._scalar(event)
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(self._deeper(event, depth))
        else:
            value = self._sequence(self._deeper(event, depth), packed=packed)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _scalar(self, event: yaml.ScalarEvent) -> object:
        if event.tag == f"{_CORE_TAG}binary":
            try:
                return base64.b64decode(event.value).decode(errors="replace")
            except ValueError:
                raise self._error(event, "a !!binary value is not base64") from None
        if event.style or event.tag == f"{_CORE_TAG}str":
            return event.value
        return None if event.value in _NULLS else self._unquoted(event.value)

    def _sequence(self, depth: int, *, packed: bool) -> list[object]:
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            item = self._value(event, depth)
            items.append(as_json(item) if packed else item)
        return items

    def _mapping(self, depth: int) -> dict[str, object]:
        mapping: dict[str, object] = {}
        written: set[str] = set()
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._key(event, depth)
            packed = depth == 1 and self._pack and key == "items"
            # Of two lists that were appended to one file, the first would be lost.
            if self._strict or packed:
                if key in written:
                    advice = "; put a line of --- between two lists" if packed else ""
                    raise self._error(event, f"the key {key!r} is given twice{advice}")
                written.add(key)
            value = self._value(self._next(), depth, packed=packed)
            if key == "<<" and not getattr(event, "style", ""):
                # In kubectl, unlike in the YAML specification, a merge overrides the keys above it.
                merged = self._merged(event, value)
                mapping |= merged | mapping if self._strict else merged
            else:
                mapping[key] = value
        return mapping

    def _key(self, event: Any, depth: int) -> str:  # noqa: ANN401 - PyYAML's events
        key = self._value(event, depth)
        if type(key) is str:
            return key
        if type(event) is not yaml.ScalarEvent:
            raise self._error(event, "unexpected key; quote text that starts with { or [")
        return event.value

    def _merged(self, event: yaml.Event, sources: object) -> dict[str, object]:
        merged: dict[str, object] = {}
        for source in reversed(sources) if isinstance(sources, list) else [sources]:
            if not isinstance(source, dict):
                raise self._error(event, "<< takes keys with values, or a list of those")
            merged |= source
        return merged

    def _alias(self, event: yaml.AliasEvent, depth: int) -> object:
        if event.anchor not in self._anchors:
            raise self._error(event, "an alias has no anchor above it; quote text that starts with *")
        self._count_copy(event, value := self._anchors[event.anchor], depth)
        return value

    def _count_copy(self, event: yaml.Event, value: object, depth: int) -> None:
        """An alias costs nothing here, but whoever uses the data meets each copy."""
        self._aliased_bytes_left -= _BYTES_OF_A_VALUE + (len(value) if isinstance(value, str | Raw) else 0)
        if self._aliased_bytes_left < 0:
            raise self._error(event, f"aliases repeat more than the limit of {MAX_ALIASED_BYTES >> 20} MiB")
        if isinstance(value, dict | list):
            inner_depth = self._deeper(event, depth)
            for inner in (*value, *value.values()) if isinstance(value, dict) else value:
                self._count_copy(event, inner, inner_depth)

    def _deeper(self, event: yaml.Event, depth: int) -> int:
        if depth == MAX_DEPTH:
            raise self._error(event, f"nested deeper than the limit of {MAX_DEPTH} levels")
        return depth + 1

    def _error(self, event: yaml.Event, problem: str) -> FileError:
        return FileError(self._origin, problem, line=event.start_mark.line + 1 if event.start_mark else 0)


def as_json(data: object) -> Raw:
    return Raw(msgspec.json.encode(data))
