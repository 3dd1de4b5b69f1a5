"""kubecap serve."""

import signal
import sys
from pathlib import Path

import click

from exporter.cli.options import DURATION, WEB_CONFIG
from exporter.cli.selection import Selection, run, selects_clusters


@click.command()
@selects_clusters
@click.option(
    "--web.listen-address",
    "address",
    default="127.0.0.1:19817",
    envvar="KUBECAP_LISTEN_ADDRESS",
    metavar="HOST:PORT",
    show_default=True,
    help="Where to listen. An empty host is every interface.",
)
@WEB_CONFIG
@click.option(
    "--web.enable-metrics-api",
    "metrics_api",
    is_flag=True,
    help="Also serve the whole fleet's usage as one metrics.k8s.io.",
)
@click.option(
    "--web.allow-all-queries",
    "all_queries",
    is_flag=True,
    help="Show every pod, and simulate on request, for clients that have not logged in too.",
)
@click.option("--cluster.name", "name", metavar="NAME", help="What to call the cluster, if there is one.")
@click.option(
    "--detail",
    type=click.Choice(["namespace", "workload", "pod", "container"]),
    help="The finest level to export.  [default: workload]",
)
@click.option("--interval", type=DURATION, help="How often to poll usage and refresh.  [default: 15s]")
@click.option(
    "--shard", metavar="N|POD", help="This shard's number from 0, or its pod's name in a StatefulSet."
)
@click.option(
    "--total-shards", type=click.IntRange(1, 1000), default=1, metavar="N", help="How many shards there are."
)
@click.option(
    "--log.level", "log_level", type=click.Choice(["debug", "info", "warn", "error"]), default="info"
)
@click.option("--log.format", "log_format", type=click.Choice(["logfmt", "json"]), default="logfmt")
def serve(
    selection: Selection,
    *,
    address: str,
    web_config: Path | None,
    metrics_api: bool,
    all_queries: bool,
    name: str | None,
    detail: str | None,
    interval: float | None,
    shard: str | None,
    total_shards: int,
    log_level: str,
    log_format: str,
) -> None:
    """Run the exporter.

    \b
    Examples:
      kubecap serve --demo
      kubecap serve --all-contexts
      kubecap serve --config.file kubecap.yaml --web.listen-address :19817
    """
    # These hold until the event loop handles signals. SIGHUP can be ignored, as the config is read next.
    signal.signal(getattr(signal, "SIGHUP", signal.SIGTERM), signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

    from exporter import logs
    from exporter.discovery.sharding import Shard
    from exporter.fleet.daemon import Daemon
    from exporter.web import server

    if metrics_api and total_shards > 1:
        raise click.UsageError(
            "--web.enable-metrics-api needs the whole fleet, so it does not go with shards"
        )
    logs.configure(log_level, log_format)
    host, port = server.parse_address(address)
    auth = server.make_auth(web_config, host, metrics_api=metrics_api)
    config = selection.config(detail=detail, interval=interval)
    with selection.inventory(name) as inventory:
        daemon = Daemon(config, inventory, Shard.parse(shard, total_shards), selection.timing)
        run(server.serve(daemon, (host, port), auth, metrics_api=metrics_api, all_queries=all_queries))
