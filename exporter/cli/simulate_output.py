"""Prints `kubecap simulate`."""

from collections.abc import Iterator

import msgspec

from exporter.capacity.cost import monthly
from exporter.cli.fit_verdict import basis, finish, headline, in_base_units, sentence, spelt, table
from exporter.cli.terminal import Cells, as_json, conclude, painted, timestamp, write
from exporter.logs import printable
from exporter.model.human import counted, human
from exporter.placement import words
from exporter.placement.consolidation import NodeFate
from exporter.placement.outage import Outage
from exporter.placement.verdict import CANNOT_TELL, FITS
from exporter.queries.consolidation import ConsolidationResult, Saving
from exporter.queries.outage import OutageResult

_MOST_DOUBTS = 5


def show_outage(result: OutageResult, output: str) -> None:
    if result.errors and result.verdict == FITS:  # what was not read may be another cluster
        result.verdict = CANNOT_TELL
    if output == "json":
        clusters = [
            {"name": name, "verdict": e.verdict, **_outage_record(e)} for name, e in result.clusters.items()
        ]
        clusters += [
            {"name": n, "verdict": CANNOT_TELL, "doubts": [why]} for n, why in result.unknown.items()
        ]
        head = {"date": timestamp(), "verdict": result.verdict, "clusters": clusters}
        write([as_json({**head, "notes": result.notes, "errors": result.errors})])
    else:
        write(_outages(result))
    finish(result, result.verdict)


def _outage_record(outage: Outage) -> dict[str, object]:
    rows = [{**msgspec.to_builtins(row), "requests": in_base_units(row.requests)} for row in outage.rows]
    return {**msgspec.to_builtins(outage), "rows": rows}


def _outages(result: OutageResult) -> Iterator[str]:
    verdicts = {name: each.verdict for name, each in result.clusters.items()} | dict.fromkeys(
        result.unknown, CANNOT_TELL
    )
    blocks = [list(_outage(name, each)) for name, each in result.clusters.items()]
    blocks += [[headline(CANNOT_TELL, f"{name}: {why}")] for name, why in result.unknown.items()]
    if verdicts and list(verdicts.values()) != [result.verdict]:
        where = ", ".join(name for name, verdict in verdicts.items() if verdict == result.verdict)
        blocks.insert(
            0, [headline(result.verdict, f"in {where}" if where else "not everything asked for was read")]
        )
    for number, block in enumerate(blocks):
        yield from [""] * bool(number) + block


def _outage(cluster: str, outage: Outage) -> Iterator[str]:
    size = f" ({len(outage.nodes):,} nodes)" if len(outage.nodes) > 1 else ""
    pods = counted(outage.displaced, "pod")
    if outage.stranded:
        outcome = f"{'at least ' * bool(outage.unsure)}{outage.stranded:,} of {pods} would find no other node"
    elif outage.doubts:
        outcome = f"up to {outage.unsure:,} of {pods} may find no other node"
    else:
        outcome = (
            f"{pods} would move, and none would wait, {basis(outage.trials)}"
            if outage.displaced
            else "no pod needs to move"
        )
    yield headline(outage.verdict, f"if {cluster} lost {outage.title}{size}, {outcome}")
    more = f"up to {outage.unsure:,} more may find none: " if outage.stranded and outage.unsure else ""
    yield from (printable(f"  {more}{doubt}") for doubt in outage.doubts[:_MOST_DOUBTS])
    if outage.more_nodes:
        yield printable(
            f"  it would take {words.more_nodes(outage.more_nodes, is_cut_short=outage.needs_even_more)}"
        )
    if outage.rows:
        rows = [
            (
                r.namespace,
                f"{r.workload_kind}/{r.workload}",
                f"{'' if r.is_certain else 'up to '}{r.pods}",
                spelt(r.requests),
                r.cause,
                r.reason,
            )
            for r in outage.rows
        ]
        yield ""
        yield from table([("NAMESPACE", "WORKLOAD", "PODS", "EACH REQUESTS", "CAUSE", "WHY"), *rows], [2])


def show_consolidation(result: ConsolidationResult, output: str, *, by_pod: bool) -> None:
    if output == "json":
        clusters = [_saving_record(name, each) for name, each in result.clusters.items()]
        write(
            [
                as_json(
                    {
                        "date": timestamp(),
                        "clusters": clusters,
                        "notes": result.notes,
                        "errors": result.errors,
                    }
                )
            ]
        )
    else:
        for number, (name, saving) in enumerate(result.clusters.items()):
            write([*[""] * bool(number), *_consolidation(name, saving, by_pod=by_pod)])
    conclude(result)


def _saving_record(name: str, saving: Saving) -> dict[str, object]:
    def of_node(node: NodeFate) -> dict[str, object]:
        return {
            "name": node.name,
            "pool": node.pool,
            "removable": None if node.is_unknown else not node.held_by,
            "held_by": node.held_by or None,
            "monthly_price": None if node.hourly_price is None else monthly(node.hourly_price),
            "moves": [{"pod": pod, "to": home} for pod, home in node.moves],
        }

    return {
        "name": name,
        "removable": len(saving.consolidation.removable),
        "allocatable": in_base_units(saving.allocatable),
        "monthly_saving": saving.monthly,
        "currency": saving.currency or None,
        "nodes": list(map(of_node, saving.consolidation.nodes)),
    }


def _consolidation(cluster: str, saving: Saving, *, by_pod: bool) -> Iterator[str]:
    nodes, removable = saving.consolidation.nodes, saving.consolidation.removable
    some = (
        f"{'at least ' * any(e.is_unknown for e in nodes)}{len(removable):,} of {counted(len(nodes), 'node')}"
    )
    size = " and ".join(f"{resource} {human(resource, n)}" for resource, n in saving.allocatable.items())
    money = f", which saves {saving.monthly:,.2f} {saving.currency} a month" if saving.monthly else ""
    outcome = (
        f"{some} could go, with {size}{money}"
        if removable
        else "no node is sure to be removable"
        if any(e.is_unknown for e in nodes)
        else "no node could go"
    )
    yield painted(sentence(f"in {cluster}, {outcome}"), bold=True)
    rows = [row for node in nodes for row in _node_rows(node, by_pod=by_pod)]
    if rows:
        yield ""
        yield from table([("NODE", "POOL", "CAN GO", "WHERE ITS PODS GO, OR WHAT HOLDS IT"), *rows], [])


def _node_rows(node: NodeFate, *, by_pod: bool) -> Iterator[Cells]:
    if node.held_by:
        yield node.name, node.pool, "unknown" if node.is_unknown else "no", node.held_by
        return
    homes = sorted({home for _, home in node.moves})
    summary = (
        f"{counted(len(node.moves), 'pod')} to {words.some(homes)}" if homes else "it has no pod to move"
    )
    yield node.name, node.pool, "yes", summary
    if by_pod:
        yield from (("", "", "", f"  {pod} to {home}") for pod, home in node.moves)
