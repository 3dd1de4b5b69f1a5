"""kubecap cost."""

import re
import time
from datetime import UTC, datetime

import click

from exporter.cli.options import (
    Parsed,
    Target,
    asks_server,
    group_option,
    list_option,
    namespace_name,
    output_option,
    reads_once,
)
from exporter.cli.recommend_options import PERIOD, prometheus_url


def _month(text: str) -> tuple[int, int]:
    """Its start, and its end or else the present."""
    if not (found := re.fullmatch(r"(2[0-9]{3})-(0?[1-9]|1[0-2])", text)):
        raise ValueError(f"{text!r} is not a month such as 2026-12")
    year, month, now = int(found[1]), int(found[2]), int(time.time())
    start = int(datetime(year, month, 1, tzinfo=UTC).timestamp())
    end = int(datetime(year + month // 12, month % 12 + 1, 1, tzinfo=UTC).timestamp())
    if start >= now:
        raise ValueError(f"{text} has not begun")
    return start, min(end, now)


@click.command()
@reads_once
@asks_server
@group_option(("cluster", "pool", "namespace", "workload"), "cluster,namespace")
@list_option("-n", "--namespace", "namespaces", metavar="names", parse=namespace_name, help="Only these.")
@click.option("--since", type=PERIOD, help="Sum the history of so long ago until now, such as 30d.")
@click.option("--month", type=Parsed("yyyy-mm", _month), help="Sum the history of this month, in UTC.")
@prometheus_url
@output_option("json", "csv")
def cost(
    target: Target,
    *,
    groups: tuple[str, ...],
    namespaces: tuple[str, ...],
    since: float | None,
    month: tuple[int, int] | None,
    prometheus_url: str | None,
    output: str,
) -> None:
    """Show what clusters, pools and teams cost.

    At the present rate, or over a past period. These are estimates from the config's `prices`, not a bill.

    \b
    Examples:
      kubecap cost --demo
      kubecap cost --config.file kubecap.yaml -g label:team,namespace
      kubecap cost --prometheus.url http://localhost:9090 --month 2026-12 -o csv
    """
    from exporter.cli.ask import ask
    from exporter.cli.cost_output import show
    from exporter.queries.cost import Cost

    try:
        query, now = Cost(groups=groups, namespaces=namespaces), int(time.time())
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    if since and month:
        raise click.UsageError("--since does not go with --month")
    if period := (now - int(since), now) if since else month:
        from exporter.cli.cost_history import spent

        show(spent(target, query, period, prometheus_url), output)
    elif prometheus_url:
        raise click.UsageError("--prometheus.url needs --since or --month")
    else:
        show(ask(target, query), output)
