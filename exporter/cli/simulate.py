"""kubecap simulate."""

import click


@click.command(hidden=True)
def simulate() -> None:
    """Try an outage or a consolidation on paper."""
    raise click.ClickException("this command is not built yet")
