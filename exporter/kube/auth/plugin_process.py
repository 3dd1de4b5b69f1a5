"""One run of an exec credential plugin."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Callable
from pathlib import Path
from subprocess import DEVNULL, PIPE

import msgspec

from exporter.kube import limits
from exporter.kube.auth.cluster_config import Plugin
from exporter.kube.http.errors import ClusterError

_MOST_STDERR = 4096
_PIPES_DRAIN_SECONDS = 1


def plugin_error(plugin: Plugin, what: str) -> ClusterError:
    return ClusterError("credentials", f"the credential plugin {Path(plugin.command[0]).name!r} {what}")


def not_installed(plugin: Plugin) -> ClusterError:
    return plugin_error(plugin, f"is not installed{f' ({hint})' if (hint := plugin.install_hint) else ''}")


class PluginProcess(asyncio.SubprocessProtocol):
    def __init__(
        self, plugin: Plugin, authority: bytes | None, say: Callable[[str], None], said_before: bytes = b""
    ) -> None:
        """`say` gets stderr as it comes, as a login may print a URL and wait. `said_before` is left out."""
        self.said = b""
        self.timed_out = False
        self._plugin, self._authority = plugin, authority
        self._say, self._said_before = say, said_before
        self._output = b""
        self._over = asyncio.Event()

    async def run(self, seconds: float, *, interactive: bool = False) -> bytes:
        """Its stdout. If `interactive`, it gets our own stdin and stderr. Raises ClusterError."""
        process = await self._start(interactive=interactive)
        try:
            await asyncio.wait_for(self._over.wait(), seconds)
        except TimeoutError:
            self.timed_out = True
            raise plugin_error(self._plugin, f"did not finish in {seconds:g} s") from None
        finally:
            if process.get_returncode() is None and not interactive and hasattr(os, "killpg"):
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.get_pid(), signal.SIGKILL)
            process.close()
        if len(self._output) > limits.PLUGIN_OUTPUT:
            raise plugin_error(self._plugin, f"printed more than {limits.PLUGIN_OUTPUT >> 20} MiB")
        if status := process.get_returncode():
            more = "; its own message is in the log, or on stderr" if self.said else ""
            raise plugin_error(self._plugin, f"exited with status {status}{more}")
        return self._output

    async def _start(self, *, interactive: bool) -> asyncio.SubprocessTransport:
        plugin = self._plugin
        spec: dict[str, object] = {"interactive": interactive}
        if plugin.cluster_info is not None:
            # msgspec writes bytes as base64.
            inline = {"certificate-authority-data": self._authority} if self._authority else {}
            spec["cluster"] = plugin.cluster_info | inline
        info = msgspec.json.encode({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec})
        try:
            process, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: self,
                *plugin.command,
                env={**os.environ, **plugin.env, "KUBERNETES_EXEC_INFO": info.decode()},
                stdin=None if interactive else DEVNULL,
                stderr=None if interactive else PIPE,
                # In a session of its own, its children can be ended with it, but it has no terminal.
                start_new_session=not interactive,
            )
        except FileNotFoundError:
            raise not_installed(plugin) from None
        except (OSError, ValueError):
            raise plugin_error(plugin, "cannot be run: check that it is executable") from None
        return process

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1:
            self._output += data
            if len(self._output) > limits.PLUGIN_OUTPUT:
                self._over.set()
            return
        data = data[: _MOST_STDERR - len(self.said)]
        self.said += data
        if not self._said_before.startswith(self.said):
            for line in filter(str.strip, data.decode(errors="replace").splitlines()):
                self._say(line)

    def process_exited(self) -> None:
        # A child that it left, such as a browser, may keep the pipes open for good.
        asyncio.get_running_loop().call_later(_PIPES_DRAIN_SECONDS, self._over.set)

    def connection_lost(self, _: Exception | None) -> None:
        self._over.set()
