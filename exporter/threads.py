"""Blocking calls that may never return, such as a name lookup or a read from a dead mount."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


async def in_own_thread(call: Callable[[], T]) -> T:
    """Such calls would fill the few threads of `asyncio.to_thread`, and keep the process from exiting."""
    return await asyncio.get_running_loop().run_in_executor(_ThreadForEach(), call)


class _ThreadForEach(Executor):
    def submit(self, call: Callable[P, T], /, *args: P.args, **options: P.kwargs) -> Future[T]:
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()  # the call cannot be cancelled, only left

        def run() -> None:
            try:
                outcome.set_result(call(*args, **options))
            except Exception as error:  # noqa: BLE001 - the caller gets it
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return outcome
