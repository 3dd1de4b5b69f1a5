"""JSON in pieces. One call of the encoder holds the interpreter, and a scrape would wait for it."""

from collections.abc import Iterator

import msgspec

_ITEMS_AT_ONCE = 20
_DEEPEST_SPLIT = 9

_encode = msgspec.json.Encoder().encode


def in_pieces(value: object, depth: int = 0) -> Iterator[bytes]:
    if isinstance(value, msgspec.Struct) and _is_plain(value.__struct_config__):
        value = dict(zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True))
    if (
        isinstance(value, dict)
        and value
        and depth < _DEEPEST_SPLIT
        and all(type(key) is str for key in value)
    ):
        for index, (key, inner) in enumerate(value.items()):
            yield b"%b%b:" % (b"," if index else b"{", _encode(key))
            yield from in_pieces(inner, depth + 1)
        yield b"}"
    elif isinstance(value, list) and value and depth < _DEEPEST_SPLIT:
        # The items of a short list may each be a large tree.
        step = 1 if len(value) <= _ITEMS_AT_ONCE else _ITEMS_AT_ONCE
        for start in range(0, len(value), step):
            yield b"," if start else b"["
            yield from (
                in_pieces(value[start], depth + 1)
                if step == 1
                else [_encode(value[start : start + step])[1:-1]]
            )
        yield b"]"
    else:
        yield _encode(value)


def _is_plain(config: msgspec.structs.StructConfig) -> bool:
    return not (config.tag or config.array_like or config.omit_defaults)
