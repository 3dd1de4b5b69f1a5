"""Shell completion."""

import click
from click.shell_completion import ShellComplete, get_completion_class

VARIABLE = "_KUBECAP_COMPLETE"


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands in a shell.

    \b
    Examples:
      source <(kubecap completion bash)
      kubecap completion fish > ~/.config/fish/completions/kubecap.fish
    """
    completer = get_completion_class(shell) or ShellComplete
    click.echo(completer(context.find_root().command, {}, "kubecap", VARIABLE).source())
