"""Reads history for a command, from the servers that the flags and the config name."""

import contextlib
import time
from collections.abc import AsyncIterator, Mapping, Sequence

from msgspec import structs

from exporter.cli.options import Target
from exporter.cli.recommend_options import HistoryFlags
from exporter.cli.selection import run
from exporter.cli.terminal import progress
from exporter.config.prometheus import Prometheus
from exporter.config.settings import Settings
from exporter.errors import InputError
from exporter.history.prometheus import Client
from exporter.history.promql import NO_SERVER, Server
from exporter.history.recommend import ContainerKey, Recommendations, Sizing
from exporter.history.splitting import Progress
from exporter.kube.kinds.scope import Requests, Scope
from exporter.kube.kinds.table import POD_USAGE
from exporter.model.quantity import Amounts
from exporter.queries.reading import Read


def configured(settings: Settings) -> list[Prometheus]:
    """The entries' own first."""
    return [each.prometheus for each in (*settings.clusters, settings) if each.prometheus]


def at_url(config: Prometheus | None, url: str) -> Prometheus:
    """Credentials go only to the URL that they were written for."""
    if config is None:
        return Prometheus(url)
    if config.url.rstrip("/") == url.rstrip("/"):
        return config
    return Prometheus(url, timeout=config.timeout, cluster_label=config.cluster_label, cluster=config.cluster)


@contextlib.asynccontextmanager
async def connected(configs: Sequence[Prometheus], target: Target) -> AsyncIterator[list[Server]]:
    """One for each config. Those of the same server and tenant are one, and take turns."""
    async with contextlib.AsyncExitStack() as stack:
        clients: dict[object, Server] = {}
        keys = [
            (each.url.rstrip("/"), *each.headers.items(), each.basic_auth, each.authorization)
            for each in configs
        ]
        for key, config in zip(keys, configs, strict=True):
            if key not in clients:
                clients[key] = await stack.enter_async_context(Client(config, target.selection.timing))
        yield [clients[key] for key in keys]


class Recommender:
    """Read the clusters with `reads`, then ask for `answer` or `requests`."""

    def __init__(self, target: Target, flags: HistoryFlags, sizing: Sizing = Sizing()) -> None:  # noqa: B008 - it is frozen
        self._target, self._flags = target, flags
        self._sizing = structs.replace(
            sizing, history=flags.seconds, source=flags.source, among_others=bool(target.only)
        )
        self._is_simulated = target.selection.demo and flags.url is None

    def reads(self, scope: Scope) -> Requests:
        """Raises InputError, before anything is read, if no cluster has a Prometheus."""
        if self._is_simulated:
            return [*self._sizing.reads(scope), *scope.requests([POD_USAGE])]
        if self._flags.url is None and not configured(scope.settings):
            raise InputError(NO_SERVER)
        return self._sizing.reads(scope)

    def answer(self, read: Read) -> Recommendations:
        state = Progress()
        with progress(state.__str__):
            return run(self._answer(read, state))

    def requests(self, read: Read) -> Mapping[ContainerKey, Amounts]:
        """New requests, less what is withheld. What must be said of them is added to `read`."""
        found = self.answer(read)
        found.note_withheld()
        read.notes += found.notes
        read.errors += found.errors
        return found.requests()

    async def _answer(self, read: Read, state: Progress) -> Recommendations:
        now = int(time.time())
        if self._is_simulated:
            from exporter.demo.history import SimulatedHistory

            simulated = SimulatedHistory(read.clusters, now)
            servers: dict[str, Server] = {scope.cluster: simulated for scope, _ in read.clusters}
            return await self._sizing.answer(read.clusters, servers, now, state)
        clusters = [(self._with_flags(scope), assessment) for scope, assessment in read.clusters]
        configs = {
            scope.cluster: scope.settings.prometheus for scope, _ in clusters if scope.settings.prometheus
        }
        async with connected(list(configs.values()), self._target) as clients:
            return await self._sizing.answer(clusters, dict(zip(configs, clients, strict=True)), now, state)

    def _with_flags(self, scope: Scope) -> Scope:
        config = scope.settings.prometheus
        if self._flags.url:
            config = at_url(config, self._flags.url)
        if config and self._flags.cluster is not None:
            config = structs.replace(config, cluster=self._flags.cluster)
        return structs.replace(scope, settings=structs.replace(scope.settings, prometheus=config))
