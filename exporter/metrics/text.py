"""Prometheus text, format 0.0.4. prometheus_client's writer takes 30 times as long for a fleet."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice

import msgspec

from exporter.model.quantity import CPU, NANO, Amounts

Row = tuple[str, float]
"""Labels as text, and a value."""
AmountsRow = tuple[str, Amounts]
"""Labels as text, and a value for each resource."""

_YIELDING = frozenset({"quota", "group", "loss", "cause", "meant_full", "currency"})
"""Users may have labels of these names. On the few series that have ours, theirs is renamed."""
_PAIR = re.compile(r'(\w+)="(?:[^"\\]|\\.)*"')
_ROWS_PER_PIECE = 100
_encode = msgspec.json.Encoder().encode


def escape(value: str) -> str:
    return value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def labels(values: Mapping[str, str], *, after: str = "") -> str:
    """An empty value is left out: to Prometheus that is the same."""
    pairs = [f'{name}="{escape(value)}"' for name, value in values.items() if value]
    if not _YIELDING.isdisjoint(values):
        after = _PAIR.sub(lambda pair: f"exported_{pair[0]}" if pair[1] in values else pair[0], after)
    return ",".join([after, *pairs] if after else pairs)


def header(name: str, kind: str, meaning: str) -> str:
    return f"# HELP {name} {meaning.replace('`', '')}\n# TYPE {name} {kind}\n"


def value_lines(name: str, rows: Iterable[Row]) -> Iterator[str]:
    # Adding 0 makes a bool print as a number.
    yield "".join(
        [f"{name}{{{text}}} {value + 0}\n" if text else f"{name} {value + 0}\n" for text, value in rows]
    )


@lru_cache(maxsize=1024)
def _resource_label(resource: str) -> str:
    return f',resource="{escape(resource)}"}} '


def amount_lines(
    name: str,
    rows: Iterable[AmountsRow],
    zeros: Container[str] | None,
    scale: Callable[[int], float] | None = None,
) -> Iterator[str]:
    """In pieces, so that a large family is never whole in memory. `zeros` of None keeps every zero.

    Amounts are written in cores, bytes or counts, unless they have a `scale` of their own.
    """
    remaining, start = iter(rows), name + "{"
    before: Amounts | None = None
    endings: list[str] = []
    while piece := list(islice(remaining, _ROWS_PER_PIECE)):
        lines = []
        for text, amounts in piece:
            # Replicas, and the nodes of a pool, tend to follow one another with the same amounts.
            if amounts != before:
                before, endings = amounts, [""]
                for resource, amount in amounts.items():
                    if amount or zeros is None or resource in zeros:
                        if scale or resource == CPU:  # as repr would, but several times as fast
                            value: object = _encode(scale(amount) if scale else amount / NANO).decode()
                        else:
                            value = amount
                        endings.append(f"{_resource_label(resource)}{value}\n")
            # As the first ending is empty, this puts the name and labels before each of the others.
            lines.append((start + text).join(endings))
        yield "".join(lines)
