"""YAML files to typed records, with errors that name the place and never quote the file."""

import re
from collections.abc import Hashable, Iterator
from difflib import get_close_matches
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec import inspect

from exporter.errors import InputError

MAX_DEPTH = 64
MAX_VALUES = 1_000_000

T = TypeVar("T")

_MERGE = "tag:yaml.org,2002:merge"
_NULL = "tag:yaml.org,2002:null"


class _DuplicateKeyError(yaml.MarkedYAMLError):
    pass


class TypedLoader(yaml.CSafeLoader):
    """Skips empty keys and items."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:  # noqa: FBT001, FBT002 - PyYAML's signature
        mapping = super().construct_mapping(node, deep)
        return {key: value for key, value in mapping.items() if value is not None}

    def construct_sequence(self, node: yaml.SequenceNode, deep: bool = False) -> list[Any]:  # noqa: FBT001, FBT002 - PyYAML's signature
        return [item for item in super().construct_sequence(node, deep) if item is not None]


class _Loader(TypedLoader):
    """Also leaves scalars as text, so that the schema decides what `1.10` or `no` is."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag in (_MERGE, _NULL)]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }


def parse(content: bytes, schema: type[T], origin: str, loader: type[TypedLoader] = _Loader) -> T:
    documents = parse_documents(content, origin, loader=loader)
    if len(documents) > 1:
        raise InputError(f"{origin}: expected one YAML document, found {len(documents)}")
    return convert(documents[0] if documents else {}, schema, origin)


def parse_documents(
    content: bytes, origin: str, max_values: int = MAX_VALUES, loader: type[TypedLoader] = _Loader
) -> list[Any]:
    """Plain data, in which by default every scalar is a string."""
    try:
        _check_shape(yaml.parse(content, _Loader), origin, max_values)
        return [document for document in yaml.load_all(content, loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        # The constructor's messages quote the input, which may be a credential.
        quotes = isinstance(error, yaml.constructor.ConstructorError)
        problem = "unexpected tag or key; quote text that starts with ! { or [" if quotes else error.problem
        if problem == "found character that cannot start any token":
            problem = (
                "a tab, or a character such as @ or %, where YAML takes none; indent with spaces, or quote it"
            )
        raise InputError(f"{origin}{line}: {problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{origin}: not text in UTF-8 or UTF-16") from None
    except (ValueError, LookupError, AttributeError):
        raise InputError(f"{origin}: a value does not suit its !!tag") from None


class _Open(msgspec.Struct):
    """A collection whose end is still to come."""

    anchor: str | None
    values_before: int
    keys: set[str] | None
    children: int = 0


def _check_shape(events: Iterator[yaml.Event], origin: str, max_values: int) -> None:
    """Refuse what would be costly or ambiguous before anything is built from it."""
    stack: list[_Open] = []
    anchored: dict[str | None, int] = {}
    values = 0
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            closed = stack.pop()
            anchored[closed.anchor] = values - closed.values_before
        elif isinstance(event, yaml.NodeEvent):
            if stack:
                _add_child(stack[-1], event)
            if isinstance(event, yaml.CollectionStartEvent):
                keys: set[str] | None = set() if isinstance(event, yaml.MappingStartEvent) else None
                stack.append(_Open(event.anchor, values, keys))
            values += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
            if len(stack) > MAX_DEPTH:
                raise InputError(f"{origin}: nested deeper than the limit of {MAX_DEPTH} levels")
            if values > max_values:
                raise InputError(f"{origin}: more than the limit of {max_values:,} values, aliases expanded")


def _add_child(parent: _Open, event: yaml.NodeEvent) -> None:
    if parent.keys is not None and parent.children % 2 == 0 and isinstance(event, yaml.ScalarEvent):
        if event.value in parent.keys:
            mark: Any = event.start_mark
            raise _DuplicateKeyError(problem=f"the key {event.value!r} is given twice", problem_mark=mark)
        parent.keys.add(event.value)
    parent.children += 1


def convert(data: object, schema: type[T], origin: str) -> T:
    """Types that msgspec does not know are built by calling them with the text."""
    try:
        return msgspec.convert(data, schema, strict=False, dec_hook=_from_text)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at ")
        place = place.rpartition("`$")[2].strip(".`")
        explained = _explain(problem, _types_at(inspect.type_info(schema), place), place)
        raise InputError(": ".join(filter(None, (origin, place, explained)))) from None


def _from_text(kind: type, value: object) -> object:
    if isinstance(value, kind):
        return value
    if isinstance(value, dict | list):
        raise TypeError("expected a single value")
    return kind(str(value))


def _explain(problem: str, types: list[inspect.Type], place: str) -> str:
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        keys = [f.encode_name for t in types if isinstance(t, inspect.StructType) for f in t.fields]
        known = sorted(set(keys) - {unknown[1]})
        near = get_close_matches(unknown[1], known, n=1)
        hint = f"did you mean {near[0]!r}?" if near else f"expected one of {', '.join(known)}"
        return f"unknown key {unknown[1]!r}{' for this kind' if unknown[1] in keys else ''}; {hint}"
    choices = [str(value) for t in types if isinstance(t, inspect.LiteralType) for value in t.values]
    if choices and place:
        return f"expected one of {', '.join(choices)}"
    for theirs, ours in _PLAIN_WORDS.items():
        problem = problem.replace(theirs, ours)
    return problem


_PLAIN_WORDS = {
    " | null": "",
    "Expected": "expected",
    "Object missing required field": "missing the key",
    "`object`": "keys with values",
    "`array`": "a list",
    "`str`": "text",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
}


def _types_at(root: inspect.Type, place: str) -> list[inspect.Type]:
    """What the schema allows at a path such as `clusters[0].labels`."""
    types = _alternatives(root)
    for step in re.findall(r"\[[^]]*]|[^.[]+", place):
        types = [
            each for parent in types for child in _children(parent, step) for each in _alternatives(child)
        ]
    return types


def _alternatives(kind: inspect.Type) -> list[inspect.Type]:
    return list(kind.types) if isinstance(kind, inspect.UnionType) else [kind]


def _children(parent: inspect.Type, step: str) -> list[inspect.Type]:
    if isinstance(parent, inspect.StructType):
        if step == parent.tag_field:
            return [inspect.LiteralType((str(parent.tag),))]
        return [field.type for field in parent.fields if field.encode_name == step]
    if isinstance(parent, inspect.DictType):
        return [parent.value_type]
    return [parent.item_type] if isinstance(parent, inspect.CollectionType) else []
