"""Name lookups that cannot hold up another cluster's, or the exit."""

import asyncio
import socket
import threading
from concurrent.futures import Future

from aiohttp.abc import AbstractResolver, ResolveResult


class OwnThreadResolver(AbstractResolver):
    """The event loop's lookups share a few threads, which a few dead name servers would fill."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found: Future[list[ResolveResult]] = Future()
        found.set_running_or_notify_cancel()  # a lookup cannot be cancelled, only left

        def look_up() -> None:
            try:
                found.set_result(_addresses(host, port, family))
            except (OSError, ValueError) as error:
                found.set_exception(error)

        threading.Thread(target=look_up, name=f"resolve {host}", daemon=True).start()
        return await asyncio.wrap_future(found)

    async def close(self) -> None:
        pass


def _addresses(host: str, port: int, family: socket.AddressFamily) -> list[ResolveResult]:
    return [
        ResolveResult(
            hostname=host,
            host=str(address[0]),
            port=port,
            family=its_family,
            proto=proto,
            flags=socket.AI_NUMERICHOST,
        )
        for its_family, _, proto, _, address in socket.getaddrinfo(host, port, family, socket.SOCK_STREAM)
    ]
