"""Puts the web config into effect, and keeps up with its files."""

import asyncio
import logging
import ssl
from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from exporter.config.web import Tls, WebConfig, load
from exporter.errors import InputError
from exporter.tasks import woken
from exporter.web import paths, tls
from exporter.web.passwords import Passwords

log = logging.getLogger(__name__)


class WebAuth:
    """The constructor raises InputError if the file is bad."""

    def __init__(self, file: Path, *, needs_allowed_names: bool = False) -> None:
        self.problem = ""
        """Why the last reload failed, if it did."""
        self._file = file
        self._needs_allowed_names = needs_allowed_names
        self._passwords = Passwords()
        self._reload_asked = asyncio.Event()
        self._config = load(file)
        self.tls = tls.RenewableContext(ssl.PROTOCOL_TLS_SERVER) if self._config.tls != Tls() else None
        self._adopt(self._config)

    @property
    def knows_its_clients(self) -> bool:
        tls = self._config.tls
        is_required = tls.client_auth_type == "RequireAndVerifyClientCert"
        return bool(self._config.users or tls.client_allowed_sans or is_required)

    def protect(self, app: web.Application) -> None:
        app.middlewares.append(self._admit)
        app.on_response_prepare.append(self._add_headers)

    def ask_to_reload(self) -> None:
        self._reload_asked.set()

    async def follow(self, period: float) -> None:
        """Until cancelled. A pipe reads only once, so it is not followed."""
        if not self._file.is_file():
            return
        seen: WebConfig | str = self._config
        while True:
            asked = await woken(self._reload_asked, period)
            try:
                before, seen = seen, await asyncio.to_thread(self._read)
                # A certificate and its key are seldom replaced at the same moment.
                if asked or seen == before:
                    self._reload(seen)
            except Exception:
                if not self.problem:
                    log.exception("keeping the old web config: reloading crashed")
                self.problem = "reloading crashed"

    def _read(self) -> WebConfig | str:
        try:
            return load(self._file)
        except InputError as error:
            return str(error)

    def _reload(self, seen: WebConfig | str) -> None:
        problem = seen if isinstance(seen, str) else ""
        if isinstance(seen, WebConfig) and (seen != self._config or self.problem):
            try:
                self._adopt(seen)
            except InputError as error:
                problem = str(error)
            else:
                log.info("web config reloaded")
        if problem and problem != self.problem:
            log.error("keeping the old web config: %s", problem)
        self.problem = problem

    def _adopt(self, config: WebConfig) -> None:
        if self._needs_allowed_names and not config.tls.client_allowed_sans:
            raise InputError(f"{self._file}: {paths.METRICS_API_NEEDS}")
        if (config.tls != Tls()) != bool(self.tls):
            raise InputError(f"{self._file}: turning TLS on or off needs a restart")
        # A file that was emptied by mistake must not open the server to all.
        if self._config.users and not config.users:
            raise InputError(f"{self._file}: removing the last of basic_auth_users needs a restart")
        if self.tls:
            try:
                self.tls.renew(config.tls)
            except ValueError as error:
                raise InputError(f"{self._file}: tls_server_config: {error}") from None
        self._config = config

    @web.middleware
    async def _admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if self.tls and not self._handshake_is_current(request, self.tls):
            raise web.HTTPMisdirectedRequest
        if request.path not in paths.PROBES:
            await self._authenticate(request)
        return await handler(request)

    @staticmethod
    def _handshake_is_current(request: web.Request, context: tls.RenewableContext) -> bool:
        """Drops a connection from before the client CA changed. Prometheus then makes a new one."""
        connection = request.get_extra_info("ssl_object")
        if connection and context.would_still_admit(connection):
            return True
        if request.transport:
            request.transport.abort()
        return False

    async def _authenticate(self, request: web.Request) -> None:
        users, allowed = self._config.users, self._config.tls.client_allowed_sans
        if allowed:
            certificate = request.get_extra_info("peercert") or {}
            names = tls.alternative_names(certificate)
            # An API server sends no password, and its certificate may have only a common name.
            by_certificate_alone = request.path.startswith(paths.KUBERNETES)
            if by_certificate_alone:
                names |= tls.common_names(certificate)
            if (certificate or by_certificate_alone or not users) and names.isdisjoint(allowed):
                raise web.HTTPForbidden(text="This needs a client certificate with an allowed name.\n")
            if by_certificate_alone:
                return
        if users:
            await self._passwords.require(request, users)

    async def _add_headers(self, _: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(msgspec.to_builtins(self._config.http.headers))
