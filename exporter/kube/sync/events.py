"""The events of a watch."""

import asyncio
from collections.abc import AsyncIterator

import aiohttp
import msgspec

from exporter.kube import limits
from exporter.kube.http.client import check_size, check_values
from exporter.kube.http.errors import reading_reply
from exporter.kube.kinds import wire

_decode_lines = msgspec.json.Decoder(wire.Event).decode_lines


async def event_batches(response: aiohttp.ClientResponse, action: str) -> AsyncIterator[list[wire.Event]]:
    """Whole events as they come. aiohttp's own line reader gives up below the size of a large pod."""
    text = bytearray()
    try:
        async for chunk in response.content.iter_chunked(limits.PIECE):
            text += chunk
            check_size(text, action)
            if end := text.rfind(b"\n", -len(chunk)) + 1:
                check_values(text, action)
                with reading_reply(action):
                    events = _decode_lines(text[:end])
                del text[:end]
                yield events
            await asyncio.sleep(0)  # even a backlog must let scrapes in
    except (aiohttp.ClientPayloadError, aiohttp.ClientConnectionError):
        # Load balancers cut streams all the time. The next request tells whether the server is well.
        return
