"""Tables on stdout; notes and progress on stderr; files that may be stdin."""

import contextlib
import csv
import functools
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, repeat
from pathlib import Path

import click

from exporter.config.disk import read_bytes, read_stream
from exporter.logs import printable
from exporter.queries.query import Result

Cells = Sequence[str]

_LINES_AT_ONCE = 2000
_PROGRESS_AFTER = 0.7
_STARTS_A_FORMULA = tuple("=+-@")

_progress_shown = threading.Lock()
_prompting = threading.Event()


def read_input(path: Path, limit: int) -> tuple[bytes, str]:
    """The content, and what to call it."""
    if str(path) != "-":
        return read_bytes(path, limit), str(path)
    return read_stream(sys.stdin.buffer, "stdin", limit) if sys.stdin else b"", "stdin"


def aligned(rows: Sequence[Cells], right: Collection[int] = (), gap: int = 3) -> Iterator[str]:
    """A line for each row. The columns numbered in `right` are set flush right."""
    columns = [
        _padded(column, str.rjust if index in right else str.ljust)
        for index, column in enumerate(zip(*rows, strict=True))
    ]
    space = " " * gap
    return (space.join(row).rstrip() for row in zip(*columns, strict=True))


def _padded(column: Cells, pad: Callable[[str, int], str]) -> Iterator[str]:
    text = "".join(column)
    if text.isascii() and text.isprintable():
        return map(pad, column, repeat(max(map(len, column))))
    from rich.cells import cell_len

    cells = list(map(printable, column))
    widths = list(map(cell_len, cells))
    widest = max(widths)
    return (pad(cell, len(cell) + widest - width) for cell, width in zip(cells, widths, strict=True))


def painted(line: str, colour: str | None = None, *, bold: bool = False) -> str:
    if not (colour or bold) or not wants_colour():
        return line
    return click.style(line, fg=colour, bold=bold or None)


@functools.cache
def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def write(lines: Iterable[str]) -> None:
    remaining = iter(lines)
    while batch := list(islice(remaining, _LINES_AT_ONCE)):
        click.echo("\n".join(batch))


def tell(label: str, message: str) -> None:
    click.echo(f"{label}: {printable(message)}", err=True)


@contextlib.contextmanager
def progress(describe: Callable[[], str]) -> Iterator[None]:
    """A line on a terminal's stderr while slow work lasts."""
    done = threading.Event()

    def show() -> None:
        while not done.wait(_PROGRESS_AFTER):
            from rich.console import Console
            from rich.text import Text

            with _progress_shown:
                if _prompting.is_set():
                    continue
                with Console(stderr=True).status("") as status:
                    while not (done.is_set() or _prompting.is_set()):
                        status.update(Text(printable(describe()), no_wrap=True, overflow="ellipsis"))
                        done.wait(0.2)

    with contextlib.ExitStack() as stack:
        if sys.stderr.isatty():
            thread = threading.Thread(target=show, name="progress", daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(done.set)
        yield


def let_plugins_prompt() -> None:
    """As kubectl does if stdin is a terminal. Call it on the event loop, before any request."""
    from exporter.kube.auth.plugin import plugins

    if sys.stdin and sys.stdin.isatty():
        plugins().terminal = _without_progress


@contextlib.contextmanager
def _without_progress() -> Iterator[None]:
    _prompting.set()
    with _progress_shown:
        pass  # the line is gone now
    try:
        yield
    finally:
        _prompting.clear()


def conclude(result: Result) -> None:
    """After the output. Exits with 1 if anything is missing from it."""
    for note in result.notes:
        tell("Note", note)
    for error in result.errors:
        tell("Error", error)
    if result.errors:
        raise SystemExit(1)


def branches(depths: Sequence[int]) -> list[str]:
    """What to draw before each row of a tree, from how deep each is. A root is 0."""
    drawn = []
    has_later: list[bool] = []  # for each depth from 1, whether a sibling follows
    for depth in reversed(depths):
        has_later = (has_later + [False] * depth)[:depth]
        trunk = "".join(["│  " if later else "   " for later in has_later[:-1]])
        drawn.append(trunk + ("├─ " if has_later[-1] else "└─ ") if depth else "")
        has_later[-1:] = [True] * bool(depth)
    return drawn[::-1]


def as_json(document: object) -> str:
    return json.dumps(document, separators=(",", ":"))


def write_json(rows: Iterable[Mapping[str, object]], errors: Sequence[str]) -> None:
    write([as_json({"date": timestamp(), "rows": list(rows), "errors": errors})])


def write_csv(rows: Iterable[Iterable[object]]) -> None:
    """Text stays text, so that a spreadsheet will not run it, and numbers have no exponent."""

    def cell(value: object) -> object:
        if isinstance(value, float):
            return f"{value:.9f}".rstrip("0").rstrip(".")
        if isinstance(value, str):
            return printable(f"'{value}" if value.lstrip().startswith(_STARTS_A_FORMULA) else value)
        return value

    csv.writer(sys.stdout, lineterminator="\n").writerows(map(cell, row) for row in rows)
    sys.stdout.flush()


def write_records(
    output: str,
    keys: Sequence[str],
    rows: Iterable[Sequence[object]],
    errors: Sequence[str],
    *,
    headers: bool = True,
) -> None:
    """Flat rows as `json` or as `csv`."""
    if output == "json":
        write_json((dict(zip(keys, row, strict=True)) for row in rows), errors)
    else:
        write_csv(chain([keys] * headers, rows))


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
