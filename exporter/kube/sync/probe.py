"""Tries each right that reading a cluster needs, at the least cost to it."""

from typing import Any

from exporter.kube import timing
from exporter.kube.http.client import Client
from exporter.kube.http.errors import ClusterError
from exporter.kube.kinds import wire
from exporter.kube.kinds.kind import Listable
from exporter.kube.kinds.usage import Samples, fetch_samples
from exporter.model.health import Problem


async def probe(client: Client, listable: Listable[Any]) -> dict[str, Problem | None]:
    """For each action, such as `watch pods`, what stands in its way."""
    outcomes: dict[str, Problem | None] = {}
    for verb in ("list",) if isinstance(listable, Samples) else ("list", "watch"):
        action = listable.action(verb)
        outcomes[action] = None
        try:
            if isinstance(listable, Samples):
                await fetch_samples(client, listable)
            elif verb == "list":
                wire.decode_reply(await client.get(listable.path, action, {"limit": 1}), wire.Page, action)
            else:
                query = {
                    "watch": "true",
                    "timeoutSeconds": "1",
                    "fieldSelector": "metadata.name=kubecap-check",
                }
                async with client.open(listable.path, action, query, timing.RESPONSE):
                    pass
        except ClusterError as error:
            outcomes[action] = error.problem
            if error.reason != "forbidden":
                break
    return outcomes
