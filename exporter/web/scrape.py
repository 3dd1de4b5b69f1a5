"""What Prometheus asks for: /metrics and /targets."""

import asyncio
import re
from collections.abc import Callable, Sequence

from aiohttp import web

from exporter.fleet.daemon import Daemon
from exporter.metrics.blocks import Block, gzipped, inflated
from exporter.metrics.exposition import CONTENT_TYPE, assemble, render_own
from exporter.metrics.own import OwnState

_GZIP_ACCEPTED = re.compile(r"\bgzip\s*(?:,|$|;\s*q=(?!0(?:\.0*)?\s*(?:,|$)))", re.IGNORECASE)
_WRITE_SIZE = 256 * 1024


def routes(daemon: Daemon, own_state: Callable[[], OwnState]) -> list[web.RouteDef]:
    async def metrics(request: web.Request) -> web.StreamResponse:
        return await _send(request, _blocks(daemon, own_state(), request.query.get("cluster")))

    async def targets(request: web.Request) -> web.Response:
        label = daemon.settings.cluster_label
        return web.json_response(
            [
                {"targets": [request.host], "labels": {"__param_cluster": name, label: name}}
                for name in daemon.fleet.reports()
            ]
        )

    return [web.get("/metrics", metrics), web.get("/targets", targets)]


def accepts_gzip(request: web.Request) -> bool:
    return bool(_GZIP_ACCEPTED.search(request.headers.get("Accept-Encoding", "")))


def _blocks(daemon: Daemon, state: OwnState, cluster: str | None) -> list[Block]:
    """Every series, or one cluster's. An empty name selects the exporter's own."""
    if cluster:
        if report := daemon.fleet.reports().get(cluster):
            return [assemble([report.rendered])]
        raise web.HTTPNotFound(text="No such cluster here. /targets lists those that are.\n")
    own = render_own(state, daemon.settings.drop)
    return [daemon.fleet.body(), own] if cluster is None else [own]


async def _send(request: web.Request, blocks: Sequence[Block]) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": CONTENT_TYPE, "Vary": "Accept-Encoding"})
    if accepts_gzip(request):
        parts = gzipped(blocks)
        response.headers["Content-Encoding"] = "gzip"
        response.content_length = sum(map(len, parts))
        pieces = (memoryview(p)[at : at + _WRITE_SIZE] for p in parts for at in range(0, len(p), _WRITE_SIZE))
    else:
        response.content_length = sum(block.length for block in blocks)
        pieces = (memoryview(piece) for piece in inflated(blocks))
    try:
        await response.prepare(request)
        for piece in pieces if request.method != "HEAD" else ():
            await response.write(piece)
            if len(piece) > _WRITE_SIZE // 4:
                await asyncio.sleep(0)  # a fast reader never makes us wait, and would have the loop to itself
    except ConnectionError:
        pass  # the scraper has left
    return response
