"""Every page is at `/`, with its view in the parameters. An unknown path gets a page with a link to `/`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import msgspec
from aiohttp import web

from exporter.fleet.daemon import Daemon
from exporter.fleet.report import Report
from exporter.metrics.own import OwnState
from exporter.web.answering import Answerer, Exposure
from exporter.web.scrape import accepts_gzip


def routes(
    daemon: Daemon, own_state: Callable[[], OwnState], answerer: Answerer, exposure: Callable[[], Exposure]
) -> list[web.RouteDef]:
    """Add these after all other routes, as they match any path."""

    async def page(request: web.Request) -> web.Response:
        inputs = daemon.fleet.reports(), exposure(), own_state(), _notices(daemon)
        response = await answerer.run(partial(_respond, request.rel_url.raw_path, request.query, inputs))
        if accepts_gzip(request):
            response.enable_compression(web.ContentCoding.gzip)
        return response

    return [web.get("/{path:.*}", page)]


def _notices(daemon: Daemon) -> list[str]:
    twins = daemon.fleet.duplicates.items()
    return [
        *daemon.discovery_problems,
        *(
            f"{name} has the same nodes as {first}, so sums count them twice; drop one"
            for name, first in twins
        ),
    ]


def _respond(
    path: str,
    parameters: Mapping[str, str],
    inputs: tuple[Mapping[str, Report], Exposure, OwnState, Sequence[str]],
) -> web.Response:
    # Imported on the first visit, so that an exporter which is only scraped does not hold the templates.
    from exporter.web.pages.address import Address  # noqa: PLC0415
    from exporter.web.pages.page import POLICY, render  # noqa: PLC0415
    from exporter.web.pages.parts import Page  # noqa: PLC0415
    from exporter.web.pages.site import Site  # noqa: PLC0415

    address, failure = Address(), None if path == "/" else Page("No such page", status=404)
    try:
        address = address if failure else Address.parse(parameters)
    except msgspec.ValidationError:
        failure = Page("This link makes no sense", status=400)
    status, html = render(Site(address, *inputs), failure, "../" * (path.count("/") - 1) or "./")
    headers = {"Content-Security-Policy": POLICY, "Cache-Control": "no-store", "Vary": "Accept-Encoding"}
    body = html.encode(errors="replace")
    return web.Response(status=status, body=body, content_type="text/html", charset="utf-8", headers=headers)
