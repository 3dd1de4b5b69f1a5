"""The Kubernetes objects of a file, as kubectl would read them."""

import json

import msgspec
from msgspec import Raw

from exporter.errors import InputError
from exporter.files.saved_yaml import yaml_as_json
from exporter.kube.kinds import wire

MAX_YAML_BYTES = 64 * 2**20
"""YAML is far slower to read than JSON."""


class _Document(wire.Wire, frozen=True):
    """An object, or a list of them."""

    kind: str = ""
    items: list[Raw] | None = None
    metadata: wire.ListMeta = wire.ListMeta()


class _Kind(wire.Wire, frozen=True):
    kind: str = ""


def read_objects(content: bytes, origin: str) -> dict[str, list[Raw]]:
    """By kind, from objects and lists in JSON or YAML. Decode each with `kind.decode`. Raises InputError."""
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
    return by_kind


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
