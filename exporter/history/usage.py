"""What each container used, from a number of queries that does not grow with the cluster."""

import operator
from collections.abc import Callable, Sequence

from msgspec import Struct, field, structs

from exporter.config.recommend import Recommend
from exporter.history.promql import Server, Window
from exporter.history.sources import Measure, Source, UsageQuestion
from exporter.history.splitting import PIECES, Progress, ask_in_parts
from exporter.history.workloads import Subject
from exporter.model.grouping import group

MOST_PARTS = 8
"""A server holds a subquery's points in memory, so it gets a cluster in parts before it has to refuse."""
THROTTLING_SECONDS = 86400
"""Earlier throttling may have been under another limit."""
_SHORTEST_WINDOW = 3 * 3600

_OF_ALL: tuple[Measure, ...] = ("cpu", "cpu_steps", "memory", "memory_steps")
_Merge = Callable[[float, float], float]
# No part of a window has all that a percentile needs, but the highest part's is never below the whole's.
_OVER_WINDOWS: dict[Measure, _Merge] = {
    "cpu_steps": operator.add,
    "memory_steps": operator.add,
    "runs": operator.add,
    "first_seen": min,
}

Measured = dict[Measure, float]


class Usage(Struct):
    measured: dict[tuple[Subject, str], Measured] = field(default_factory=dict)
    """By workload and container."""
    failed: dict[Subject, str] = field(default_factory=dict)
    """With the cause. What was measured of these is incomplete."""
    split_in_time: set[Subject] = field(default_factory=set)


class _Part(Struct, frozen=True):
    subjects: Sequence[Subject]
    window: Window
    by_name: bool


class UsageReader:
    def __init__(self, server: Server, source: Source, rules: Recommend, window: Window) -> None:
        self._server, self._source, self._rules, self._window = server, source, rules, window
        self._usage = Usage()

    async def read(self, subjects: Sequence[Subject], progress: Progress, *, by_name: bool) -> Usage:
        parts = [
            _Part(hand, self._window, by_name)
            for alike in group(subjects, lambda each: each.is_job).values()
            for hand in _dealt(_by_namespace(alike), 1 if alike[0].is_job else MOST_PARTS)
        ]
        for part, cause in await ask_in_parts(parts, self._ask, self._split, progress):
            self._usage.failed |= dict.fromkeys(part.subjects, cause)
        return self._usage

    async def _ask(self, part: _Part) -> None:
        """Nothing is kept unless all of the part is answered."""
        answers = [(measure, await self._measure(part, measure)) for measure in self._measures(part)]
        for measure, values in answers:
            merge = _OVER_WINDOWS.get(measure, max)
            for key, value in values.items():
                known = self._usage.measured.setdefault(key, {})
                known[measure] = merge(known[measure], value) if measure in known else value
        if part.window != self._window:
            self._usage.split_in_time.update(part.subjects)

    def _measures(self, part: _Part) -> list[Measure]:
        measures = list(_OF_ALL)
        if part.subjects[0].is_job:
            measures += ["runs", "first_seen"]
        if self._source.name == "cadvisor" and part.window.end == self._window.end:
            measures.append("throttled")
        return measures

    async def _measure(self, part: _Part, measure: Measure) -> dict[tuple[Subject, str], float]:
        window = part.window.last(THROTTLING_SECONDS) if measure == "throttled" else part.window
        step, quantile = int(self._rules.step), round(self._rules.cpu_percentile / 100, 9)
        question = UsageQuestion(window, measure, self._source, part.subjects, part.by_name, step, quantile)
        owners = group(
            [(key, s) for s in part.subjects for key in self._source.keys(s)], lambda pair: pair[0]
        )
        values: dict[tuple[Subject, str], float] = {}
        for labels, value in await self._server.ask(question):
            key = (labels.get("namespace", ""), labels.get("workload", ""), labels.get("workload_kind", ""))
            for _, subject in owners.get(key, ()):
                container = (subject, labels.get("container", ""))
                values[container] = max(value, values.get(container, 0))
        return values

    def _split(self, part: _Part) -> list[_Part]:
        """By namespace, then by workload, and only then in time."""
        if len(namespaces := _by_namespace(part.subjects)) > 1:
            return [structs.replace(part, subjects=hand) for hand in _dealt(namespaces, PIECES)]
        if len(part.subjects) > 1 or not part.by_name:
            hands = _dealt([[each] for each in part.subjects], PIECES)
            return [_Part(hand, part.window, by_name=True) for hand in hands]
        if part.window.seconds < PIECES * _SHORTEST_WINDOW:
            return []
        return [structs.replace(part, window=window) for window in part.window.split(PIECES)]


def _by_namespace(subjects: Sequence[Subject]) -> list[list[Subject]]:
    return list(group(subjects, lambda each: each.namespace).values())


def _dealt(groups: Sequence[Sequence[Subject]], count: int) -> list[list[Subject]]:
    """Into at most `count` hands with about as many pods each."""
    hands: list[list[Subject]] = [[] for _ in range(min(count, len(groups)))]
    loads = [0] * len(hands)
    sized = [(sum(len(each.pods) or 1 for each in members), members) for members in groups]
    for size, members in sorted(sized, key=lambda each: -each[0]):
        lightest = loads.index(min(loads))
        hands[lightest] += members
        loads[lightest] += size
    return hands
