"""All the paths."""

from typing import TYPE_CHECKING

from aiohttp import web
from msgspec import structs

from exporter.fleet.daemon import Daemon
from exporter.metrics.own import OwnState
from exporter.web import scrape
from exporter.web.answering import Answerer, Exposure
from exporter.web.api import routes as api
from exporter.web.pages import routes as pages

if TYPE_CHECKING:
    from exporter.web.auth import WebAuth


def application(
    daemon: Daemon, auth: "WebAuth | None" = None, *, metrics_api: bool = False, trusts_all: bool = False
) -> web.Application:
    def exposure() -> Exposure:
        return Exposure(daemon.settings, trusts_all or bool(auth and auth.knows_its_clients))

    def own_state() -> OwnState:
        state = daemon.own_state()
        return structs.replace(state, reload_succeeded=False) if auth and auth.problem else state

    async def healthz(_: web.Request) -> web.Response:
        if daemon.faults:  # only the log names them, as this path needs no password
            return web.Response(status=503, text="a task has crashed or hangs\n")
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        if daemon.ready:
            return web.Response(text="ok\n")
        return web.Response(status=503, text="some clusters have not had their first try\n")

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz)])
    app.add_routes(scrape.routes(daemon, own_state))
    answerer = Answerer()
    app.add_routes(api.routes(daemon, answerer, exposure))
    if metrics_api:
        from exporter.web.metrics_api.routes import routes  # noqa: PLC0415 - costs nothing when off

        app.add_routes(routes(daemon))
    app.add_routes(pages.routes(daemon, own_state, answerer, exposure))
    if auth:
        auth.protect(app)
    return app
