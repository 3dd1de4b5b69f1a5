"""The events of a watch, read in batches."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator

import aiohttp
import msgspec

from exporter.kube import limits, timing
from exporter.kube.http.errors import ClusterError
from exporter.kube.kinds import wire

_BATCH = 512 * 1024
_decode_lines = msgspec.json.Decoder(wire.Event).decode_lines


async def event_batches(response: aiohttp.ClientResponse, action: str) -> AsyncIterator[list[wire.Event]]:
    """Whole events as they come. aiohttp's own line reader gives up below the size of a large pod."""
    text = bytearray()
    with contextlib.closing(_Gatherer(response)) as gatherer:
        try:
            async for chunk in response.content.iter_any():
                text += chunk
                if end := text.rfind(b"\n", -len(chunk)) + 1:
                    with wire.reading_reply(action):
                        events = _decode_lines(text[:end])
                    yield events
                    del text[:end]
                if len(text) > limits.EVENT:
                    limit = f"{limits.EVENT / 2**20:g} MiB"
                    raise ClusterError("too_large", f"cannot {action}: an event is over {limit}")
                gatherer.gather()
                await asyncio.sleep(0)  # even a backlog must let scrapes in
        except (aiohttp.ClientPayloadError, aiohttp.ClientConnectionError):
            # Load balancers cut streams all the time. The next request tells whether the server is well.
            return


class _Gatherer:
    """Has the kernel hold back a trickle of events, since waking up for each costs more than reading it."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        transport = response.connection and response.connection.transport
        self._socket = transport.get_extra_info("socket") if transport else None
        self._deadline: asyncio.TimerHandle | None = None

    def gather(self) -> None:
        """Until there is a whole batch, or WATCH_GATHER is over."""
        if self._deadline:
            self._deadline.cancel()
        self._wake_at(_BATCH)
        self._deadline = asyncio.get_running_loop().call_later(timing.WATCH_GATHER, self.close)

    def close(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._wake_at(1)

    def _wake_at(self, size: int) -> None:
        with contextlib.suppress(OSError, ValueError):  # closed by now, or a system without this option
            if self._socket:
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)
