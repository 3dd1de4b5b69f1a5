"""Renders a cluster when it refreshes, so that a scrape has only ready bytes to put together."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import get_args

from msgspec import Struct
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from exporter.config.settings import Detail
from exporter.config.values import matches_any
from exporter.metrics import catalogue, own, text
from exporter.metrics.blocks import Block, Packer, splice
from exporter.metrics.family import Family
from exporter.metrics.view import View

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_TOO_LARGE_TO_KEEP = ("kubecap_pod_*", "*_container_*", "kubecap_workload_*cost")
"""Their rows are many, and unlike those of other families they are not held by the assessment anyway."""


class Written(Struct, frozen=True):
    block: Block
    cells: list[object] | None
    """The labels and values that it was made of."""


Rendered = Mapping[str, Written]
"""By family."""

_process = CollectorRegistry(auto_describe=True)
ProcessCollector(registry=_process)
_PROCESS_FAMILIES = [
    name for family in _process.collect() for name in {sample.name for sample in family.samples}
]


def render(view: View, earlier: Rendered) -> Rendered:
    """A family with the same rows as at the last refresh is not written again."""
    packer, known, settings = Packer(), view.assessment.snapshot.known, view.assessment.settings

    def written(family: Family[View]) -> Written:
        if matches_any(family.name, _TOO_LARGE_TO_KEEP):
            return Written(packer.pack(family.write(family.name, family.rows(view))), None)
        rows = list(family.rows(view))
        cells, last = list(chain.from_iterable(rows)), earlier.get(family.name)
        if last and last.cells == cells:
            return Written(last.block, cells)  # the old cells would keep a second copy of the labels
        return Written(packer.pack(family.write(family.name, rows)), cells)

    wanted = _wanted(settings.detail, settings.drop)
    rendered = {family.name: written(family) for family in wanted if known.issuperset(family.needs)}
    return {name: each for name, each in rendered.items() if each.block.length}


def assemble(clusters: Sequence[Rendered]) -> Block:
    """The lines of a family must stay together, so this goes family by family."""
    blocks = []
    for name, header in _headers().items():
        if found := [rendered[name].block for rendered in clusters if name in rendered]:
            blocks += [header, *found]
    return splice(blocks)


def render_own(state: own.OwnState, drop: tuple[str, ...]) -> Block:
    def pieces() -> Iterator[str]:
        for family in own.FAMILIES:
            if not matches_any(family.name, drop) and (
                lines := "".join(family.write(family.name, family.rows(state)))
            ):
                yield text.header(family.name, family.kind, family.meaning) + lines
        kept = [name for name in _PROCESS_FAMILIES if not matches_any(name, drop)]
        yield generate_latest(_process.restricted_registry(kept)).decode()

    return Packer().pack(["".join(pieces())])


def idle_globs(drop: Iterable[str]) -> list[str]:
    """Those that match no family, which is likely a slip."""
    names = [*_headers(), *(family.name for family in own.FAMILIES), *_PROCESS_FAMILIES]
    return [glob for glob in drop if not any(matches_any(name, [glob]) for name in names)]


@lru_cache(maxsize=1)
def _wanted(detail: Detail, drop: tuple[str, ...]) -> list[Family[View]]:
    levels = get_args(Detail)
    too_fine = levels[levels.index(detail) + 1 :]
    return [
        each for each in catalogue.FAMILIES if each.level not in too_fine and not matches_any(each.name, drop)
    ]


@cache
def _headers() -> dict[str, Block]:
    packer = Packer()
    return {
        each.name: packer.pack([text.header(each.name, each.kind, each.meaning)])
        for each in catalogue.FAMILIES
    }
