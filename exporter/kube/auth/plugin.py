"""When exec credential plugins run, such as those of EKS, GKE, AKS and OIDC logins."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import datetime
from pathlib import Path
from weakref import WeakKeyDictionary

import msgspec

from exporter.config import documents
from exporter.errors import FileError
from exporter.kube.auth.cluster_config import Material, Plugin, Private
from exporter.kube.auth.plugin_process import PluginProcess, plugin_error
from exporter.kube.http.errors import ClusterError
from exporter.timing import Timing

log = logging.getLogger(__name__)

MOST_AT_ONCE = 4
"""A cloud's command can take 100 MiB."""

_RENEWAL_SECONDS = 30
_PROMPT_SECONDS = 300


class Issued(Private, frozen=True, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None


class _ExecCredential(msgspec.Struct):
    status: Issued


class Plugins:
    """What all the plugins of a process share."""

    def __init__(self) -> None:
        self.terminal: Callable[[], AbstractContextManager[None]] | None = None
        """A command sets this to let plugins prompt. It is entered for as long as one has the terminal."""
        self.terminal_turn = asyncio.Lock()
        self.slots = asyncio.Semaphore(MOST_AT_ONCE)
        self.turn_after_timeout = asyncio.Lock()
        """Plugins that hung last time run one by one, which leaves the other slots to those that work."""
        self._runners: dict[object, PluginRunner] = {}

    def runner(self, plugin: Plugin, authority: Material, timing: Timing) -> "PluginRunner":
        """As in client-go, clusters share a credential if the plugin would be given the same input."""
        key = (msgspec.json.encode(plugin), None if plugin.cluster_info is None else authority, timing)
        return self._runners.setdefault(key, PluginRunner(plugin, self, timing))


_of_loop: WeakKeyDictionary[asyncio.AbstractEventLoop, Plugins] = WeakKeyDictionary()


def plugins() -> Plugins:
    return _of_loop.setdefault(asyncio.get_running_loop(), Plugins())


class PluginRunner:
    """Runs the plugin when its last credential is no longer good, once for all who wait."""

    def __init__(self, plugin: Plugin, shared: Plugins, timing: Timing) -> None:
        self._plugin, self._shared, self._timing = plugin, shared, timing
        self._lock = asyncio.Lock()
        self._outcome: Issued | str = ""
        self._good_until = 0.0
        self._last_said = b""
        self._timed_out = False

    async def issued(self, cluster: str, authority: bytes | None) -> Issued:
        async with self._lock:
            if time.time() >= self._good_until:
                try:
                    self._outcome = issued = await self._obtain(cluster, authority)
                    self._good_until = _renewal_time(issued)
                except ClusterError as error:
                    self._outcome = error.problem.cause
                    self._good_until = time.time() + self._timing.plugin_failure_kept
            if isinstance(self._outcome, str):
                raise ClusterError("credentials", self._outcome)
            return self._outcome

    def discard(self, rejected: Issued) -> None:
        if self._outcome is rejected:
            self._good_until = 0

    async def _obtain(self, cluster: str, authority: bytes | None) -> Issued:
        shared, mode = self._shared, self._plugin.interactive_mode
        if shared.terminal is None or mode == "Never":
            return self._parse(await self._run_unattended(cluster, authority))
        # Only one can prompt at a time. Most never do, so try without the terminal before queueing for it.
        if shared.terminal_turn.locked() and mode != "Always":
            with suppress(ClusterError):
                async with shared.slots:
                    unheard = PluginProcess(self._plugin, authority, say=lambda _: None)
                    return self._parse(await unheard.run(self._timing.connect))
        async with shared.terminal_turn, shared.slots:
            with shared.terminal():
                process = PluginProcess(self._plugin, authority, say=lambda _: None)
                return self._parse(await process.run(_PROMPT_SECONDS, interactive=True))

    async def _run_unattended(self, cluster: str, authority: bytes | None) -> bytes:
        plugin = self._plugin
        refuse_if_interactive(plugin)

        def say(line: str) -> None:
            log.warning("%s says: %s", Path(plugin.command[0]).name, line, extra={"cluster": cluster})

        process = PluginProcess(plugin, authority, say, self._last_said)
        async with self._shared.turn_after_timeout if self._timed_out else nullcontext(), self._shared.slots:
            try:
                return await process.run(self._timing.plugin)
            finally:
                self._last_said, self._timed_out = process.said, process.timed_out

    def _parse(self, output: bytes) -> Issued:
        try:
            issued = documents.parse_as_kubectl(output, _ExecCredential, "").status
        except FileError:
            raise plugin_error(self._plugin, "did not print an ExecCredential") from None
        if not (issued.token or (issued.client_certificate_data and issued.client_key_data)):
            raise plugin_error(self._plugin, "gave neither a token nor a certificate with its key")
        return issued


def refuse_if_interactive(plugin: Plugin) -> None:
    if plugin.interactive_mode == "Always":
        raise plugin_error(plugin, "has interactiveMode Always, so only a command in a terminal can run it")


def _renewal_time(issued: Issued) -> float:
    if issued.expiration_timestamp is None:
        return float("inf")
    expiry = issued.expiration_timestamp.timestamp()
    return expiry - min(_RENEWAL_SECONDS, (expiry - time.time()) / 4)
