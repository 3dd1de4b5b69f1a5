"""Limits on clients, so that slow and idle ones cost little and cannot keep others out."""

import asyncio
import contextlib
import socket
import struct
from collections import defaultdict, deque
from collections.abc import AsyncIterator
from typing import cast

from aiohttp import web
from aiohttp.streams import EMPTY_PAYLOAD, StreamReader
from aiohttp.typedefs import Handler

from exporter.tasks import now

MOST_CONNECTIONS = 256
"""A connection takes up to 250 kB, with TLS and the largest headers."""
MOST_ANSWERS = 8
"""At once, for each route. An answer keeps its figures in memory until the client has read it."""
MOST_HEADER_BYTES = 32 * 1024

FIRST_REQUEST_SECONDS = 10
ANSWER_SECONDS = 60
KEEP_ALIVE_SECONDS = 75
STALL_SECONDS = 2
"""How long a client may hold up its answer while other requests wait for a slot."""

_SWEEP_SECONDS = 0.5
_BODY_BUFFER = 4 * 1024
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Connection(web.RequestHandler):
    """aiohttp's HTTP protocol, with the state that the limits need."""

    def __init__(self, server: web.Server, client: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        super().__init__(server, loop=loop, read_bufsize=_BODY_BUFFER, auto_decompress=False)
        self.client = client
        self.closed = loop.create_future()
        self.stalled_since: float | None = None
        self.start_phase(FIRST_REQUEST_SECONDS)

    def start_phase(self, seconds: float, body: StreamReader = EMPTY_PAYLOAD) -> None:
        self.active_at = now()
        self.deadline = self.active_at + seconds
        self._body, self._header_bytes = body, 0

    @property
    def stalled_for(self) -> float:
        """How long the client has left the send buffer full."""
        return 0 if self.stalled_since is None else now() - self.stalled_since

    def drop(self) -> None:
        """Works during a TLS handshake too, when there is no transport yet."""
        with contextlib.suppress(OSError):  # it is closed already
            if self.stalled_since is not None:  # or the kernel would keep what is unsent
                self.client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            self.client.shutdown(socket.SHUT_RDWR)
        if self.transport:
            self.transport.abort()

    def data_received(self, data: bytes) -> None:
        if self._header_bytes > MOST_HEADER_BYTES:
            self.drop()
            return
        if self._body.is_eof():
            self._header_bytes += len(data)
        super().data_received(data)

    def pause_writing(self) -> None:
        self.stalled_since = now()
        super().pause_writing()

    def resume_writing(self) -> None:
        self.stalled_since = None
        super().resume_writing()

    def connection_lost(self, exc: BaseException | None) -> None:
        self.closed.cancel()
        super().connection_lost(exc)


class Slots:
    """Lets MOST_ANSWERS requests of one route be answered at once. The others wait."""

    def __init__(self) -> None:
        self.holders: set[Connection] = set()
        self.waiting: deque[tuple[Connection, asyncio.Future[None]]] = deque()

    @contextlib.asynccontextmanager
    async def take(self, connection: Connection) -> AsyncIterator[None]:
        try:
            if len(self.holders) < MOST_ANSWERS:
                self.holders.add(connection)
            else:
                await self._wait(connection)
            yield
        finally:
            self._release(connection)

    async def _wait(self, connection: Connection) -> None:
        granted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.waiting.append((connection, granted))
        await asyncio.wait([granted, connection.closed], return_when=asyncio.FIRST_COMPLETED)
        if not granted.done():
            self.waiting.remove((connection, granted))
            raise web.HTTPServiceUnavailable  # to a client that has left

    def _release(self, connection: Connection) -> None:
        self.holders.discard(connection)
        if self.waiting and len(self.holders) < MOST_ANSWERS:
            # After a stalled client the newest goes first, or a scrape would wait for a whole crowd of them.
            stalled = connection.stalled_since is not None
            successor, granted = self.waiting.pop() if stalled else self.waiting.popleft()
            self.holders.add(successor)
            granted.set_result(None)


class Connections:
    """All the open connections of a server."""

    def __init__(self, most: int = MOST_CONNECTIONS) -> None:
        self._most = most
        self._open: set[Connection] = set()
        self._slots: defaultdict[object, Slots] = defaultdict(Slots)

    def limit(self, app: web.Application) -> None:
        """A request takes its slot after authentication, so that wrong passwords hold none."""
        app.middlewares.insert(0, _set_deadlines)
        app.middlewares.append(self._answer_in_a_slot)

    def add(self, connection: Connection) -> None:
        """A new connection always gets in, as it may be a probe. The one idle longest is closed for it."""
        if len(self._open) >= self._most:
            answering = set().union(*(slots.holders for slots in self._slots.values()))
            self._drop(min(self._open - answering or self._open, key=lambda each: each.active_at))
        self._open.add(connection)
        connection.closed.add_done_callback(lambda _: self._open.discard(connection))

    async def drop_slow_clients(self) -> None:
        """Until cancelled."""
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            late = [each for each in self._open if each.deadline < now()]
            in_the_way = [
                each
                for slots in self._slots.values()
                for each in slots.holders
                if slots.waiting and each.stalled_for > STALL_SECONDS
            ]
            for connection in (*late, *in_the_way):
                self._drop(connection)

    def _drop(self, connection: Connection) -> None:
        self._open.discard(connection)
        connection.drop()

    @web.middleware
    async def _answer_in_a_slot(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        async with self._slots[request.match_info.route.resource].take(_connection_of(request)):
            response = await handler(request)
            # aiohttp would send it after the slot is given up.
            with contextlib.suppress(ConnectionError):
                await response.prepare(request)
                await response.write_eof()
            return response


@web.middleware
async def _set_deadlines(request: web.Request, handler: Handler) -> web.StreamResponse:
    connection = _connection_of(request)
    connection.start_phase(ANSWER_SECONDS, request.content)
    try:
        return await handler(request)
    finally:
        connection.start_phase(KEEP_ALIVE_SECONDS, request.content)


def _connection_of(request: web.Request) -> Connection:
    return cast("Connection", request.protocol)
