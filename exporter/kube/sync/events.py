"""The events of a watch."""

import asyncio
from collections.abc import AsyncIterator

import aiohttp
import msgspec

from exporter.kube.http.client import check_size, check_values
from exporter.kube.http.errors import reading_reply
from exporter.kube.kinds import wire

_BUSY_AFTER = 100
"""Reads of one watch."""
_BUSY_PAUSE = 0.5
"""Events that are decoded in a batch cost half as much as one by one. The socket is still read meanwhile."""
_BATCH = 2**20

_decode_lines = msgspec.json.Decoder(wire.Event).decode_lines


async def event_batches(response: aiohttp.ClientResponse, action: str) -> AsyncIterator[list[wire.Event]]:
    """Whole events as they come. aiohttp's own line reader gives up below the size of a large pod."""
    text, reads = bytearray(), 0
    try:
        async for chunk in response.content.iter_chunked(_BATCH):
            text += chunk
            check_size(text, action)
            if end := text.rfind(b"\n", -len(chunk)) + 1:
                check_values(text, action)
                with reading_reply(action):
                    events = _decode_lines(text[:end])
                del text[:end]
                yield events
            reads += 1
            has_backlog = len(chunk) == _BATCH  # even that must let scrapes in
            await asyncio.sleep(_BUSY_PAUSE if reads > _BUSY_AFTER and not has_backlog else 0)
    except (aiohttp.ClientPayloadError, aiohttp.ClientConnectionError):
        # Load balancers cut streams all the time. The next request tells whether the server is well.
        return
