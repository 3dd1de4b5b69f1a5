"""kubecap check."""

from pathlib import Path

import click

from exporter.cli.options import WEB_CONFIG
from exporter.cli.selection import Selection, run, selects_clusters


@click.command()
@selects_clusters
@WEB_CONFIG
@click.option("--offline", is_flag=True, help="Check the config and the kubeconfigs, and contact no cluster.")
def check(selection: Selection, *, web_config: Path | None, offline: bool) -> None:
    """Check the config and each cluster, and name what is missing.

    \b
    Examples:
      kubecap check --all-contexts
      kubecap check --config.file kubecap.yaml --web.config.file web.yaml --offline
    """
    from exporter import logs
    from exporter.cli.check_clusters import check_clusters, check_files
    from exporter.cli.terminal import tell
    from exporter.fleet.config_warnings import config_warnings

    logs.configure("warn", "plain")
    settings = selection.config().load()
    for warning in config_warnings(settings):
        tell("Note", warning)
    if web_config:
        from exporter.web.auth import WebAuth

        WebAuth(web_config)
        click.echo(f"{logs.printable(str(web_config))}: ok")
    with selection.inventory() as inventory:
        if offline:
            run(check_files(inventory, settings))
        click.echo(f"{logs.printable(str(selection.config_file or 'config'))}: ok")
        if not (offline or run(check_clusters(inventory, settings, selection.timing))):
            raise SystemExit(1)
