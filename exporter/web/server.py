"""Listens until it is told to stop."""

import asyncio
import contextlib
import gc
import logging
import os
import re
import signal
import ssl
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import web

from exporter.errors import InputError
from exporter.fleet.daemon import Daemon
from exporter.kube.http.proxy import is_loopback
from exporter.tasks import spawn
from exporter.web import paths
from exporter.web.app import application

if TYPE_CHECKING:
    from exporter.web.auth import WebAuth

log = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 1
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
    daemon: Daemon, host: str, port: int, auth: "WebAuth | None" = None, *, metrics_api: bool = False
) -> None:
    def reload() -> None:
        daemon.ask_to_reload()
        if auth:
            auth.ask_to_reload()

    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    with contextlib.suppress(NotImplementedError):  # Windows has no signals to handle
        loop.add_signal_handler(signal.SIGTERM, stop.set)
        loop.add_signal_handler(signal.SIGINT, stop.set)
        loop.add_signal_handler(signal.SIGHUP, reload)
    # While a worker rolls up, each system call of the web server waits this long to get the interpreter back.
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    gc.freeze()
    async with daemon, contextlib.AsyncExitStack() as running:
        app = application(daemon, auth, metrics_api=metrics_api)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=_SHUTDOWN_SECONDS)
        await runner.setup()
        running.push_async_callback(runner.cleanup)
        if auth:
            running.callback(spawn(auth.follow(daemon.timing.file_poll), "web config").cancel)
        running.callback(spawn(_collect_cycles(), "cycles").cancel)
        await _listen(runner, host, port, auth.tls if auth else None)
        await stop.wait()
        log.info("stopping")


async def _collect_cycles() -> None:
    """By the clock: a refresh makes many objects and no cycles, while a cluster that leaves makes some."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    while True:
        await asyncio.sleep(_SECONDS_BETWEEN_FULL_COLLECTIONS)
        gc.collect()


async def _listen(runner: web.AppRunner, host: str, port: int, tls: ssl.SSLContext | None) -> None:
    try:
        await web.TCPSite(runner, host or None, port, ssl_context=tls).start()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise InputError(f"cannot listen on {host}:{port}: {cause}; change --web.listen-address") from None
    for bound_host, bound_port, *_ in runner.addresses:
        shown = f"[{bound_host}]" if ":" in bound_host else bound_host
        log.info("listening on %s://%s:%d", "https" if tls else "http", shown, bound_port)
