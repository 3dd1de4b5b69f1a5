"""Writes the docs' tables of families and sources: `python -m exporter.metrics.reference FILE...`."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from exporter.kube.kinds.table import KINDS
from exporter.metrics import catalogue, own
from exporter.metrics.family import Family
from exporter.model.grouping import group

_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def with_tables(page: str) -> str:
    tables = {topic: _families(families) for topic, families in catalogue.TOPICS.items()}
    tables |= {"measures": _measures(), "own": _families(own.FAMILIES), "sources": _sources()}
    return _GENERATED.sub(lambda match: match[1] + tables[match[2]] + match[3], page)


def _measures() -> str:
    rows = []
    for measure, families in group(
        catalogue.TOPICS["measures"], lambda each: each.name.split("_", 2)[2]
    ).items():
        levels = [
            ", ".join(each.level for each in alike) + f" (from {_code(needs)})"
            for needs, alike in group(families, lambda each: each.needs).items()
        ]
        rows.append((f"`{measure}`", families[0].meaning, "<br>".join(levels)))
    return _table(("Measure", "Meaning", "Levels, and the sources that they need"), rows)


def _families(families: Sequence[Family[Any]]) -> str:
    rows = [
        (f"`{each.name}`", _code(each.labels.split()), each.meaning, _code(each.needs)) for each in families
    ]
    columns = 4 if any(each.needs for each in families) else 3
    return _table(("Family", "More labels", "Meaning", "Needs")[:columns], [row[:columns] for row in rows])


def _sources() -> str:
    how = {"watch": "watched", "poll": "polled", "usage": "polled", "never": "by commands only"}
    rows = [
        (
            f"`{kind.source}`",
            f"{', '.join(kind.verbs)} `{kind.resource}`" + (f" `{kind.single}`" if kind.single else ""),
            how[kind.follow] + ("" if kind.required else ", optional"),
            kind.gives,
        )
        for kind in KINDS
    ]
    return _table(("`source`", "RBAC permission", "Read", "Gives"), rows)


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        path.write_text(with_tables(path.read_text(encoding="utf-8")), encoding="utf-8")
