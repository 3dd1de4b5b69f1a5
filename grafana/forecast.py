"""When a pool will be full, from the history of a recording rule. Shared by dashboards and alerts."""

from dataclasses import dataclass

ROOM = "pool:kubecap_room:ratio"
NEARLY_FULL = 0.1
ALERT_DAYS = 21


def _lesser(one: str, other: str) -> str:
    return f"({one} < {other} or {other} and {one})"


@dataclass(frozen=True)
class Forecast:
    room: str
    """A selector of the record `ROOM`."""

    def days_left(self) -> str:
        """Infinite if no room is being lost. Absent on too little history, and once it is nearly full."""
        return f"({self._after_a_spurt()} < 4 or {self._by_the_week()}) and {self.room} >= {NEARLY_FULL}"

    def _lost(self, since: int, until: int = 0) -> str:
        """The room that was lost between the same hour of two days. A daily cycle cancels out."""
        then, later = (f"{self.room} offset {days}d" if days else self.room for days in (since, until))
        return f"({then} - {later})"

    def _after_a_spurt(self) -> str:
        """Two days in a row lost room, for 3 hours on end. It is remembered for 4 days, to span a weekend."""
        rate = f"max_over_time(min_over_time({_lesser(self._lost(1), self._lost(2, 1))}[3h:30m])[4d:1h])"
        as_a_week_ago = f"abs{self._lost(7)} < 0.03"
        return f"({self.room} / ({rate} > 0) unless {as_a_week_ago})"

    def _by_the_week(self) -> str:
        """A weekly cycle cancels out of the mean rate, and one rollout out of the median. It reads 8 days."""
        mean = f"avg_over_time({self._lost(7)}[1d:1h]) / 7"
        median = f"quantile_over_time(0.5, {self._lost(1)}[7d:1h])"
        at_busy_hours = f"clamp_min(quantile_over_time(0.1, {self.room}[7d:1h]), {NEARLY_FULL})"
        return f"{at_busy_hours} / clamp_min({_lesser(mean, median)}, 0)"
