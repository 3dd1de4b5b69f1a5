"""Asks for a large thing in parts, and in smaller ones where the server meets a limit."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from exporter.history.promql import HistoryError, LimitError

Part = TypeVar("Part")

PIECES = 4
"""A part that is too large becomes this many, so that few queries are wasted on the way down."""
_FAILURES_IN_A_ROW = 3


class Progress:
    def __init__(self) -> None:
        self.done = self.planned = 0

    def __str__(self) -> str:
        return "Asking Prometheus" + (f": {self.done} of {self.planned} parts done" if self.planned else "")


async def ask_in_parts(
    parts: Sequence[Part],
    ask: Callable[[Part], Awaitable[None]],
    split: Callable[[Part], Sequence[Part]],
    progress: Progress,
) -> list[tuple[Part, str]]:
    """Gives the parts that failed, with the cause. `split` gives nothing for one that cannot be smaller."""
    waiting, failed, in_a_row = list(reversed(parts)), [], 0
    progress.planned += len(parts)
    while waiting:
        part = waiting.pop()
        try:
            await ask(part)
            in_a_row = 0
        except HistoryError as error:
            # Where even the smallest parts fail, size is not the cause, and splitting only adds load.
            may_help = isinstance(error, LimitError) and in_a_row < _FAILURES_IN_A_ROW
            if pieces := split(part) if may_help else ():
                waiting += reversed(pieces)
                progress.planned += len(pieces)
            else:
                failed.append((part, str(error)))
                in_a_row += 1
        progress.done += 1
    return failed
