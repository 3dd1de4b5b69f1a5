"""The read side of a Kubernetes API server, over one World."""

import secrets
from collections.abc import Iterable
from contextlib import aclosing, suppress
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from exporter.demo import watch
from exporter.demo.objects import timestamp
from exporter.demo.query import refusal, selection
from exporter.demo.world import STORED, Entry, ExpiredError, Object, World
from exporter.kube.kinds.kind import Kind
from exporter.kube.kinds.table import KINDS

METRICS_KINDS = {kind.plural: kind for kind in KINDS if kind.follow == "usage"}
KEPT_VIEWS = 32

WORLD = web.AppKey("world", World)
VIEWS = web.AppKey("views", dict[str, tuple[list[Entry], int]])


def application(world: World, token: str = "") -> web.Application:
    app = web.Application(middlewares=[_bearer(token)] if token else [])
    app[WORLD], app[VIEWS] = world, {}
    # The official clients end these paths with a slash.
    app.router.add_get("/version{_:/?}", _version)
    for path in ("/api{_:/?}", "/apis{_:/?}"):
        app.router.add_get(path, _groups)
    for path in ("/api/v1{_:/?}", "/apis/{group}/{version}{_:/?}"):
        app.router.add_get(path, _resources)
    for kind in KINDS:
        many, one = (_list_samples, _get_sample) if kind.follow == "usage" else (_list, _get)
        for scope in ("", "/namespaces/{namespace}")[: 1 + kind.namespaced]:
            path = f"{kind.api()}{scope}/{{resource:{kind.plural}}}"
            app.router.add_get(path, many)
            app.router.add_get(f"{path}/{{name}}", one)
    return app


def _bearer(token: str) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.headers.get("Authorization") != f"Bearer {token}":
            raise refusal(web.HTTPUnauthorized, "Unauthorized")
        return await handler(request)

    return check


async def _version(_: web.Request) -> web.Response:
    build = dict.fromkeys(("buildDate", "compiler", "gitCommit", "gitTreeState", "goVersion"), "")
    return web.json_response(
        {"major": "1", "minor": "34", "gitVersion": "v1.34.3", "platform": "linux/amd64", **build}
    )


def _served(request: web.Request) -> list[Kind[Any]]:
    return [kind for kind in KINDS if kind.follow == "usage" or kind.plural in request.app[WORLD].served]


async def _groups(request: web.Request) -> web.Response:
    """What kubectl reads first."""
    if request.path.rstrip("/").endswith("/api"):
        return web.json_response(
            {"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []}
        )
    versions = {k.group: {"groupVersion": k.api_version, "version": k.versions[0]} for k in _served(request)}
    groups = [{"name": name, "versions": [v], "preferredVersion": v} for name, v in versions.items() if name]
    return web.json_response({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups})


async def _resources(request: web.Request) -> web.Response:
    kinds = [kind for kind in _served(request) if request.path.rstrip("/").endswith(kind.api())]
    if not kinds:
        raise web.HTTPNotFound
    rows = [
        {
            "name": kind.plural,
            "singularName": "",
            "namespaced": kind.namespaced,
            "kind": kind.name,
            "verbs": ["get", "list"] + ["watch"] * (kind.follow != "usage"),
        }
        for kind in kinds
    ]
    head = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": kinds[0].api_version}
    return web.json_response({**head, "resources": rows})


def _json(body: bytes) -> web.Response:
    return web.Response(body=body, content_type="application/json")


def _envelope(kind: Kind[Any], metadata: Object, items: Iterable[bytes]) -> web.Response:
    head = msgspec.json.encode(
        {"kind": f"{kind.name}List", "apiVersion": kind.api_version, "metadata": metadata}
    )
    return _json(b'%b,"items":[%b]}\n' % (head[:-1], b",".join(items)))


def _named(request: web.Request) -> Entry:
    resource, name = request.match_info["resource"], request.match_info["name"]
    if entry := request.app[WORLD].get(resource, name, request.match_info.get("namespace", "")):
        return entry
    raise refusal(web.HTTPNotFound, f'{resource} "{name}" not found')


def _selected(request: web.Request) -> tuple[list[Entry], int]:
    entries, version = request.app[WORLD].view(request.match_info["resource"])
    return list(filter(selection(request), entries)), version


async def _get(request: web.Request) -> web.Response:
    return _json(_named(request).encode(STORED[request.match_info["resource"]]))


async def _list(request: web.Request) -> web.StreamResponse:
    query, views = request.query, request.app[VIEWS]
    if request.match_info["resource"] not in request.app[WORLD].served:
        raise web.HTTPNotFound
    request.app[WORLD].renew_lease()
    if query.get("watch") in {"true", "1"}:
        return await _watch(request)
    view, _, offset = query.get("continue", "").partition(".")
    entries, version = _continued(request, view) if view else _selected(request)
    limit = 0 if query.get("resourceVersion") == "0" else int(query.get("limit", 0))
    start = int(offset or 0)
    end = start + limit if limit else len(entries)
    metadata: Object = {"resourceVersion": str(version)}
    if end < len(entries):
        view = view or secrets.token_hex(8)
        views[view] = entries, version
        if len(views) > KEPT_VIEWS:
            del views[next(iter(views))]
        metadata["continue"] = f"{view}.{end}"
        # A real server does not know how many of the rest a selector would match.
        if not (query.get("fieldSelector") or query.get("labelSelector")):
            metadata["remainingItemCount"] = len(entries) - end
    kind = STORED[request.match_info["resource"]]
    return _envelope(kind, metadata, (entry.encode() for entry in entries[start:end]))


def _continued(request: web.Request, view: str) -> tuple[list[Entry], int]:
    try:
        entries, version = request.app[VIEWS][view]
        request.app[WORLD].since(version)
    except (KeyError, ExpiredError):
        raise refusal(web.HTTPGone, "The provided continue parameter is too old") from None
    return entries, version


async def _watch(request: web.Request) -> web.StreamResponse:
    matches = selection(request)
    response = web.StreamResponse(headers={"Content-Type": "application/json"})
    with suppress(ConnectionError):
        await response.prepare(request)
        async with aclosing(watch.events(request.app[WORLD], request, matches)) as batches:
            async for lines in batches:
                await response.write(lines)
    return response


def _sample(world: World, entry: Entry, now: str) -> Object | None:
    metadata = {"name": entry.name, "creationTimestamp": now, "labels": entry.labels}
    sample: Object = {"metadata": metadata, "timestamp": now, "window": "15s"}
    if entry.namespace:
        metadata["namespace"] = entry.namespace
        reading = sample["containers"] = world.pod_reading(entry)
        return sample if reading else None
    sample["usage"] = world.node_reading(entry)
    return sample if sample["usage"] else None


async def _list_samples(request: web.Request) -> web.Response:
    world, now = request.app[WORLD], timestamp()
    samples = filter(None, (_sample(world, entry, now) for entry in _selected(request)[0]))
    kind = METRICS_KINDS[request.match_info["resource"]]
    return _envelope(kind, {}, map(msgspec.json.encode, samples))


async def _get_sample(request: web.Request) -> web.Response:
    entry, kind = _named(request), METRICS_KINDS[request.match_info["resource"]]
    if sample := _sample(request.app[WORLD], entry, timestamp()):
        return _json(msgspec.json.encode({"kind": kind.name, "apiVersion": kind.api_version, **sample}))
    raise refusal(web.HTTPNotFound, f'{kind.name.lower()} "{entry.name}" not found')
