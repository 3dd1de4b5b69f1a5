"""What a metric family is, and the ways to make one."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from exporter.metrics import text

Subject = TypeVar("Subject")
Needs = tuple[str, ...]


class Family(Struct, Generic[Subject], frozen=True):
    name: str
    meaning: str
    labels: str
    needs: Needs
    """It is absent unless all of these are known."""
    rows: Callable[[Subject], Iterable[Any]]
    write: Callable[[str, Iterable[Any]], Iterator[str]]
    """Makes the lines of a name and rows."""

    @property
    def kind(self) -> Literal["gauge", "counter"]:
        return "counter" if self.name.endswith("_total") else "gauge"

    @property
    def level(self) -> str:
        return self.name.split("_")[1]


def values(
    name: str,
    meaning: str,
    rows: Callable[[Subject], Iterable[text.Row]],
    labels: str = "",
    needs: Needs = (),
) -> Family[Subject]:
    return Family(f"kubecap_{name}", meaning, labels, needs, rows, text.value_lines)
