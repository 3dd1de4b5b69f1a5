"""A stand-in for Karmada's aggregated API server: its list of members, and its cluster proxy."""

import asyncio
import ssl
from contextlib import contextmanager, suppress

import aiohttp
from aiohttp import web

from exporter.demo.server import serving
from tests.support.process import free_port

GROUP, VERSION = "cluster.karmada.io", "v1alpha1"
API = f"/apis/{GROUP}/{VERSION}"


class Karmada:
    def __init__(self):
        self.members = []
        self.planes = {}
        self.status = 200
        self.lists = []
        self.proxied = []
        self.app = web.Application(middlewares=[self._unless_down])
        self.is_down = False
        self.impersonator = None
        """The token with which members are reached, if not their administrator's."""
        self.own_routes = [web.get(API, self._resources), web.get(f"{API}/clusters", self._list)]
        self.app.add_routes(self.own_routes)
        self.app.router.add_get(f"{API}/clusters/{{name}}/proxy/{{path:.*}}", self._proxy)

    @contextmanager
    def behind(self, hub):
        """As in Karmada, a real API server authenticates and authorizes callers, and passes them on."""
        port, tls = free_port(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(hub.folder / "serving.pem")

        async def listen():
            runner = web.AppRunner(self.app, handler_cancellation=True, shutdown_timeout=0.001)
            await runner.setup()
            try:
                await web.TCPSite(runner, "127.0.0.1", port, ssl_context=tls).start()
                await asyncio.Future()
            finally:
                await runner.cleanup()

        with serving([], [listen]):
            hub.serve_api(GROUP, VERSION, port)
            yield self

    @web.middleware
    async def _unless_down(self, request, handler):
        return web.Response(status=503) if self.is_down else await handler(request)

    async def _resources(self, request):
        group = f"{GROUP}/{VERSION}"
        resources = [{"name": "clusters", "namespaced": False, "kind": "Cluster", "verbs": ["list"]}]
        return web.json_response({"kind": "APIResourceList", "groupVersion": group, "resources": resources})

    async def _list(self, request):
        self.lists.append(request)
        return web.json_response({"kind": "ClusterList", "items": self.members}, status=self.status)

    async def _proxy(self, request):
        name, path = request.match_info["name"], request.match_info["path"]
        self.proxied.append((name, path, "watch" in request.query))
        plane = self.planes[name]
        headers = {
            "Authorization": f"Bearer {self.impersonator or plane.admin_token}",
            "Impersonate-User": request.headers["X-Remote-User"],
        }
        async with (
            aiohttp.ClientSession(headers=headers) as session,
            session.get(f"{plane.url}/{path}", params=request.query, ssl=plane.tls) as answer,
        ):
            response = web.StreamResponse(status=answer.status, headers={"Content-Type": answer.content_type})
            with suppress(ConnectionError, aiohttp.ClientError):
                await response.prepare(request)
                async for chunk in answer.content.iter_any():
                    await response.write(chunk)
            return response
