"""Documents to typed records. Errors name the place and what was expected there."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from exporter.config import schemas
from exporter.config.values import Flag
from exporter.config.yaml_reader import read_yaml
from exporter.errors import FileError

T = TypeVar("T")

_INTEGER = re.compile(r"[-+]?(0[xob][0-9a-f]{1,64}|[0-9]{1,64})", re.IGNORECASE)
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)(e[-+]?[0-9]+)?", re.IGNORECASE)


def parse(content: bytes, schema: type[T], origin: str) -> T:
    """A file of our own, in YAML or JSON. Raises FileError."""
    return convert(only_document(content, origin), schema, origin)


def only_document(content: bytes, origin: str) -> object:
    documents = list(read_yaml(content, origin, strict=True))
    if len(documents) > 1:
        raise FileError(origin, f"expected one YAML document, found {len(documents)}")
    return documents[0] if documents else {}


def parse_as_kubectl(
    content: bytes, schema: type[T], origin: str, unquoted: Callable[[str], object] = str
) -> T:
    """Only the first document counts, and the last of a repeated key. Raises FileError."""
    return convert(next(read_yaml(content, origin, strict=False, unquoted=unquoted), {}), schema, origin)


def convert(data: object, schema: type[T], origin: str) -> T:
    """Null is a missing key. A type that msgspec does not know is called with the text. Raises FileError."""
    converted: T = _convert_at("", _without_nulls(data), schema, origin)
    return converted


def as_yaml_type(text: str) -> object:
    """The boolean or number that kubectl takes unquoted text for, or else the text."""
    digits = text.replace("_", "")
    try:
        if _INTEGER.fullmatch(digits):
            return int(digits, 8 if re.fullmatch(r"[-+]?0[0-7]+", digits) else 0)
        return float(digits) if _FLOAT.fullmatch(digits) else bool(Flag(text))
    except ValueError:
        return text


def _convert_at(place: str, data: object, schema: Any, origin: str) -> Any:  # noqa: ANN401 - any annotation
    """Finds a mistake by converting part by part, since msgspec has its place only in a message."""
    try:
        return msgspec.convert(data, schema, strict=False, dec_hook=_from_text)
    except msgspec.ValidationError as error:
        failed_check = error.__cause__  # what one of our own types or `__post_init__` raised

    def convert_part(step: str, part: object, part_schema: object) -> object:
        return _convert_at(f"{place}{step}".removeprefix("."), part, part_schema, origin)

    if problem := schemas.unknown_key(data, schema):
        raise FileError(origin, problem, place=place)
    if isinstance(data, dict | list | tuple):
        mended = schemas.map_parts(data, schema, convert_part)
    elif isinstance(data, str) and not failed_check:
        mended = as_yaml_type(data)  # msgspec knows only JSON's spelling of booleans and numbers
    else:
        mended = data
    try:
        return msgspec.convert(mended, schema, strict=False, dec_hook=_from_text)
    except msgspec.ValidationError as error:
        problem = str(error.__cause__ or schemas.expectation(data, schema))
    raise FileError(origin, problem, place=place)


def _from_text(kind: type, value: object) -> object:
    if isinstance(value, kind):
        return value
    if isinstance(value, dict | list):
        raise TypeError("expected a single value")
    return kind(str(value))


def _without_nulls(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return [_without_nulls(item) for item in value if item is not None] if isinstance(value, list) else value
