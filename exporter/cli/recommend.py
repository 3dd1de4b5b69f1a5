"""kubecap recommend."""

import click


@click.command(hidden=True)
def recommend() -> None:
    """Say what each container should request."""
    raise click.ClickException("this command is not built yet")
