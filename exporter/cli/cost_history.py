"""`kubecap cost` over a period. It reads no cluster, so those that are gone count too."""

import time

import click
from click.core import ParameterSource

from exporter.cli.options import Target
from exporter.cli.read_clusters import read_clusters
from exporter.cli.recommend_history import at_url, configured, connected
from exporter.cli.selection import run
from exporter.cli.terminal import progress
from exporter.errors import InputError
from exporter.history.cost import Spending
from exporter.history.promql import NO_SERVER, Window
from exporter.history.splitting import Progress
from exporter.queries.cost import Cost
from exporter.queries.cost_table import Table, levels_of


def spent(target: Target, query: Cost, period: tuple[int, int], url: str | None) -> Table:
    selection, state = target.selection, Progress()
    if target.files:
        raise click.UsageError("--file has no history; choose among Prometheus's clusters with -C")
    if click.get_current_context().get_parameter_source("urls") is ParameterSource.COMMANDLINE:
        raise click.UsageError("--server has no history; give --prometheus.url")
    if "pool" in query.groups and query.needs_pods:
        raise click.UsageError("history does not say in which pool a pod ran: group by one or the other")
    settings = selection.config().load()
    spending = Spending(
        period=Window(*period),
        levels=levels_of(query.groups),
        namespaces=query.namespaces,
        clusters=target.only or selection.contexts,
        cluster_label=settings.cluster_label,
    )
    if selection.demo and url is None:
        from exporter.demo.history import SimulatedHistory

        simulated = SimulatedHistory(read_clusters(target, query.reads).clusters, int(time.time()))
        return run(spending.answer([simulated], state))
    configs = configured(settings)
    if url is not None:
        configs = [each for each in configs if at_url(each, url) is each] or [at_url(None, url)]
    if not configs:
        raise InputError(NO_SERVER)

    async def answer() -> Table:
        async with connected(configs, target) as servers:
            return await spending.answer(list(dict.fromkeys(servers)), state)

    with progress(state.__str__):
        return run(answer())
