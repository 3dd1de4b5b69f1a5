"""Requests and answers."""

import contextlib
from collections.abc import AsyncIterator

import msgspec
from aiohttp import web

from exporter.fleet.daemon import Daemon
from exporter.model.human import some_of
from exporter.model.selectors import Selector, parse_selector
from exporter.web.metrics_api import documents
from exporter.web.metrics_api.documents import DISCOVERY, GROUP, GROUP_VERSION, KINDS, Document, Sampled
from exporter.web.metrics_api.search import Query, batches, can_answer, covers

MOST_SELECTOR_TERMS = 64

_MOST_NAMED = 20
_FIELDS = ("metadata.name", "metadata.namespace")
_PATHS = (
    "{plural:nodes|pods}",
    "{plural:nodes}/{name}",
    "namespaces/{namespace}/{plural:pods}",
    "namespaces/{namespace}/{plural:pods}/{name}",
)


def routes(daemon: Daemon) -> list[web.RouteDef]:

    async def metrics(request: web.Request) -> web.StreamResponse:
        if request.query.get("watch", "false").lower() not in ("0", "false"):
            return _failure(405, f"{GROUP} has no watch")
        try:
            query = _query(request)
        except ValueError as error:
            return _failure(400, str(error))
        reports = daemon.fleet.reports()
        answering = {name: report for name, report in reports.items() if can_answer(report, query.plural)}
        found = batches(list(answering.values()), query, daemon.settings)
        response = await _one(query, found) if query.name else web.StreamResponse()
        if missing := [name for name in reports if name not in answering]:
            _warn(
                response, f"the {query.plural} of these clusters are missing: {some_of(missing, _MOST_NAMED)}"
            )
        if in_part := [name for name, report in answering.items() if not covers(report, query.namespace)]:
            _warn(
                response, f"only some namespaces of these clusters are read: {some_of(in_part, _MOST_NAMED)}"
            )
        if daemon.discovery_problems:
            _warn(response, "kubecap's discovery is not complete, so clusters may be missing")
        if not query.name:
            with contextlib.suppress(ConnectionError):  # the client has left
                await _send_list(request, response, KINDS[query.plural], found)
        return response

    return [
        *(web.get(f"/apis/{GROUP_VERSION}/{path}", metrics, allow_head=False) for path in _PATHS),
        web.route("*", "/apis{rest:(/.*)?}", _all_else),
    ]


async def _all_else(request: web.Request) -> web.Response:
    if request.method != "GET":
        return _failure(405, f"{GROUP} can only be read")
    if document := DISCOVERY.get(request.path.removesuffix("/")):
        return _json(document)
    return _failure(404, f"kubecap serves only the nodes and pods of {GROUP_VERSION}")


def _query(request: web.Request) -> Query:
    """Raises ValueError."""
    labels, fields = (_selector(request, kind) for kind in ("labelSelector", "fieldSelector"))
    if not all(term.key in _FIELDS and term.operator in ("In", "NotIn") for term in fields):
        raise ValueError(f"a field selector can only compare {' and '.join(_FIELDS)}")
    path = request.match_info
    return Query(path["plural"], path.get("namespace", ""), path.get("name", ""), labels, fields)


def _selector(request: web.Request, kind: str) -> Selector:
    selector = parse_selector(request.query.get(kind, ""))
    if len(selector) > MOST_SELECTOR_TERMS:
        raise ValueError(f"{kind} has more than the limit of {MOST_SELECTOR_TERMS} terms")
    return selector


async def _one(query: Query, batches: AsyncIterator[list[Sampled]]) -> web.Response:
    found = [each async for batch in batches for each in batch]
    subject = f'{query.plural}.{GROUP} "{query.name}"'
    if not found:
        return _failure(404, f"{subject} not found")
    if len(found) > 1:
        return _failure(
            409, f"{subject} is in several clusters: {some_of([each.cluster for each in found], _MOST_NAMED)}"
        )
    return _json(documents.typed(KINDS[query.plural], documents.item(found[0])))


async def _send_list(
    request: web.Request, response: web.StreamResponse, kind: str, batches: AsyncIterator[list[Sampled]]
) -> None:
    """Written as it is found, so that the whole list is never in memory."""
    empty = msgspec.json.encode(documents.typed(f"{kind}List", {"metadata": {}, "items": []}))
    response.content_type = "application/json"
    await response.prepare(request)
    await response.write(empty.removesuffix(b"]}"))
    separator = b""
    async for batch in batches:
        await response.write(separator + msgspec.json.encode(list(map(documents.item, batch)))[1:-1])
        separator = b","
    await response.write(b"]}")


def _warn(response: web.StreamResponse, text: str) -> None:
    """As kubectl prints it. Only printable ASCII is safe in a header and on a terminal."""
    quoted = text.encode("unicode_escape").decode().replace("\\", "\\\\").replace('"', '\\"')
    response.headers.add("Warning", f'299 - "{quoted}"')


def _failure(code: int, message: str) -> web.Response:
    return _json(documents.failure(code, message), code)


def _json(document: Document, status: int = 200) -> web.Response:
    return web.Response(status=status, body=msgspec.json.encode(document), content_type="application/json")
