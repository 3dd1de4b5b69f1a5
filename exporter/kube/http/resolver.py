"""Name lookups that cannot hold up another cluster's, or the exit."""

import socket

from aiohttp.abc import AbstractResolver, ResolveResult

from exporter.threads import in_own_thread


class OwnThreadResolver(AbstractResolver):
    """The event loop's lookups share a few threads, which a few dead name servers would fill."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return await in_own_thread(lambda: _addresses(host, port, family))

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
