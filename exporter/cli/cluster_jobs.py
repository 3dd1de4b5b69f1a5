"""Finds the clusters that a command is for, and starts its work on each."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Sequence
from typing import Any, Generic, TypeVar

from exporter.config.values import matches_any
from exporter.discovery.cluster import Cluster
from exporter.discovery.inventory import Inventory

T = TypeVar("T")


def unmatched(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    return [pattern for pattern in patterns if not any(matches_any(name, [pattern]) for name in names)]


class Jobs(Generic[T]):
    """Work starts on a context at once, and is dropped if that turns out to be Karmada's API server."""

    def __init__(
        self, inventory: Inventory, patterns: Sequence[str], work: Callable[[Cluster], Coroutine[Any, Any, T]]
    ) -> None:
        self._inventory, self._patterns, self._work = inventory, patterns, work
        self._tasks: dict[tuple[str, str], asyncio.Task[T]] = {}

    @property
    def names(self) -> list[str]:
        """Of all clusters, chosen or not."""
        return [cluster.name for cluster in self._inventory.clusters]

    def progress(self) -> str:
        tasks = self._tasks.copy()  # another thread asks
        if waiting := [name for (name, _), task in tasks.items() if not task.done()]:
            return f"Read {len(tasks) - len(waiting)} of {len(tasks)}; waiting for {', '.join(waiting[:5])}"
        return "Finding clusters"

    async def start(
        self, seconds: float | None = None, may_be_karmada: Callable[[T], bool] | None = None
    ) -> list[tuple[Cluster, asyncio.Task[T]]]:
        """Returns once every cluster is known, and closes the inventory.

        `may_be_karmada` judges by the result of the work, which saves most clusters a request.
        """

        async def ask(context: Cluster) -> None:
            task = self._tasks.get((context.name, context.origin))
            if task and may_be_karmada and not sought and not may_be_karmada(await task):
                return
            if await self._inventory.ask_context(context, seconds):
                self._start_chosen()

        await self._inventory.ask_hubs(seconds)
        self._start_chosen()
        # A name that no context has may be a member's. Only then are the other contexts contacted.
        sought = set(unmatched(self.names, self._patterns))
        asks = {
            asyncio.create_task(ask(context)): self._is_chosen(context)
            for context in self._inventory.clusters
            if sought or self._is_chosen(context)
        }
        while sought.difference(self.names) and (pending := [task for task in asks if not task.done()]):
            await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(*(task for task, is_chosen in asks.items() if is_chosen))
        jobs = self._start_chosen()
        await _cancel({*asks, *self._tasks.values()} - {task for _, task in jobs})
        await self._inventory.close()
        return jobs

    def _is_chosen(self, cluster: Cluster) -> bool:
        return not self._patterns or matches_any(cluster.name, self._patterns)

    def _start_chosen(self) -> list[tuple[Cluster, asyncio.Task[T]]]:
        chosen = {
            (each.name, each.origin): each for each in self._inventory.clusters if self._is_chosen(each)
        }
        for key, cluster in chosen.items():
            if key not in self._tasks:
                self._tasks[key] = asyncio.create_task(self._work(cluster), name=cluster.name)
        return [(cluster, self._tasks[key]) for key, cluster in chosen.items()]


async def _cancel(tasks: Iterable[asyncio.Task[Any]]) -> None:
    if running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running)
