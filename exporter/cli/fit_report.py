"""Prints `kubecap fit`."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec
from msgspec import structs

from exporter.cli.fit_verdict import basis, finish, headline, in_base_units, sentence, spelt, table
from exporter.cli.terminal import Cells, as_json, branches, write
from exporter.logs import printable
from exporter.model.human import counted
from exporter.placement.alone import Tally
from exporter.placement.launch import Launch, WorkloadFit
from exporter.placement.verdict import CANNOT_TELL, DOES_NOT_FIT, FITS
from exporter.queries.fit import FitResult

_MOST_REASONS = 8

_ByCluster = Mapping[str, WorkloadFit]


def show(result: FitResult, output: str, *, by_node: bool) -> None:
    if result.errors and result.verdict == DOES_NOT_FIT:  # what was not read may be another cluster
        result.verdict = CANNOT_TELL
    known = {name: each.workloads for name, each in result.clusters.items() if each.workloads}
    workloads = [dict(zip(known, fits, strict=True)) for fits in zip(*known.values(), strict=True)]
    if output == "json":
        write([as_json(_document(result, workloads))])
    else:
        write(_text(result, workloads, by_node=by_node))
    finish(result, result.verdict)


def _reason(result: FitResult) -> str:
    clusters, verdict = result.clusters, result.verdict
    agreeing = {name: each for name, each in clusters.items() if each.verdict == verdict}
    if result.is_shared:
        return {
            FITS: "the clusters have room for the pods between them",
            DOES_NOT_FIT: "the clusters have too little room, even between them",
        }.get(verdict, "the clusters may have room for the pods between them")
    if not agreeing:
        return "not every cluster could be read" if result.errors else "no cluster was read"
    first = max(agreeing.values(), key=lambda each: (bool(each.more_nodes), each.trials))
    if verdict == FITS:
        where = f" in {' or '.join(agreeing)}" if len(agreeing) < len(clusters) else " in any cluster"
        return _would_run(first, where if len(clusters) > 1 else "")
    if len(clusters) == 1:
        return first.reasons[0]
    return (
        "no one cluster takes all the pods"
        if verdict == DOES_NOT_FIT
        else "no cluster is sure to take the pods"
    )


def _would_run(launch: Launch, where: str = "") -> str:
    count = sum(each.replicas for each in launch.workloads)
    pods = {0: "it makes no pods", 1: "the pod would run", 2: "both pods would run"}.get(
        count, f"all {count:,} pods would run"
    )
    if launch.more_nodes:
        return f"{pods}{where}, once the autoscaler has added nodes"
    if launch.is_in_place:
        return f"{pods}{where}, as the old pods hand their places to the new"
    return f"{pods}{where}, {basis(launch.trials)}" if count else pods


def _text(result: FitResult, workloads: Sequence[_ByCluster], *, by_node: bool) -> Iterator[str]:
    yield headline(result.verdict, _reason(result))
    yield from _reasons(result)
    if len(workloads) > 1:
        yield ""
        yield from table(*_summary(workloads, names_clusters=len(result.clusters) > 1))
    for fits in workloads if len(workloads) == 1 or by_node else ():
        yield from _of_workload(fits)
    if result.assumptions and result.verdict != DOES_NOT_FIT:
        yield ""
        yield sentence(f"assumed: {'; '.join(result.assumptions)}")


def _reasons(result: FitResult) -> Iterator[str]:
    is_one = len(result.clusters) == 1
    for name, launch in result.clusters.items():
        lines = launch.reasons[int(is_one and launch.verdict == result.verdict) :]
        if len(lines) > _MOST_REASONS:
            lines = [*lines[:_MOST_REASONS], f"and {len(lines) - _MOST_REASONS:,} more, which -o json lists"]
        for line in filter(None, (*lines, launch.remedy)):
            yield printable(f"  {line}" if is_one else f"  {name}: {line}")
    if result.would_fit_shared:
        yield "  with --spread the clusters could share the replicas"


def _summary(workloads: Sequence[_ByCluster], *, names_clusters: bool) -> tuple[list[Cells], list[int]]:
    rows: list[Cells] = [
        ("CLUSTER", "WORKLOAD", "NAMESPACE", "PODS", "REPLACES", "ROOM ALONE", "EACH REQUESTS")
    ]
    for cluster in workloads[0]:
        for fit in (fits[cluster] for fits in workloads):
            counts = f"{fit.replicas:,}", f"{fit.replaces:,}", _room([fit])
            rows.append((cluster, fit.name, fit.namespace, *counts, spelt(fit.requests)))
    first = int(not names_clusters)
    return [row[first:] for row in rows], [column - first for column in (3, 4, 5)]


def _of_workload(fits: _ByCluster) -> Iterator[str]:
    first = next(iter(fits.values()))
    yield ""
    yield sentence(f"each pod{first.name and f' of {first.name}'} requests {spelt(first.requests)}")
    yield ""
    tree = [each for name, fit in fits.items() for each in _flat(structs.replace(fit.room, name=name), 0)]
    rows = [
        _cells(branch, tally) for branch, (_, tally) in zip(branches([d for d, _ in tree]), tree, strict=True)
    ]
    yield from table([("WHERE", "FITS", "ON NODES", "RUNS OUT FIRST", "RULED OUT"), *rows], [1, 2])
    yield ""
    replaced = sum(fit.replaces for fit in fits.values())
    more = f", in place of the {counted(replaced, 'pod')} there now" if replaced else " more"
    held = [name for name, fit in fits.items() if fit.fits != fit.room.fits]
    where = f" in {', '.join(held)}" if len(fits) > 1 else ""
    why = f", which is all that admission allows{where}" if held else ""
    is_known = _total(fits) is not None
    yield sentence(f"room for {_room(list(fits.values()))}{more}{why}" if is_known else "the room is unknown")


def _room(fits: Sequence[WorkloadFit]) -> str:
    counts = [each.fits for each in fits if each.fits is not None]
    is_exact = all(each.room_is_exact or each.fits != each.room.fits for each in fits)
    hedge = "at least " if len(counts) < len(fits) else "" if is_exact or not sum(counts) else "about "
    return f"{hedge}{sum(counts):,}" if counts else "<unknown>"


def _total(fits: _ByCluster) -> int | None:
    counts = [each.fits for each in fits.values() if each.fits is not None]
    return sum(counts) if counts else None


def _flat(tally: Tally, depth: int) -> Iterator[tuple[int, Tally]]:
    yield depth, tally
    for part in tally.pools or tally.nodes:
        yield from _flat(part, depth + 1)


def _cells(branch: str, tally: Tally) -> Cells:
    def reasons(counts: Mapping[str, int]) -> str:
        return ", ".join(why if tally.node_count == 1 else f"{why} ({n})" for why, n in counts.items())

    return (
        f"{branch}{tally.name}{' (autoscaled)' if tally.autoscaled else ''}",
        "<unknown>" if tally.fits is None else str(tally.fits),
        f"{tally.nodes_with_room}/{tally.node_count}",
        # A cluster's pools say why, and repeating it all would not fit on a line.
        *(("", "") if tally.pools else (reasons(tally.runs_out), reasons(tally.ruled_out))),
    )


def _document(result: FitResult, workloads: Sequence[_ByCluster]) -> dict[str, object]:
    def in_cluster(name: str, fit: WorkloadFit) -> dict[str, object]:
        own = {
            "namespace": fit.namespace,
            "replicas": fit.replicas,
            "replaces": fit.replaces,
            "sure": fit.sure,
        }
        room = {"name": name, "fits": fit.fits, "exact": fit.room_is_exact, "quota_room": fit.quota_room}
        return {**msgspec.to_builtins(fit.room), **room, **own}

    def of_workload(fits: _ByCluster) -> dict[str, object]:
        first = next(iter(fits.values()))
        return {
            "name": first.name,
            "requests": in_base_units(first.requests),
            "replicas": first.replicas,
            "fits": _total(fits),
            "enough": result.verdict == FITS,
            "unchecked": list(dict.fromkeys(doubt for fit in fits.values() for doubt in fit.doubts)),
            "clusters": [in_cluster(*each) for each in fits.items()],
        }

    return {
        "verdict": result.verdict,
        "reason": _reason(result),
        "clusters": [
            {
                "name": name,
                **{
                    key: msgspec.to_builtins(getattr(each, key))
                    for key in ("verdict", "reasons", "trials", "more_nodes")
                },
            }
            for name, each in result.clusters.items()
        ],
        "workloads": list(map(of_workload, workloads)),
        "assumptions": result.assumptions,
        "notes": result.notes,
        "errors": result.errors,
    }
