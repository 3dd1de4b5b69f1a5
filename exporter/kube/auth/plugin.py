"""Exec credential plugins, such as those of EKS, GKE, AKS and OIDC logins."""

import asyncio
import contextlib
import logging
import os
import signal
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import msgspec

from exporter.kube import limits
from exporter.kube.auth.cluster_config import Plugin, Private
from exporter.kube.http.errors import ClusterError
from exporter.timing import Timing

log = logging.getLogger(__name__)

_MOST_STDERR = 4096
_PIPES_DRAIN_SECONDS = 1
_RENEWAL_SECONDS = 30


class Issued(Private, frozen=True, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None


class _ExecCredential(msgspec.Struct):
    status: Issued


class _Run(asyncio.SubprocessProtocol):
    """Passes stderr on as it comes, since a login may print a URL and wait; but not what was said before."""

    def __init__(self, said_before: bytes, say: Callable[[str], None]) -> None:
        self.output = self.said = b""
        self.over = asyncio.Event()
        self._said_before, self._say = said_before, say

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1:
            self.output += data
            if len(self.output) > limits.PLUGIN_OUTPUT:
                self.over.set()
            return
        data = data[: _MOST_STDERR - len(self.said)]
        self.said += data
        if not self._said_before.startswith(self.said):
            for line in filter(str.strip, data.decode(errors="replace").splitlines()):
                self._say(line)

    def process_exited(self) -> None:
        # A child that it left, such as a browser, may keep the pipes open for good.
        asyncio.get_running_loop().call_later(_PIPES_DRAIN_SECONDS, self.over.set)

    def connection_lost(self, _: Exception | None) -> None:
        self.over.set()


class PluginRunner:
    """Runs the plugin when nothing that it issued is still good, once for all who wait."""

    def __init__(self, plugin: Plugin, cluster: str, timing: Timing) -> None:
        self._timing = timing
        self._plugin = plugin
        self._cluster = cluster
        self._name = Path(plugin.command[0]).name
        self._lock = asyncio.Lock()
        self._outcome: Issued | str = ""
        self._good_until = 0.0
        self._last_said = b""

    async def issued(self, authority: bytes | None) -> Issued:
        async with self._lock:
            if time.time() >= self._good_until:
                try:
                    self._outcome = issued = self._parse(await self._run(authority))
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

    def _error(self, what: str) -> ClusterError:
        return ClusterError("credentials", f"the credential plugin {self._name!r} {what}")

    async def _run(self, authority: bytes | None) -> bytes:
        process, run = await self._start(authority)
        try:
            await asyncio.wait_for(run.over.wait(), self._timing.plugin)
        except TimeoutError:
            raise self._error(f"did not finish in {self._timing.plugin:g} s") from None
        finally:
            self._last_said = run.said
            if process.get_returncode() is None and hasattr(os, "killpg"):
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.get_pid(), signal.SIGKILL)
            process.close()
        if len(run.output) > limits.PLUGIN_OUTPUT:
            raise self._error("printed more than 1 MiB")
        if status := process.get_returncode():
            raise self._error(f"exited with status {status}; what it said is in the log")
        return run.output

    async def _start(self, authority: bytes | None) -> tuple[asyncio.SubprocessTransport, _Run]:
        spec: dict[str, object] = {"interactive": False}
        if (cluster := self._plugin.cluster_info) is not None:
            inline = {"certificate-authority-data": authority} if authority else {}  # msgspec writes base64
            spec["cluster"] = cluster | inline
        info = msgspec.json.encode(
            {"apiVersion": self._plugin.api_version, "kind": "ExecCredential", "spec": spec}
        )
        try:
            return await asyncio.get_running_loop().subprocess_exec(
                lambda: _Run(self._last_said, self._log),
                *self._plugin.command,
                env={**os.environ, **self._plugin.env, "KUBERNETES_EXEC_INFO": info.decode()},
                stdin=asyncio.subprocess.DEVNULL,
                start_new_session=True,  # so that its children can be ended with it
            )
        except FileNotFoundError:
            hint = self._plugin.install_hint
            raise self._error(f"is not installed{f' ({hint})' if hint else ''}") from None
        except (OSError, ValueError):
            raise self._error("cannot be run: check that it is executable") from None

    def _log(self, line: str) -> None:
        log.warning("%s says: %s", self._name, line, extra={"cluster": self._cluster})

    def _parse(self, output: bytes) -> Issued:
        try:
            issued = msgspec.json.decode(output, type=_ExecCredential).status
        except (ValueError, msgspec.DecodeError, RecursionError):
            raise self._error("did not print an ExecCredential") from None
        if not (issued.token or (issued.client_certificate_data and issued.client_key_data)):
            raise self._error("gave neither a token nor a certificate with its key")
        return issued


def _renewal_time(issued: Issued) -> float:
    if issued.expiration_timestamp is None:
        return float("inf")
    expiry = issued.expiration_timestamp.timestamp()
    return expiry - min(_RENEWAL_SECONDS, (expiry - time.time()) / 4)
