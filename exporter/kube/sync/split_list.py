"""Reads a list while it arrives, so that not even one page of it is ever whole in memory."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

from exporter.kube import limits
from exporter.kube.kinds import wire

Piece = TypeVar("Piece")

_BETWEEN_ITEMS = b',{"metadata":'


async def pieces(
    chunks: AsyncIterator[bytes], read: Callable[[bytearray], Piece], action: str
) -> AsyncIterator[tuple[Piece, int]]:
    """What `read` makes of several shorter lists, each with its size. One of them has the metadata."""
    text, enough = bytearray(), limits.PIECE
    async for chunk in chunks:
        text += chunk
        if len(text) < enough:
            continue
        cut = text.rfind(_BETWEEN_ITEMS)
        try:
            # Text that is closed like this is a valid list only if the cut did fall between two items.
            piece = read(text[: max(cut, 0)] + b"]}")
        except wire.MALFORMED:
            enough = 2 * len(text)  # so that trying again costs no more than reading
            continue
        text[: cut + 1] = b'{"items":['  # what is left becomes the start of a list again
        enough = limits.PIECE
        yield piece, cut
        await asyncio.sleep(0)  # let scrapes and other clusters in
    with wire.reading_reply(action):
        piece = read(text)
    yield piece, len(text)
