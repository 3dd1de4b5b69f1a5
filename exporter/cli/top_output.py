"""Prints `kubecap top`. The table is rounded as kubectl rounds."""

from collections.abc import Iterator, Sequence

from exporter.cli.terminal import Cells, aligned, conclude, write, write_records
from exporter.model.quantity import NANO, millicores
from exporter.queries.top import Top

UNKNOWN = "<unknown>"


def show_nodes(top: Top, output: str, *, headers: bool) -> None:
    if output == "table":
        rows = [
            (
                r.name,
                r.cluster,
                _cpu(r.cpu),
                _percent(r.cpu_percent),
                _memory(r.memory),
                _percent(r.memory_percent),
            )
            for r in top.rows
        ]
        _table(("NAME", "CLUSTER", "CPU(cores)", "CPU%", "MEMORY(bytes)", "MEMORY%"), rows, headers=headers)
    else:
        keys = ("cluster", "node", "cpu", "cpu_percent", "memory", "memory_percent")
        records = (
            (r.cluster, r.name, _cores(r.cpu), r.cpu_percent, r.memory, r.memory_percent) for r in top.rows
        )
        write_records(output, keys, records, top.errors, headers=headers)
    conclude(top)


def show_pods(top: Top, output: str, *, headers: bool, containers: bool, with_sum: bool) -> None:
    def flat() -> Iterator[tuple[str, str, list[str], int | None, int | None]]:
        for row in top.rows:
            for name, cpu, memory in row.containers:
                yield row.cluster, row.namespace, [row.name, name or UNKNOWN], cpu, memory
            if not containers:
                yield row.cluster, row.namespace, [row.name], row.cpu, row.memory

    if output == "table":
        header = ["NAMESPACE", *["POD"] * containers, "NAME", "CLUSTER", "CPU(cores)", "MEMORY(bytes)"]
        rows = [
            [home, *names, cluster, _cpu(cpu), _memory(memory)]
            for cluster, home, names, cpu, memory in flat()
        ]
        if with_sum and rows:
            blanks, (cpu, memory) = [""] * (len(header) - 2), top.sums
            rows += [[*blanks, "________", "________"], [*blanks, _cpu(cpu), _memory(memory)]]
        first = 1 if top.namespace else 0
        _table(header[first:], [row[first:] for row in rows], headers=headers)
    else:
        keys = ("cluster", "namespace", "pod", *["container"] * containers, "cpu", "memory")
        records = (
            (cluster, home, *names, _cores(cpu), memory) for cluster, home, names, cpu, memory in flat()
        )
        write_records(output, keys, records, top.errors, headers=headers)
    conclude(top)


def _table(header: Cells, rows: Sequence[Cells], *, headers: bool) -> None:
    if rows:
        write(aligned([header, *rows] if headers else rows))


def _cores(nanocores: int | None) -> float | None:
    return None if nanocores is None else nanocores / NANO


def _cpu(nanocores: int | None) -> str:
    return UNKNOWN if nanocores is None else f"{millicores(nanocores)}m"


def _memory(size: int | None) -> str:
    return UNKNOWN if size is None else f"{size >> 20}Mi"


def _percent(percent: int | None) -> str:
    return UNKNOWN if percent is None else f"{percent}%"
