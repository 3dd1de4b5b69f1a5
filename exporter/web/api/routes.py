"""Requests and answers."""

from collections.abc import Callable
from functools import partial

import msgspec
from aiohttp import web

from exporter.config.values import matches_any
from exporter.fleet.daemon import Daemon
from exporter.kube.kinds.wire import MALFORMED
from exporter.queries.remote import Refusal
from exporter.web.answering import Answerer, Exposure
from exporter.web.scrape import accepts_gzip

MOST_BYTES = 256 * 1024

_HEADERS = {"Cache-Control": "no-store", "Vary": "Accept-Encoding", "X-Content-Type-Options": "nosniff"}


def routes(daemon: Daemon, answerer: Answerer, exposure: Callable[[], Exposure]) -> list[web.RouteDef]:
    async def respond(request: web.Request) -> web.StreamResponse:
        from exporter.web.api import answers  # noqa: PLC0415 - loaded on the first question, to save memory

        query_type = answers.QUERIES.get(request.match_info.get("name", ""))
        if query_type is None:
            return _refusal(404, f"expected /api/v1/ and one of {', '.join(answers.QUERIES)}")
        try:
            body = await request.clone(client_max_size=MOST_BYTES).read()
        except web.HTTPRequestEntityTooLarge:
            return _refusal(413, f"the question is over the limit of {MOST_BYTES // 1024} KiB")
        parameters = {key: request.query.getall(key) for key in request.query}
        chosen = [glob for text in parameters.pop("clusters", ()) for glob in text.split(",") if glob]
        in_parts = parameters.pop("parts", None) is not None
        try:
            query = answers.parse(query_type, body, parameters)
        except MALFORMED as error:
            return _refusal(400, str(error)[:400])
        if refusal := exposure().refusal(query):
            return _refusal(403, refusal)
        reports, shard = daemon.fleet.reports(), daemon.shard
        if not in_parts and (
            unknown := [g for g in chosen if not any(matches_any(name, [g]) for name in reports)]
        ):
            return _refusal(404, f"no cluster here matches {unknown[0]!r}")
        fleet = answers.Fleet(reports, daemon.discovery_problems, shard.number, shard.total)
        gzip = accepts_gzip(request)
        pieces = await answerer.run(
            partial(answers.answer, query, fleet, chosen, in_parts=in_parts, gzip=gzip)
        )
        response = web.Response(body=b"".join(pieces), content_type="application/json", headers=_HEADERS)
        response.headers.update({"Content-Encoding": "gzip"} if gzip else {})
        return response

    return [
        web.route(method, path, respond)
        for path in ("/api/v1", "/api/v1/{name:.*}")
        for method in ("GET", "POST")
    ]


def _refusal(status: int, error: str) -> web.Response:
    return web.Response(
        status=status, body=msgspec.json.encode(Refusal(error)), content_type="application/json"
    )
