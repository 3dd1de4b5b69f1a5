"""Paged lists, with little in memory however many clusters list at once."""

import asyncio
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from msgspec import Raw

from exporter.kube import limits
from exporter.kube.http.client import Client, chunks
from exporter.kube.http.errors import ClusterError, decode_reply, ignoring, too_large
from exporter.kube.kinds.kind import ListRequest, Store
from exporter.kube.sync.memory import Allowance, OutOfRoom
from exporter.kube.sync.split_list import split_list
from exporter.tasks import slot_of

Record = TypeVar("Record")

_FIRST_PAGE = 100  # within the limit of a response even if every object is as large as can be
_LONGEST_PAGE = 5000
_PAGES_OF_A_LIST_AT_ONCE = 2
_PAGES_OF_ALL_LISTS_AT_ONCE = 8
_SLOT_SECONDS = 1

_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


async def list_all(client: Client, request: ListRequest[Record]) -> tuple[Store[Record], str]:
    """Every object, and the version to watch from. Raises ClusterError rather than give a part."""
    kind = request.kind
    try:
        if request.name:
            return await _get(client, request), ""
        for version in kind.versions[:-1]:
            with ignoring("not_found"):
                return await _list(client, request, version)
        return await _list(client, request, kind.versions[-1])
    except ClusterError as error:
        if not kind.served_by or error.reason not in ("not_found", "server_error"):
            raise
        advice = f"check that {kind.served_by} is installed and running"
        raise ClusterError(error.reason, error.problem.cause, error.retry_after, advice) from None


async def _get(client: Client, request: ListRequest[Record]) -> Store[Record]:
    store: Store[Record] = {}
    with ignoring("not_found"):
        body = await client.get(request.path(), request.action())
        request.kind.put(store, decode_reply(body, Raw, request.action()))
    return store


async def _list(client: Client, request: ListRequest[Record], version: str) -> tuple[Store[Record], str]:
    listing = _Listing(client, request, version, _LONGEST_PAGE)
    try:
        return await listing.run()
    except ClusterError as error:
        if error.reason != "too_large" or isinstance(error, OutOfRoom) or not listing.can_shrink:
            raise
    # Small objects had led us to ask for too many of the large ones.
    return await _Listing(client, request, version, _FIRST_PAGE).run()


class _Listing(Generic[Record]):
    """A page begins with the token of the next, so the server can work on that one while we read this."""

    def __init__(self, client: Client, request: ListRequest[Record], version: str, longest_page: int) -> None:
        self._client, self._request, self._longest_page = client, request, longest_page
        self._path, self._action = request.path(version), request.action()
        self._store = request.kind.new_store()
        self._version = ""
        self._items = 0
        self._allowance = Allowance()
        self._tokens: set[int] = set()
        self._under_way = asyncio.Semaphore(_PAGES_OF_A_LIST_AT_ONCE)
        self._pages: list[asyncio.Task[None]] = []

    @property
    def can_shrink(self) -> bool:
        """Whether shorter pages could keep it within the limits."""
        return 0 < len(self._tokens) <= limits.PAGES and self._items <= limits.OBJECTS

    async def run(self) -> tuple[Store[Record], str]:
        # Not a TaskGroup: before Python 3.13, that loses a cancellation that comes along with a failure.
        self._pages.append(asyncio.create_task(self._read_page(_FIRST_PAGE)))
        try:
            for page in self._pages:  # which grows meanwhile
                await page
        except BaseException:
            self._store.clear()  # the error's traceback would keep it
            for page in self._pages:
                page.cancel()
            await asyncio.gather(*self._pages, return_exceptions=True)
            raise
        return self._store, self._version

    async def _read_page(self, limit: int, token: str = "") -> None:
        kind, action = self._request.kind, self._action
        paging = {"continue": token} if token else {}
        if kind.follow != "usage":
            paging["limit"] = str(limit)
        query = self._request.selectors | paging
        async with (
            self._under_way,
            self._client.open(self._path, action, query, self._client.timing.response) as response,
            _slot(),
        ):
            read = partial(kind.put_page, self._store)
            async for (metadata, count), size in split_list(chunks(response, action), read, action):
                self._allowance.spend(size, action)
                self._version = self._version or metadata.resource_version
                self._items += count
                if self._items > limits.OBJECTS:
                    raise too_large(action, f"the list has over {limits.OBJECTS:,} objects")
                if metadata.continue_token:
                    would_fill_a_page = count * limits.PAGE_WANTED // size
                    self._ask_for_next(metadata.continue_token, would_fill_a_page or limit)

    def _ask_for_next(self, token: str, limit: int) -> None:
        if hash(token) in self._tokens:
            raise ClusterError("bad_response", f"cannot {self._action}: the pages go in a circle")
        self._tokens.add(hash(token))
        if len(self._tokens) > limits.PAGES:
            raise too_large(self._action, f"the list has over {limits.PAGES:,} pages")
        self._pages.append(asyncio.create_task(self._read_page(min(limit, self._longest_page), token)))


def _slot() -> AbstractAsyncContextManager[None]:
    """At most eight pages are read at once. A slow page goes on, but gives up its slot after 1 s."""
    slots = _slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_PAGES_OF_ALL_LISTS_AT_ONCE))
    return slot_of(slots, _SLOT_SECONDS)
