"""What is asked of a server, and the pieces of queries. Users' text goes in only as a literal."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Protocol

from msgspec import Struct

Series = tuple[Mapping[str, str], float]

NO_SERVER = "history comes from Prometheus: give --prometheus.url, or set `prometheus` in the config"


class HistoryError(Exception):
    """In our own words, never a library's or a server's."""


class PartError(HistoryError):
    """Other questions may still be answered."""


class LimitError(PartError):
    """A smaller question may be answered."""


class Window(Struct, frozen=True):
    start: int
    end: int

    @property
    def seconds(self) -> int:
        return self.end - self.start

    def split(self, count: int) -> list["Window"]:
        edges = [self.start + self.seconds * index // count for index in range(count + 1)]
        return list(map(Window, edges, edges[1:]))

    def last(self, seconds: int) -> "Window":
        return Window(max(self.start, self.end - seconds), self.end)

    def steps(self, step: int) -> int:
        """How many points a subquery has here: servers put them at the multiples of the step."""
        return (self.end - 1) // step - (self.start - 1) // step


class Question(Struct, frozen=True):
    window: Window

    @property
    def time(self) -> float:
        """Between two seconds, since servers differ on whether a range includes its start."""
        return self.window.end - 0.5

    @property
    def promql(self) -> str:
        raise NotImplementedError


class Server(Protocol):
    address: str

    async def ask(self, question: Question) -> list[Series]:
        """Only finite values. Raises HistoryError."""


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def any_of(names: Iterable[str]) -> str:
    """A regular expression."""
    return "|".join(re.escape(name).replace(r"\-", "-") for name in sorted(set(names)))


def one_of(label: str, names: Iterable[str]) -> str:
    return f"{label}=~{literal(any_of(names))}"
