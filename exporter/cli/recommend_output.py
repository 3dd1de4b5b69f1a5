"""Prints `kubecap recommend` as a table, JSON, CSV or patches."""

from collections.abc import Iterator, Mapping, Sequence

import yaml

from exporter.capacity.cost import monthly
from exporter.cli.terminal import aligned, conclude, painted, write, write_records
from exporter.history.patches import Patch, patches
from exporter.history.recommend import Recommendations
from exporter.history.rows import Row
from exporter.history.rules import duration
from exporter.history.summary import Line, Summary, summarize
from exporter.logs import printable
from exporter.model.grouping import group
from exporter.model.human import exact, human
from exporter.model.quantity import CPU, MEMORY, base_units

_KEYS = (
    *("cluster", "namespace", "workload", "workload_kind", "container", "resource", "pods"),
    *("current", "recommended", "reason", "history_seconds", "monthly_saving"),
)
_TITLES = {"over": "Over-requested", "under": "Under-requested", "right": "Right", "withheld": "Withheld"}
_HEADER = (
    "CLUSTER",
    "NAMESPACE",
    "WORKLOAD",
    "CONTAINER",
    "PODS",
    "CPU",
    "MEMORY",
    "HISTORY",
    "SAVES/MONTH",
    "NOTE",
)


def show(result: Recommendations, output: str) -> None:
    if output == "patch":
        found = list(patches(result.rows))
        write(_patches(found))
        if len({each.cluster for each in found if each.document}) > 1:
            result.notes.append(
                "these patches are for several clusters; choose one with -C before you apply any"
            )
        result.note_withheld()
    elif output != "table":
        write_records(output, _KEYS, map(_record, result.rows), result.errors)
    elif result.rows:
        write(_table(summarize(result.rows)))
    conclude(result)


def _record(row: Row) -> Sequence[object]:
    subject, resource = row.subject, row.resource
    return (
        *(row.cluster, subject.namespace, subject.name, subject.kind, row.container.name, resource, row.pods),
        base_units(resource, row.current),
        None if row.recommended is None else base_units(resource, row.recommended),
        row.reason,
        row.history_seconds,
        None if row.saving is None else monthly(row.saving),
    )


def _patches(found: Sequence[Patch]) -> Iterator[str]:
    for patch in found:
        subject = patch.subject
        title = f"{patch.cluster}: {subject.kind} {subject.namespace}/{subject.name}"
        yield from [f"# {printable(remark)}" for remark in (title, *patch.remarks)]
        if patch.document:
            yield yaml.dump(patch.document, Dumper=yaml.CSafeDumper, sort_keys=False) + "---"


def _table(summary: Summary) -> Iterator[str]:
    lines = summary.lines
    hidden = {
        "SAVES/MONTH": not summary.savings,
        "CLUSTER": len({each.rows[0].cluster for each in lines}) == 1,
    }
    shown = [index for index, title in enumerate(_HEADER) if not hidden.get(title)]
    right = [
        place for place, index in enumerate(shown) if _HEADER[index] in ("PODS", "HISTORY", "SAVES/MONTH")
    ]
    cells = [[each[index] for index in shown] for each in (_HEADER, *map(_cells, lines))]
    header, *texts = aligned(cells, right, gap=2)
    for verdict, section in group(zip(lines, texts, strict=True), lambda each: each[0].verdict).items():
        yield painted(f"{_TITLES[verdict]} ({len(section):,})", bold=True)
        yield header
        yield from [painted(text, "yellow" if _is_short(line) else None) for line, text in section]
        yield ""
    if any(summary.freed.values()) or any(summary.needed.values()):
        worth = " and ".join(
            f"{monthly(money):,.2f} {currency}" for currency, money in summary.savings.items()
        )
        change = f"This frees {_amounts(summary.freed)}, and adds {_amounts(summary.needed)}"
        yield f"{change}: a net saving of {worth} a month." if worth else f"{change}."
        yield "Money is saved only when nodes go: see `kubecap simulate consolidation --recommended`."


def _cells(line: Line) -> Sequence[str]:
    first, saving = line.rows[0], line.saving
    reasons = group([row for row in line.rows if row.reason], lambda row: row.reason)
    return (
        *(first.cluster, first.subject.namespace, first.subject.name, first.container.name, str(first.pods)),
        *map(_change, line.rows),
        duration(min(row.history_seconds for row in line.rows)),
        "" if saving is None else f"{monthly(saving):,.2f}",
        "; ".join(
            reason if len(rows) > 1 else f"{rows[0].resource}: {reason}" for reason, rows in reasons.items()
        ),
    )


def _change(row: Row) -> str:
    current = exact(row.resource, row.current) if row.current else "none"
    if row.recommended == row.current:
        return current
    return f"{current} → {'?' if row.recommended is None else exact(row.resource, row.recommended)}"


def _is_short(line: Line) -> bool:
    return any((row.recommended or 0) > row.current for row in line.rows)


def _amounts(amounts: Mapping[str, int]) -> str:
    return f"{human(CPU, amounts[CPU])} cpu and {human(MEMORY, amounts[MEMORY])} of memory"
