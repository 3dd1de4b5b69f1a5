"""kubecap cost."""

import click


@click.command(hidden=True)
def cost() -> None:
    """Show what clusters, pools and teams cost."""
    raise click.ClickException("this command is not built yet")
