"""One watch: a stream of events from a version on."""

import asyncio
from collections.abc import AsyncGenerator
from functools import partial

import msgspec
from aiohttp import web

from exporter.demo.query import Match, status
from exporter.demo.world import STORED, Change, ExpiredError, World
from exporter.tasks import woken

BOOKMARK_SECONDS = 60.0


def event(kind: str, body: bytes) -> bytes:
    return b'{"type":"%b","object":%b}\n' % (kind.encode(), body)


async def events(world: World, request: web.Request, matches: Match) -> AsyncGenerator[bytes]:
    """Batches of event lines, until `timeoutSeconds` pass or the version expires."""
    resource, loop = request.match_info["resource"], asyncio.get_running_loop()
    end = loop.time() + float(request.query.get("timeoutSeconds", 1800))
    version = int(request.query.get("resourceVersion") or 0)
    if not version:
        entries, version = world.view(resource)
        for entry in filter(matches, entries):
            yield event("ADDED", entry.encode(STORED[resource]))
    changed = asyncio.Event()
    listener = partial(loop.call_soon_threadsafe, changed.set)
    world.listeners.add(listener)
    try:
        bookmark_at = 0.0
        while bookmark_at < end:
            bookmark_at = min(end, loop.time() + BOOKMARK_SECONDS)
            while True:
                if changes := world.since(version):
                    version = changes[-1].version
                    yield b"".join(_seen(each, matches) for each in changes if each.resource == resource)
                if not await woken(changed, bookmark_at - loop.time()):
                    break
            # A version from the future gets no bookmark either.
            if request.query.get("allowWatchBookmarks") in {"true", "1"} and version <= world.version:
                marker = {"kind": STORED[resource].name, "metadata": {"resourceVersion": str(version)}}
                yield event(
                    "BOOKMARK", msgspec.json.encode(marker | {"apiVersion": STORED[resource].api_version})
                )
    except ExpiredError:
        yield event("ERROR", msgspec.json.encode(status(410, f"too old resource version: {version}")))
    finally:
        world.listeners.discard(listener)


def _seen(change: Change, matches: Match) -> bytes:
    """A change through a selector: an object that leaves it is DELETED, as it last matched."""
    kind = STORED[change.resource]
    old = change.old if change.old and matches(change.old) else None
    if change.new and matches(change.new):
        return event("MODIFIED" if old else "ADDED", change.new.encode(kind))
    if old:
        return event("DELETED", msgspec.structs.replace(old, version=change.version).encode(kind))
    return b""
