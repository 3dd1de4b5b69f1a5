"""The flags of the commands that read history."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import click

from exporter.cli.options import DURATION, Parsed

_LONGEST_PERIOD = 5 * 366 * 86400


def _url(text: str) -> str:
    from exporter.config.prometheus import check_prometheus_url

    check_prometheus_url(text)
    return text


def _period(text: str) -> float:
    seconds: float = DURATION.convert(text, None, None)  # type: ignore[assignment]
    if text[-1].isdigit() or not 1 <= seconds <= _LONGEST_PERIOD:
        raise ValueError(f"{text!r} is not a period with its unit, such as 12h or 14d, of at most five years")
    return seconds


PERIOD = Parsed("duration", _period)
prometheus_url = click.option(
    "--prometheus.url",
    "prometheus_url",
    type=Parsed("url", _url),
    help="Where history is kept, in place of the config's `prometheus`.",
)


@dataclass(frozen=True)
class HistoryFlags:
    url: str | None = None
    cluster: str | None = None
    seconds: float | None = None
    source: Literal["cadvisor", "kubecap"] | None = None


def history_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags of right-sizing, and passes them on as `history`. It goes below `reads_once`."""

    @prometheus_url
    @click.option(
        "--prometheus.cluster",
        "prometheus_cluster",
        metavar="NAME",
        help="The cluster's label there, if it cannot be found out. '' is series with none.",
    )
    @click.option("--history", type=PERIOD, help="How far back to look.  [default: 14d]")
    @click.option(
        "--source",
        type=click.Choice(["cadvisor", "kubecap"]),
        help="Whose series to read.  [default: cAdvisor's, where they exist]",
    )
    @functools.wraps(command)
    def with_history(*args: object, **options: Any) -> None:  # noqa: ANN401 - click's values
        flags = [options.pop(name) for name in ("prometheus_url", "prometheus_cluster", "history", "source")]
        command(*args, history=HistoryFlags(*flags), **options)

    return with_history
