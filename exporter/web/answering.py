"""What the pages and the API have in common: who may ask what, and one thread to answer on."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, get_args

from msgspec import Struct

from exporter.config.settings import Detail, Settings
from exporter.queries.query import Query

T = TypeVar("T")

_OPEN = "this kubecap is open to the network"
_REMEDY = "give it authentication with --web.config.file, or start it with --web.allow-all-queries"
_IN_NODE_INFO = ("topology.kubernetes.io/zone", "node.kubernetes.io/instance-type", "kubernetes.io/hostname")


class Exposure(Struct, frozen=True):
    settings: Settings
    is_trusting: bool
    """The server listens on loopback only, authenticates its clients, or was told to answer everyone."""

    def refusal(self, query: Query[Any, Any]) -> str:
        """Empty if the question may be asked."""
        if hidden := sorted(self._unexported(query.label_keys)):
            return f"this kubecap does not export the label {hidden[0]!r}; add it to export_labels"
        if query.simulates and not self.is_trusting:
            return f"{_OPEN}, so it simulates nothing on request; {_REMEDY}"
        if not self.shows(query.detail):
            return f"{_OPEN}, so it shows nothing finer than its detail, {self.settings.detail}; {_REMEDY}"
        return ""

    def shows(self, detail: Detail) -> bool:
        levels = get_args(Detail)
        return self.is_trusting or levels.index(detail) <= levels.index(self.settings.detail)

    def _unexported(self, keys: Mapping[str, Iterable[str]]) -> set[str]:
        exports = self.settings.export_labels
        of_nodes = {*exports.nodes, *self.settings.pool_labels, *_IN_NODE_INFO}
        allowed = {
            "nodes": of_nodes,
            "pods": {*exports.pods},
            "any": {*of_nodes, *exports.namespaces, *exports.pods},
        }
        return {key for kind, used in keys.items() for key in used if key not in allowed[kind]}


class Answerer:
    """One thread, so that however many people ask, refreshes and scrapes keep their share."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="answers")

    async def run(self, work: Callable[[], T]) -> T:
        """The queue is short, as each route answers only a few requests at once."""
        return await asyncio.get_running_loop().run_in_executor(self._worker, work)
