"""The Kubernetes objects of a file, as kubectl would read them."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType

from exporter.config.yaml_reader import as_json, read_yaml
from exporter.errors import FileError

MAX_YAML_BYTES = 64 * 2**20
"""YAML is far slower to read than JSON."""

_MOST_BYTES_TRIED_AS_BOTH = 4 * 2**20
_MOST_NESTED_LISTS = 8
_NULL = Raw(b"null")
_NO_KIND = "it is cut short, as kubectl ends a list with `kind: List`; save it again"
_STARTS_AS_JSON = re.compile(rb"\s*[{\[]")
_KUBECTL_MESSAGE = re.compile(rb"Warning: |Error from server|[EWI]\d{4} \d\d:\d\d:")
# What `kubectl cluster-info dump` puts between its lists.
_LOGS = re.compile(rb"\n==== START logs ([^\n]* ====).*?(?:==== END logs \1|(\Z))", re.DOTALL)


class _Head(Struct, gc=False):
    kind: str | None = None


class _ListMeta(Struct, rename={"next_page": "continue"}):
    next_page: str | None = None


class _List(_Head):
    items: list[Raw] | UnsetType | None = UNSET
    metadata: _ListMeta | None = None


_decode_head = msgspec.json.Decoder(_Head).decode
_decode_list = msgspec.json.Decoder(_List | list[Raw]).decode


def read_objects(content: bytes, origin: str) -> dict[str, list[Raw]]:
    """By kind, from objects and lists in JSON or YAML. Whatever has no kind is under "". Raises FileError.

    Scalars from YAML stay text, so decode each object with `kind.decode`.
    """
    by_kind: dict[str, list[Raw]] = {}
    try:
        for document in _documents(_without_logs(_as_utf8(content), origin), origin):
            _sort_into(by_kind, document, origin)
    except UnicodeError:
        raise FileError(origin, "not text in UTF-8 or UTF-16") from None
    except RecursionError:
        raise FileError(origin, "nested too deeply") from None
    return by_kind


def _as_utf8(content: bytes) -> bytes:
    """Files run to a gigabyte, so plain UTF-8 is not copied. Files that were joined have several BOMs."""
    encoding = json.detect_encoding(content)
    utf8 = content if encoding == "utf-8" else content.decode(encoding).encode()
    return utf8.replace(codecs.BOM_UTF8, b"")


def _without_logs(content: bytes, origin: str) -> bytes:
    def nothing(logs: re.Match[bytes]) -> bytes:
        if logs[2] is not None:
            raise FileError(origin, "it is cut short in a container's logs; save it again")
        return b""

    return _LOGS.sub(nothing, content)


def _documents(content: bytes, origin: str) -> Iterable[Raw]:
    if _STARTS_AS_JSON.match(content):
        try:
            return msgspec.json.Decoder(Raw).decode_lines(content)
        except msgspec.DecodeError as error:
            # YAML can start with a brace too.
            if len(content) > _MOST_BYTES_TRIED_AS_BOTH:
                raise FileError(origin, f"the JSON is cut short or damaged ({error})") from None
    if len(content) > MAX_YAML_BYTES:
        raise FileError(origin, f"over the limit of {MAX_YAML_BYTES // 2**20} MiB for YAML; save it as JSON")
    return _yaml_documents(content, origin)


def _yaml_documents(content: bytes, origin: str) -> Iterator[Raw]:
    try:
        for document in read_yaml(content, origin, strict=False, pack=True):
            if isinstance(document, dict) and "items" in document and not document.get("kind"):
                raise FileError(origin, _NO_KIND)  # noqa: TRY301 - it has no line, so it passes
            yield as_json(document)
    except FileError as error:
        if _KUBECTL_MESSAGE.match(content):
            raise FileError(origin, "this is a message of kubectl's; save without 2>&1", line=1) from None
        if error.line > content.count(b"\n"):
            raise FileError(origin, f"{error.problem}; is the file cut short?", line=error.line) from None
        raise


def _sort_into(by_kind: dict[str, list[Raw]], raw: Raw, origin: str, depth: int = 0) -> None:
    document = _as_list(raw)
    kind = document.kind or ""
    if document.items is UNSET:
        by_kind.setdefault(kind, []).append(raw)
        return
    if depth == _MOST_NESTED_LISTS:
        raise FileError(origin, f"lists are nested deeper than the limit of {_MOST_NESTED_LISTS} levels")
    if document.metadata and document.metadata.next_page:
        raise FileError(origin, "this is only one page of a list; save all of it")
    # The items of a PodList, unlike those of kubectl's List, do not say what they are.
    if usual_kind := kind.removesuffix("List"):
        by_kind.setdefault(usual_kind, [])
    for item in document.items or ():
        own_kind = _kind_of(item)
        if own_kind.endswith("List"):
            _sort_into(by_kind, item, origin, depth + 1)
        elif item != _NULL:
            by_kind.setdefault(own_kind or usual_kind, []).append(item)


def _as_list(raw: Raw) -> _List:
    try:
        decoded: _List | list[Raw] = _decode_list(raw)
    except msgspec.ValidationError:
        return _List(_kind_of(raw))
    return _List(items=decoded) if isinstance(decoded, list) else decoded


def _kind_of(raw: Raw) -> str:
    try:
        return _decode_head(raw).kind or ""
    except msgspec.ValidationError:
        return ""
