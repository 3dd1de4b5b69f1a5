"""Accepts connections. aiohttp's own listener hides a connection until its TLS handshake has ended."""

import asyncio
import contextlib
import logging
import os
import socket
import ssl
from collections.abc import AsyncIterator

from aiohttp import web

from exporter.errors import InputError
from exporter.tasks import spawn
from exporter.web.connections import MOST_CONNECTIONS, Connection, Connections

log = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 1
_ACCEPT_RETRY_SECONDS = 0.1
_RECEIVE_BUFFER = 16 * 1024
_UNSENT_BYTES = 64 * 1024


@contextlib.asynccontextmanager
async def listening(
    app: web.Application, host: str, port: int, tls: ssl.SSLContext | None, open_files: int
) -> AsyncIterator[list[socket.socket]]:
    """Serves while it is open. Clients get a quarter of `open_files` at most; the clusters need the rest."""
    connections = Connections(min(MOST_CONNECTIONS, open_files // 4))
    connections.limit(app)
    runner = web.AppRunner(app, shutdown_timeout=_SHUTDOWN_SECONDS)
    await runner.setup()
    async with contextlib.AsyncExitStack() as running:
        running.push_async_callback(runner.cleanup)
        running.callback(spawn(connections.drop_slow_clients(), "slow clients").cancel)
        listeners = [running.enter_context(each) for each in _bind(host, port)]
        for listener in listeners:
            assert runner.server  # noqa: S101 - setup made it
            running.push_async_callback(
                _end, spawn(_accept(listener, runner.server, connections, tls), "accept")
            )
            bound_host, bound_port, *_ = listener.getsockname()
            shown = f"[{bound_host}]" if ":" in bound_host else bound_host
            log.info("listening on %s://%s:%d", "https" if tls else "http", shown, bound_port)
        yield listeners


async def _end(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])


def _bind(host: str, port: int) -> list[socket.socket]:
    try:
        found = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        has_ipv6 = socket.has_dualstack_ipv6()
        usable = [each for each in dict.fromkeys(found) if has_ipv6 or each[0] == socket.AF_INET]
        return [
            socket.create_server(address, family=family, backlog=socket.SOMAXCONN)
            for family, *_, address in usable or found
        ]
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise InputError(f"cannot listen on {host}:{port}: {cause}; change --web.listen-address") from None


async def _accept(
    listener: socket.socket, server: web.Server, connections: Connections, tls: ssl.SSLContext | None
) -> None:
    listener.setblocking(False)  # noqa: FBT003 - it takes no keyword
    _bound_kernel_buffers(listener)
    async with asyncio.TaskGroup() as handshakes:
        while True:
            try:
                client, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # the client has left, or there is no file descriptor for it yet
                await asyncio.sleep(_ACCEPT_RETRY_SECONDS)
                continue
            connection = Connection(server, client)
            connections.add(connection)
            handshakes.create_task(_connect(connection, tls))
            await asyncio.sleep(0)  # in a burst, each is read before newer ones can push it out


async def _connect(connection: Connection, tls: ssl.SSLContext | None) -> None:
    try:
        await asyncio.get_running_loop().connect_accepted_socket(
            lambda: connection, connection.client, ssl=tls
        )
    except OSError:
        connection.closed.cancel()


def _bound_kernel_buffers(listener: socket.socket) -> None:
    """Socket buffers grow to megabytes and count as the container's memory. Connections inherit the cap."""
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER)
    with contextlib.suppress(AttributeError, OSError):  # Windows and gVisor lack it
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _UNSENT_BYTES)
