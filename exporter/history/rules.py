"""From what a container used to what it should request, or to the reason why that cannot be said."""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct

from exporter.config.recommend import Recommend
from exporter.history.promql import Window
from exporter.history.usage import Measured
from exporter.history.workloads import Subject
from exporter.model.human import counted, exact
from exporter.model.quantity import CPU, MEMORY, MILLICORE, NANO, whole_units
from exporter.model.resources import Container

_STEP = {CPU: MILLICORE, MEMORY: 2**20}
_NEAR_THE_LIMIT = 0.95


class Advice(Struct, frozen=True):
    recommended: int | None
    """None if it is withheld."""
    history_seconds: int
    reasons: Sequence[str] = ()
    """Why it is withheld, or what else to know."""


class Evidence(Struct, frozen=True):
    """All that is known of one container's use of one resource."""

    subject: Subject
    container: Container
    resource: str
    measured: Measured
    rules: Recommend
    now: float
    """On the cluster's clock."""
    window: Window

    def advice(self, obstacle: str = "") -> Advice:
        """An `obstacle` is a reason to withhold that lies outside the history."""
        killed_at = self._oom_limit()
        reasons = (
            [] if killed_at is None else [f"OOM-killed{f' at {exact(MEMORY, killed_at)}' * bool(killed_at)}"]
        )
        if withheld := obstacle or self._lack_of_history():
            return Advice(None, self._seconds, [withheld, *reasons])
        current = self.container.requests[self.resource]
        amount = max(self._with_margin(self._used), self._floor)
        if killed_at is not None:
            # The fatal peak fell between two samples. With no limit, it was the node that ran out.
            amount = max(amount, self._with_margin(killed_at) or current)
        if throttling := self._throttling():
            amount = max(amount, current)
            reasons.append(f"{throttling}, which hides what it needs")
        return Advice(amount, self._seconds, reasons)

    @property
    def _used(self) -> int:
        if self.resource == CPU:
            return round(self.measured["cpu"] * 10**6) * (NANO // 10**6)  # a rate's last digits are noise
        return math.ceil(self.measured["memory"])

    @property
    def _floor(self) -> int:
        return int(self.rules.min_cpu) if self.resource == CPU else whole_units(self.rules.min_memory)

    @property
    def _seconds(self) -> int:
        steps = self.measured.get("cpu_steps" if self.resource == CPU else "memory_steps", 0)
        return int(min(steps * int(self.rules.step), self.window.seconds))

    def _with_margin(self, amount: int) -> int:
        rules = self.rules
        percent = rules.cpu_margin_percent if self.resource == CPU else rules.memory_margin_percent
        return rounded_up(self.resource, -(-amount * round((100 + percent) * 100) // 10_000))

    def _lack_of_history(self) -> str:
        rules = self.rules
        if self.resource not in self.measured or not self._seconds:
            return "no history"
        if self._seconds >= rules.min_history:
            return ""
        if self.subject.is_job:
            if (runs := int(self.measured.get("runs", 0))) < rules.min_job_runs:
                return f"too few runs: {runs} of the {counted(rules.min_job_runs, 'run')} needed"
            if self.measured.get("first_seen", math.inf) <= self.window.end - rules.min_history:
                return ""
        return f"under {duration(rules.min_history)} of history"

    def _oom_limit(self) -> int | None:
        """The highest limit at which it was killed within the history, or 0 if it had none."""
        return max(self._oom_limits(), default=None) if self.resource == MEMORY else None

    def _oom_limits(self) -> Iterator[int]:
        for pod in self.subject.pods:
            for name, when in pod.oom_killed:
                if name == self.container.name and (not when or when >= self.now - self.window.seconds):
                    containers = pod.template.resources.containers
                    yield from [each.limits.get(MEMORY, 0) for each in containers if each.name == name]

    def _throttling(self) -> str:
        limit = self.container.limits.get(CPU)
        if self.resource != CPU or not limit:
            return ""
        if (percent := self.measured.get("throttled", 0) * 100) >= self.rules.throttled_percent:
            return f"throttled in {percent:.0f}% of periods"
        return (
            "throttled at its limit"
            if limit * _NEAR_THE_LIMIT <= self._used <= limit / _NEAR_THE_LIMIT
            else ""
        )


def rounded_up(resource: str, amount: int) -> int:
    """To a millicore or a MiB."""
    return -(-amount // _STEP[resource]) * _STEP[resource]


def duration(seconds: float) -> str:
    """In its largest unit, such as `13.5d`. Rounded down, so that nothing short of a day looks like one."""
    seconds = round(seconds)
    unit, size = next(((u, s) for u, s in (("d", 86400), ("h", 3600), ("m", 60)) if seconds >= s), ("s", 1))
    return f"{seconds * 10 // size / 10:g}{unit}"
