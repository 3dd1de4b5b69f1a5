"""What kubectl runs, as `kubectl_complete-cap`, with the words so far."""

import sys

import click
from click.shell_completion import ShellComplete

from exporter.cli.completion import VARIABLE
from exporter.cli.main import main

_NO_FILES = 4  # of the directives that end an answer to kubectl


def complete() -> None:
    *words, incomplete = sys.argv[1:] or [""]
    if incomplete.startswith("-") and "=" in incomplete:
        flag, _, incomplete = incomplete.partition("=")
        words.append(flag)
    items = ShellComplete(main, {}, "kubecap", VARIABLE).get_completions(words, incomplete)
    plain = [item.value for item in items if item.type == "plain"]
    click.echo("\n".join([*plain, f":{_NO_FILES if len(plain) == len(items) else 0}"]))
