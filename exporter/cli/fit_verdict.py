"""How the commands that place pods print and end. The verdict, the exit code and the JSON say the same."""

from collections.abc import Iterator, Sequence
from typing import NoReturn

from exporter.cli.terminal import Cells, aligned, painted, tell
from exporter.logs import printable
from exporter.model.human import exact
from exporter.model.quantity import Amounts, base_units
from exporter.placement.verdict import CANNOT_TELL, DOES_NOT_FIT, FITS, Verdict
from exporter.queries.query import Result

_EXIT_CODES = {FITS: 0, CANNOT_TELL: 1, DOES_NOT_FIT: 3}
_COLOURS = {FITS: "green", CANNOT_TELL: "yellow", DOES_NOT_FIT: "red"}


def headline(verdict: Verdict, text: str) -> str:
    return painted(printable(f"{verdict.capitalize()}: {text}."), _COLOURS[verdict], bold=True)


def sentence(text: str) -> str:
    return printable(f"{text[:1].upper()}{text[1:]}.")


def table(rows: Sequence[Cells], right: Sequence[int]) -> Iterator[str]:
    """The first row is the header."""
    lines = aligned(rows, right)
    yield painted(next(lines), bold=True)
    yield from lines


def basis(trials: int) -> str:
    return f"in each of {trials:,} trials" if trials else "whatever nodes the scheduler picks"


def spelt(requests: Amounts) -> str:
    return ", ".join(f"{resource} {exact(resource, n)}" for resource, n in requests.items()) or "nothing"


def in_base_units(amounts: Amounts) -> dict[str, float]:
    return {resource: base_units(resource, amount) for resource, amount in amounts.items()}


def finish(result: Result, verdict: Verdict) -> NoReturn:
    for note in result.notes:
        tell("Note", note)
    for error in result.errors:
        tell("Error", error)
    raise SystemExit(_EXIT_CODES[verdict])
