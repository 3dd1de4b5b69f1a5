"""Objects in, a query's result out. Question and parts go through JSON, as they would to a server."""

import json
from typing import get_args, get_origin

import msgspec
from msgspec import structs

from exporter.capacity.assessment import assess
from exporter.config.documents import convert
from exporter.config.settings import Settings
from exporter.files.manifests import read_manifest
from exporter.files.saved import read_saved
from exporter.kube.kinds.scope import Scope
from exporter.model.health import Problem
from exporter.placement.launch import Wishes
from exporter.queries.consolidation import SimulateConsolidation
from exporter.queries.fit import Fit
from exporter.queries.outage import SimulateOutage
from exporter.queries.query import Query
from tests.support.manifests import pod


def flat(items):
    return [each for item in items for each in (flat(item) if isinstance(item, list | tuple) else [item])]


def through_json(value, schema=None):
    return msgspec.json.decode(msgspec.json.encode(value), type=schema or type(value))


def ask(query, *objects, saved=False, forbidden=(), config=None):
    """Of a live cluster that has only these objects, or of a `saved` file. `forbidden` names sources."""
    query, settings = through_json(query), convert(config or {}, Settings, "test")
    scope = Scope("c", settings, default_namespace="" if saved else "default")
    finished = pod("finished") | {"status": {"phase": "Succeeded"}}
    content = json.dumps({"kind": "List", "items": [*flat(objects), finished]}).encode()
    snapshot = read_saved(content, "test").snapshot(
        [r for r in query.reads(scope) if r.kind.source not in forbidden]
    )
    problems = {source: Problem("forbidden", f"no permission to list {source}") for source in forbidden}
    snapshot = structs.replace(
        snapshot, problems=problems, assumed=snapshot.assumed if saved else frozenset()
    )
    [(part, _)] = [get_args(base) for base in type(query).__orig_bases__ if get_origin(base) is Query]
    return through_json(
        query.combine({"c": through_json(query.ask(scope, assess(snapshot, settings)), part)})
    )


def manifest_of(*objects):
    return read_manifest(json.dumps({"kind": "List", "items": flat(objects)}).encode(), "m.json")


def fit(manifest, *objects, more=None, allow_growth=False, **options):
    wishes = Wishes(more=more, allow_growth=allow_growth, by_node=True)
    return ask(Fit(manifest=manifest_of(manifest), wishes=wishes), *objects, **options).clusters["c"]


def outage(question, *objects, **options):
    return ask(SimulateOutage(**question), *objects, **options).clusters["c"]


def consolidation(*objects, new_requests=(), **options):
    query = SimulateConsolidation(new_requests=new_requests)
    return ask(query, *objects, **options).clusters["c"].consolidation
