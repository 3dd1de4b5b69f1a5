"""kubecap pending."""

import click


@click.command(hidden=True)
def pending() -> None:
    """Show what waits for a node, and what would help."""
    raise click.ClickException("this command is not built yet")
