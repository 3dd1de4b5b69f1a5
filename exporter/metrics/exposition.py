"""Renders a cluster when it refreshes, so that a scrape has only ready bytes to put together."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from exporter.config.settings import Detail
from exporter.config.values import matches_any
from exporter.metrics import catalogue, own, text
from exporter.metrics.blocks import Block, Packer, splice
from exporter.metrics.family import Family
from exporter.metrics.view import View

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Rendered = Mapping[str, Block]
"""By family."""

_process = CollectorRegistry(auto_describe=True)
ProcessCollector(registry=_process)
_PROCESS_FAMILIES = [
    name for family in _process.collect() for name in {sample.name for sample in family.samples}
]


def render(view: View) -> Rendered:
    packer, known, settings = Packer(), view.assessment.snapshot.known, view.assessment.settings
    blocks = {
        family.name: packer.pack(family.lines(view))
        for family in _wanted(settings.detail, settings.drop)
        if known.issuperset(family.needs)
    }
    return {name: block for name, block in blocks.items() if block.length}


def assemble(clusters: Sequence[Rendered]) -> Block:
    """The lines of a family must stay together, so this goes family by family."""
    blocks = []
    for name, header in _headers().items():
        if found := [rendered[name] for rendered in clusters if name in rendered]:
            blocks += [header, *found]
    return splice(blocks)


def render_own(state: own.OwnState, drop: tuple[str, ...]) -> Block:
    def pieces() -> Iterator[str]:
        for family in own.FAMILIES:
            if not matches_any(family.name, drop) and (lines := "".join(family.lines(state))):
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
