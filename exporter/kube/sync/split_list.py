"""Reads a list while it arrives, so that not even one page of it is ever whole in memory."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

from exporter.kube import limits
from exporter.kube.http.client import check_size, check_values
from exporter.kube.http.errors import reading_reply
from exporter.kube.kinds.wire import MALFORMED

Piece = TypeVar("Piece")

_FIRST_ITEM = re.compile(rb'"items":\s*\[\s*(\{\s*"\w+")')


async def split_list(
    chunks: AsyncIterator[bytes], read: Callable[[bytearray], Piece], action: str, size: int = limits.PIECE
) -> AsyncIterator[tuple[Piece, int]]:
    """What `read` makes of several shorter lists, each with its size. One of them has the metadata."""
    text, enough = bytearray(), size
    async for chunk in chunks:
        text += chunk
        check_size(text, action)
        if len(text) < enough:
            continue
        check_values(text, action)
        cut = _last_item(text)
        try:
            # Text that is closed like this is a valid list only if the cut did fall between two items.
            piece = read(text[: max(text.rfind(b",", 0, cut), 0)] + b"]}")
        except MALFORMED:
            enough = len(text) * 3 // 2  # so that trying again costs little more than reading
            continue
        text[:cut] = b'{"items":['  # what is left becomes the start of a list again
        enough = size
        yield piece, cut
        await asyncio.sleep(0)  # let scrapes and other clusters in
    check_values(text, action)
    with reading_reply(action):
        piece = read(text)
    yield piece, len(text)


def _last_item(text: bytearray) -> int:
    """Where it seems to start, or 0. All the items of a list start as its first does."""
    first = _FIRST_ITEM.search(text)
    return max(text.rfind(first[1], first.end()), 0) if first else 0
