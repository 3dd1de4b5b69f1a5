"""What a msgspec schema expects of some data, in plain words."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from msgspec import Struct, inspect, structs

_KEYS, _LIST = "keys with values", "a list"
_WORDS: dict[type, str] = {
    inspect.StrType: "text",
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.BoolType: "true or false",
    inspect.DateTimeType: "a time such as 2027-01-02T10:00:00Z",
    inspect.StructType: _KEYS,
    inspect.DictType: _KEYS,
    inspect.CollectionType: _LIST,
    inspect.TupleType: _LIST,
}
_BOUNDS = {
    "gt": ">",
    "ge": ">=",
    "lt": "<",
    "le": "<=",
    "min_length": "of length >=",
    "max_length": "of length <=",
    "pattern": "that matches",
}


def map_parts(data: object, schema: object, change: Callable[[str, object, object], object]) -> object:
    """The data with `change(step, part, its schema)` for each part. A step is like `.key` or `[0]`."""
    for option, info in _options(schema):
        inner = get_args(option) or (Any, Any)
        if isinstance(data, list | tuple) and isinstance(info, inspect.CollectionType):
            return [change(f"[{index}]", part, inner[0]) for index, part in enumerate(data)]
        if isinstance(data, dict) and isinstance(info, inspect.DictType):
            return {change(_step(k), k, inner[0]): change(_step(k), v, inner[1]) for k, v in data.items()}
        if isinstance(data, dict) and isinstance(info, inspect.StructType) and _is_meant(info, data):
            types = _field_types(option)
            return {key: change(f".{key}", part, types.get(key, Any)) for key, part in data.items()}
    tagged = _structs(schema)
    if isinstance(data, dict) and tagged and (key := tagged[0].tag_field) in data:
        change(f".{key}", data[key], Literal[tuple(each.tag for each in tagged)])
    return data


def unknown_key(data: object, schema: object) -> str:
    """The first key that a strict schema lacks, with a hint. Empty if there is none."""
    options = _structs(schema)
    for struct in options:
        if isinstance(data, dict) and struct.forbid_unknown_fields and _is_meant(struct, data):
            known = _keys(struct)
            for key in data:
                if key not in known and key != struct.tag_field:
                    near = get_close_matches(key, known, n=1)
                    hint = f"did you mean {near[0]!r}?" if near else f"expected one of {', '.join(known)}"
                    here = " for this kind" if any(key in _keys(each) for each in options) else ""
                    return f"unknown key {key!r}{here}; {hint}"
    return ""


def expectation(data: object, schema: object) -> str:
    """For data that does not fit, although each of its parts does."""
    if isinstance(data, dict) and (options := _structs(schema)):
        meant = next((each for each in options if _is_meant(each, data)), None)
        needed = [f.encode_name for f in meant.fields if f.required] if meant else [str(options[0].tag_field)]
        if missing := [key for key in needed if key not in data]:
            return f"missing the key `{missing[0]}`"
    expected = " or ".join(dict.fromkeys(_describe(info) for _, info in _options(schema)))
    got = _KEYS if isinstance(data, dict) else _LIST if isinstance(data, list | tuple) else "a single value"
    is_other_shape = got not in expected if got in (_KEYS, _LIST) else expected.startswith((_KEYS, _LIST))
    return f"expected {expected}, got {got}" if is_other_shape else f"expected {expected}"


def _describe(info: inspect.Type) -> str:
    if isinstance(info, inspect.LiteralType):
        return "one of " + ", ".join(str(value) or '""' for value in info.values)
    noun = next((word for kind, word in _WORDS.items() if isinstance(info, kind)), "another value")
    bounds = [
        f" {sign} {bound}" for key, sign in _BOUNDS.items() if (bound := getattr(info, key, None)) is not None
    ]
    return noun + " and".join(bounds)


@cache
def _options(schema: object) -> list[tuple[Any, inspect.Type]]:
    """Each type of a union but None: its bare annotation, and what msgspec knows of it."""
    bare = get_args(schema)[0] if get_origin(schema) is Annotated else schema
    if get_origin(bare) in (Union, UnionType):
        return [option for each in get_args(bare) if each is not NoneType for option in _options(each)]
    info = inspect.type_info(schema)
    return [(bare, info.type if isinstance(info, inspect.Metadata) else info)]


@cache
def _field_types(struct: type[Struct]) -> dict[str, Any]:
    return {field.encode_name: field.type for field in structs.fields(struct)}


def _structs(schema: object) -> list[inspect.StructType]:
    return [info for _, info in _options(schema) if isinstance(info, inspect.StructType)]


def _is_meant(struct: inspect.StructType, data: dict[str, object]) -> bool:
    return not struct.tag_field or data.get(struct.tag_field) == struct.tag


def _keys(struct: inspect.StructType) -> list[str]:
    return sorted(field.encode_name for field in struct.fields)


def _step(key: str) -> str:
    """A key that is no plain name may be a credential in the wrong place."""
    return f"[{key}]" if re.fullmatch(r"[\w./-]{1,63}", key) else "[...]"
