"""The key `recommend`: the numbers of right-sizing."""

from typing import Annotated

from msgspec import Meta

from exporter.config.values import Duration, Nanos, Section

Margin = Annotated[float, Meta(ge=0, le=1000)]
Percent = Annotated[float, Meta(gt=0, le=100)]


class Recommend(Section, frozen=True):
    history: Duration = Duration("14d")
    step: Duration = Duration("5m")
    """cpu is averaged over this long."""
    cpu_percentile: Percent = 95
    cpu_margin_percent: Margin = 15
    memory_margin_percent: Margin = 25
    min_cpu: Nanos = Nanos("10m")
    min_memory: Nanos = Nanos("32Mi")
    min_history: Duration = Duration("1d")
    min_job_runs: Annotated[int, Meta(ge=1)] = 3
    throttled_percent: Percent = 25

    def __post_init__(self) -> None:
        if self.step < 1 or self.history < self.step:
            raise ValueError("step must be at least 1s, and history at least one step")
        if self.cpu_percentile < 50:
            raise ValueError("cpu_percentile must be from 50 to 100, such as 95")
