"""A simulated cluster that records what it is asked, and can be made to misbehave."""

import asyncio
import json
import re
import time
from contextlib import ExitStack
from dataclasses import dataclass
from email.utils import formatdate
from functools import partial
from typing import NamedTuple

from aiohttp import web

from exporter.demo import objects, watch
from exporter.demo.api import application
from exporter.demo.query import status
from exporter.demo.server import listening, serving
from tests.support.process import free_port

AHEAD = web.ResponseKey("ahead", float)
"""Moves the Date of one response."""


class Call(NamedTuple):
    source: str  # as in kubecap's `source` label
    verb: str  # list, continue, watch, discovery, or probe: one item, asked for only to learn the version
    path: str
    query: dict
    headers: dict
    at: float

    def matches(self, source, verb):
        return source in {None, self.source} and verb in {None, self.verb}


@dataclass(eq=False)
class Rule:
    fault: object
    source: str | None
    verb: str | None
    times: float
    hits: int = 0

    async def apply(self, handler, request):
        if self.hits >= self.times:
            return await handler(request)
        self.hits += 1
        return await self.fault(request, handler)


class Simulator:
    """Serves `world`, which may be replaced, at one address across `stop` and `start`.

    It runs on a thread of its own, or else in the time of a virtual `clock`.
    """

    def __init__(self, world, *, prefix="", clock=None):
        self._clock = clock
        self.name, self.world = world.name, world
        self._port, self._prefix = free_port(), prefix
        self.url = f"http://127.0.0.1:{self._port}{prefix}"
        self._calls, self._rules, self._open = [], [], {}
        self.clock_behind = 0
        self._running = ExitStack()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        app = application(_CurrentWorld(self))
        app.middlewares.append(self._intercept)
        app.on_response_prepare.append(self._stamp)
        if self._prefix:
            app, inner = web.Application(), app
            app.add_subapp(self._prefix, inner)
        if self._clock:
            self._running.enter_context(self._clock.entered(listening(app, self._port)))
        else:
            self._running.enter_context(serving([app], port=self._port))

    def stop(self):
        self._running.close()

    def calls(self, source=None, verb=None):
        return [call for call in self._calls if call.matches(source, verb)]

    def watching(self, source="pods"):
        return any(call.matches(source, "watch") for call in self._open.copy().values())

    def inject(self, fault, source=None, verb=None, times=float("inf")):
        """Has `fault(request, handler)` answer the matching calls from now on. Newer rules come first."""
        rule = Rule(fault, source, verb, times)
        self._rules = [*self._rules, rule]
        return rule

    def cut(self, source=None, verb=None):
        """Drops the connections of the matching calls that are under way."""
        for (loop, transport), call in self._open.copy().items():
            if call.matches(source, verb):
                loop.call_soon_threadsafe(transport.abort)

    def break_(self, fault, source=None, verb=None, times=float("inf")):
        """`inject`, and `cut` so that an open watch meets the fault too."""
        rule = self.inject(fault, source, verb, times)
        self.cut(source, verb)
        return rule

    def heal(self):
        self._rules = []

    @web.middleware
    async def _intercept(self, request, handler):
        call = _call(request)
        self._calls.append(call)
        connection = asyncio.get_running_loop(), request.transport
        self._open[connection] = call
        try:
            for rule in self._rules:
                if call.matches(rule.source, rule.verb):
                    handler = partial(rule.apply, handler)
            return await handler(request)
        finally:
            del self._open[connection]

    async def _stamp(self, request, response):
        response.headers["Date"] = formatdate(
            time.time() - self.clock_behind + response.get(AHEAD, 0), usegmt=True
        )


class _CurrentWorld:
    def __init__(self, simulator):
        self._simulator = simulator

    def __getattr__(self, name):
        return getattr(self._simulator.world, name)


def _call(request):
    resource = request.path.rpartition("/")[2]
    source = f"{resource[:-1]}_usage" if "metrics.k8s.io" in request.path else resource
    verb = next((word for word in ("watch", "continue") if request.query.get(word)), "list")
    if verb == "list" and request.query.get("limit") == "1":
        verb = "probe"
    if re.search(r"/(version|apis/[^/]+/[^/]+)$", request.path):
        verb = "discovery"
    return Call(
        source,
        verb,
        request.path,
        dict(request.query),
        dict(request.headers),
        asyncio.get_running_loop().time(),
    )


def running_pod(name, cpu="1", *, namespace="shop", node="node-1", age=3600):
    return objects.run(objects.pod(namespace, name, [objects.container("app", {"cpu": cpu})], age), node)


def event(kind, obj):
    return watch.event(kind, json.dumps(obj).encode())


def answer(code, body, content_type="text/plain", **headers):
    if isinstance(body, dict):
        body, content_type = json.dumps(body).encode(), "application/json"

    async def fault(request, handler):
        return web.Response(status=code, body=body, content_type=content_type, headers=headers)

    return fault


def refuse(code, message="no", **headers):
    """An error as the API server itself words it."""
    return answer(code, status(code, message), **headers)


def stream(*chunks, then="end"):
    """HTTP 200 and these chunks; then a clean `end`, a `cut` connection, or `silence`."""

    async def fault(request, handler):
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        await response.prepare(request)
        for chunk in chunks:
            await response.write(chunk)
            await asyncio.sleep(0)
        if then == "cut":
            request.transport.close()
        if then == "silence":
            await asyncio.Future()
        return response

    return fault


def error_event(code):
    return stream(event("ERROR", status(code, "the watch failed")))


async def hang(request, handler):
    await asyncio.Future()


async def reset(request, handler):
    request.transport.abort()
    await asyncio.Future()


def held_until(released):
    """The true answer, once a `threading.Event` is set."""

    async def fault(request, handler):
        while not released.is_set():  # noqa: ASYNC110 - the event belongs to another thread
            await asyncio.sleep(0.05)
        return await handler(request)

    return fault


def with_query(**changes):
    """The true answer to a changed request."""

    async def fault(request, handler):
        return await handler(request.clone(rel_url=request.rel_url.update_query(changes)))

    return fault


def rewritten(change):
    """The true answer to a list, after `change` has edited its JSON in place."""

    async def fault(request, handler):
        document = json.loads((await handler(request)).body)
        change(document)
        return web.json_response(document, dumps=partial(json.dumps, separators=(",", ":")))

    return fault
