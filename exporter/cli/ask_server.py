"""Puts a question to running kubecaps, in place of the clusters."""

import base64
import gc
import gzip
import http.client
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, cast, get_type_hints
from urllib.parse import SplitResult, unquote, urlencode, urlsplit

import msgspec

from exporter.cli.options import Servers, Target
from exporter.config.values import matches_any
from exporter.errors import InputError
from exporter.queries.query import Answer, Query
from exporter.queries.remote import Parts, Refusal

_DEFAULT_SECONDS = 60


def ask_servers(target: Target, query: Query[Any, Answer]) -> Answer:
    """A cluster that several servers have is taken from the first that has no error for it."""
    gc.disable()  # the process is short-lived, and a large answer has no cycles
    servers, tls = target.servers, _tls_context(target.servers)

    def ask(url: str) -> Parts[Any] | InputError:
        try:
            return _ask(urlsplit(url), tls, target, query)
        except InputError as error:
            return error

    with ThreadPoolExecutor(len(servers.urls)) as askers:
        outcomes = list(askers.map(ask, servers.urls))
    replies = [each for each in outcomes if isinstance(each, Parts)]
    failures = [str(each) for each in outcomes if isinstance(each, InputError)]
    if not replies:
        raise InputError("; ".join(dict.fromkeys(failures)))
    gaps = failures or _missing_shards(replies)
    known = [name for reply in replies for name in reply.clusters]
    for pattern in () if gaps else target.only:
        if not any(matches_any(name, [pattern]) for name in known):
            raise InputError(
                f"--clusters: {pattern!r} is not among the server's ({', '.join(sorted(known)) or 'none'})"
            )
    parts: dict[str, Any] = {}
    notes: list[str] = []
    errors: list[str] = []
    for reply in sorted(replies, key=lambda each: len(each.errors)):
        if not reply.parts or reply.parts.keys() - parts.keys():
            parts, notes, errors = reply.parts | parts, notes + reply.notes, errors + reply.errors
    answer = query.combine(dict(sorted(parts.items())))
    answer.notes[:0], answer.errors[:0] = dict.fromkeys(notes), dict.fromkeys([*gaps, *errors])
    if not (known or answer.errors):
        answer.errors.append("the server has no clusters")
    return answer


def _missing_shards(replies: list[Parts[Any]]) -> list[str]:
    total = max(each.total_shards for each in replies)
    missing = sorted(set(range(total)) - {each.shard for each in replies})
    return [f"shard {number} of {total} was not asked; give --server once for each" for number in missing]


def _ask(url: SplitResult, tls: ssl.SSLContext | None, target: Target, query: Query[Any, Any]) -> Parts[Any]:
    address = url.netloc.rpartition("@")[2]  # all of the URL that is safe to show
    parameters = urlencode([("parts", ""), *(("clusters", each) for each in target.only)])
    headers = {"Content-Type": "application/json", "Accept-Encoding": "gzip"}
    if url.username is not None:
        login = f"{unquote(url.username)}:{unquote(url.password or '')}"
        headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    seconds = target.timeout or _DEFAULT_SECONDS
    try:
        if url.scheme == "https":
            connection: http.client.HTTPConnection = http.client.HTTPSConnection(
                address, timeout=seconds, context=tls
            )
        else:
            connection = http.client.HTTPConnection(address, timeout=seconds)
        with closing(connection):
            path = f"{url.path.rstrip('/')}/api/v1/{query.path()}?{parameters}"
            connection.request("POST", path, msgspec.json.encode(query), headers)
            response = connection.getresponse()
            body = response.read()
        body = gzip.decompress(body) if response.getheader("Content-Encoding") == "gzip" else body
        if response.status == 200:
            schema = Parts[get_type_hints(query.ask)["return"]]  # type: ignore[misc, valid-type]
            return cast("Parts[Any]", msgspec.json.decode(body, type=schema))
        if response.status in _ADVICE:
            raise InputError(f"{address}: {_ADVICE[response.status]}")
        raise InputError(f"{address}: {msgspec.json.decode(body, type=Refusal).error}")
    except ssl.SSLCertVerificationError as error:
        raise InputError(
            f"{address}: its certificate is not trusted ({error.verify_message}); give --server.ca-file"
        ) from None
    except ssl.SSLError as error:
        raise InputError(
            f"{address}: TLS failed ({error.reason}); check that it serves https, and any --server.cert-file"
        ) from None
    except OSError as error:
        raise InputError(f"cannot ask {address}: {error.strerror or 'it did not answer in time'}") from None
    except (msgspec.DecodeError, http.client.HTTPException, EOFError, ValueError):
        raise InputError(
            f"{address}: the answer is not that of a kubecap of this version, or access was denied"
        ) from None


_ADVICE = {
    401: "it needs a user and password; put them in KUBECAP_SERVER, as https://USER:PASSWORD@HOST",
    429: "it is busy; try again",
}


def _tls_context(servers: Servers) -> ssl.SSLContext | None:
    if not any(url.startswith("https") for url in servers.urls):
        return None
    try:
        context = ssl.create_default_context(cafile=servers.ca_file)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # as Prometheus, which scrapes it, is not
        if servers.cert_file:
            context.load_cert_chain(servers.cert_file, servers.key_file, password="")
    except OSError:
        raise InputError(
            "--server.ca-file, --server.cert-file or --server.key-file is not readable PEM"
        ) from None
    return context
