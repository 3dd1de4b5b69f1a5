"""Listens until it is told to stop."""

import asyncio
import contextlib
import ctypes
import gc
import logging
import re
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from exporter.errors import InputError
from exporter.fleet.daemon import Daemon
from exporter.kube.http.proxy import is_loopback
from exporter.open_files import raise_open_file_limit
from exporter.tasks import spawn
from exporter.web import paths
from exporter.web.app import application
from exporter.web.listener import listening

if TYPE_CHECKING:
    from exporter.web.auth import WebAuth

log = logging.getLogger(__name__)

_MALLOC_OPTIONS = {
    -8: 1,  # M_ARENA_MAX: with a heap for each thread, what one has freed is of no use to the others
    -3: 2**20,  # M_MMAP_THRESHOLD: a large cluster's columns go back to the system when they are freed
    -1: 2**22,  # M_TRIM_THRESHOLD: smaller blocks are kept for the next refresh
}
_THREAD_SWITCH_SECONDS = 0.001
_OBJECTS_BETWEEN_COLLECTIONS = 30_000
_SECONDS_BETWEEN_FULL_COLLECTIONS = 120


def parse_address(text: str) -> tuple[str, int]:
    """An empty host is every interface."""
    match = re.fullmatch(r"(?:\[(.+)]|([^:]*)):([0-9]{1,5})", text)
    if not match or int(match[3]) > 65535:
        raise InputError(f"--web.listen-address {text!r} is not like 127.0.0.1:19817, [::1]:19817 or :19817")
    return match[1] or match[2], int(match[3])


def make_auth(file: Path | None, host: str, *, metrics_api: bool) -> "WebAuth | None":
    needs_allowed_names = metrics_api and not is_loopback(host)
    if file:
        from exporter.web.auth import WebAuth  # noqa: PLC0415 - bcrypt is loaded only if it may be needed

        return WebAuth(file, needs_allowed_names=needs_allowed_names)
    if needs_allowed_names:
        raise InputError(paths.METRICS_API_NEEDS)
    return None


async def serve(
    daemon: Daemon, address: tuple[str, int], auth: "WebAuth | None", *, metrics_api: bool, all_queries: bool
) -> None:
    def reload() -> None:
        daemon.ask_to_reload()
        if auth:
            auth.ask_to_reload()

    host, port = address
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    with contextlib.suppress(NotImplementedError):  # Windows has no signals to handle
        loop.add_signal_handler(signal.SIGTERM, stop.set)
        loop.add_signal_handler(signal.SIGINT, stop.set)
        loop.add_signal_handler(signal.SIGHUP, reload)
    # During a refresh, the web server waits this long for the GIL after each system call.
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    gc.freeze()
    _keep_the_heap_small()
    open_files = raise_open_file_limit()
    async with daemon, contextlib.AsyncExitStack() as running:
        if auth:
            running.callback(spawn(auth.follow(daemon.timing.file_poll), "web config").cancel)
        running.callback(spawn(_collect_cycles(), "cycles").cancel)
        app = application(daemon, auth, metrics_api=metrics_api, trusts_all=all_queries or is_loopback(host))
        await running.enter_async_context(listening(app, host, port, auth.tls if auth else None, open_files))
        await stop.wait()
        log.info("stopping")


def _keep_the_heap_small() -> None:
    if sys.platform == "linux":
        with contextlib.suppress(AttributeError):  # musl has neither the function nor the need
            for option, value in _MALLOC_OPTIONS.items():
                ctypes.CDLL(None).mallopt(option, value)


async def _collect_cycles() -> None:
    """Collects garbage on a timer: refreshes make many objects, but only a removed cluster leaves cycles."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    while True:
        await asyncio.sleep(_SECONDS_BETWEEN_FULL_COLLECTIONS)
        gc.collect()
