"""Paged lists, with little in memory however many clusters list at once."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from exporter.kube import limits, timing
from exporter.kube.http.client import Client, chunks
from exporter.kube.http.errors import ClusterError
from exporter.kube.kinds import wire
from exporter.kube.kinds.kind import Listable, Store
from exporter.kube.sync.split_list import pieces

Record = TypeVar("Record")

_FIRST_PAGE = 100  # within the limit of a response even if every object is as large as can be
_LONGEST_PAGE = 5000
_PAGES_OF_A_LIST_AT_ONCE = 2
_PAGES_OF_ALL_LISTS_AT_ONCE = 8

_turns: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


async def list_all(client: Client, listable: Listable[Record]) -> tuple[Store[Record], str]:
    """Every object, and the version to watch from. Raises ClusterError rather than give a part."""
    try:
        return await _Listing(client, listable, _LONGEST_PAGE).run()
    except ClusterError as error:
        if error.reason != "too_large":
            raise
    # Small objects had led us to ask for too many of the large ones.
    return await _Listing(client, listable, _FIRST_PAGE).run()


class _Listing(Generic[Record]):
    """A page begins with the token of the next, so the server can work on that one while we read this."""

    def __init__(self, client: Client, listable: Listable[Record], longest_page: int) -> None:
        self._client, self._listable, self._longest_page = client, listable, longest_page
        self._action = listable.action("list")
        self._store: Store[Record] = {}
        self._version = ""
        self._tokens: set[str] = set()
        self._under_way = asyncio.Semaphore(_PAGES_OF_A_LIST_AT_ONCE)
        self._pages = asyncio.TaskGroup()

    async def run(self) -> tuple[Store[Record], str]:
        try:
            async with self._pages:
                self._pages.create_task(self._read_page({"limit": str(_FIRST_PAGE)}))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return self._store, self._version

    async def _read_page(self, paging: dict[str, str]) -> None:
        listable, action = self._listable, self._action
        async with (
            self._under_way,
            self._client.open(
                listable.path, action, listable.selectors | paging, timing.RESPONSE
            ) as response,
            _turn(),
        ):
            async for piece, size in pieces(chunks(response, action), wire.decode_page, action):
                items = piece.items or ()
                self._version = self._version or piece.metadata.resource_version
                if token := piece.metadata.continue_token:
                    would_fill_a_page = len(items) * limits.PAGE_WANTED // size
                    self._ask_for_next(token, would_fill_a_page or int(paging["limit"]))
                listable.put_all(self._store, items)

    def _ask_for_next(self, token: str, limit: int) -> None:
        if token in self._tokens:
            raise ClusterError("bad_response", f"cannot {self._action}: the pages go in a circle")
        self._tokens.add(token)
        self._pages.create_task(
            self._read_page({"limit": str(min(limit, self._longest_page)), "continue": token})
        )


@contextlib.asynccontextmanager
async def _turn() -> AsyncIterator[None]:
    """Others' pages wait in their sockets meanwhile. A slow page goes on, but gives up its place."""
    loop = asyncio.get_running_loop()
    turns = _turns.setdefault(loop, asyncio.Semaphore(_PAGES_OF_ALL_LISTS_AT_ONCE))
    with contextlib.ExitStack() as place:
        await turns.acquire()
        place.callback(turns.release)
        place.callback(loop.call_later(timing.PAGE_TURN, place.close).cancel)
        yield
