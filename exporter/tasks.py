"""Background tasks that never die unseen, and sleep that a signal can cut short."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Coroutine
from weakref import WeakKeyDictionary

log = logging.getLogger(__name__)

_crashed: WeakKeyDictionary[asyncio.AbstractEventLoop, list[str]] = WeakKeyDictionary()


def spawn(work: Coroutine[None, None, None], name: str) -> asyncio.Task[None]:
    """If the task raises, that is logged and `crashed` names it, so that the liveness probe fails."""
    task = asyncio.create_task(work, name=name)
    task.add_done_callback(_note_crash)
    return task


def crashed() -> list[str]:
    return _crashed.setdefault(asyncio.get_running_loop(), [])


def _note_crash(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()):
        log.error("the task %r crashed", task.get_name(), exc_info=error)
        crashed().append(task.get_name())


def now() -> float:
    """The event loop's clock, which never goes back."""
    return asyncio.get_running_loop().time()


async def woken(alarm: asyncio.Event, within: float) -> bool:
    """Whether `alarm` was set in time. It is cleared for the next wait."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(within):
            await alarm.wait()
    was_set = alarm.is_set()
    alarm.clear()
    return was_set


@contextlib.asynccontextmanager
async def slot_of(slots: asyncio.Semaphore, seconds: float) -> AsyncIterator[None]:
    """Waits for a slot. Work that takes longer than `seconds` goes on, but gives its slot to the next."""
    with contextlib.ExitStack() as slot:
        await slots.acquire()
        slot.callback(slots.release)
        slot.callback(asyncio.get_running_loop().call_later(seconds, slot.close).cancel)
        yield
