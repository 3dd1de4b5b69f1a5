"""The `kubecap` command, which is also `kubectl cap`."""

import errno
import io
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from exporter import __version__
from exporter.errors import InputError

_COMMANDS = [
    "serve",
    "check",
    "top",
    "allocations",
    "fit",
    "pending",
    "simulate",
    "recommend",
    "cost",
    "completion",
]


class _Commands(click.Group):
    """Each is in the module of its name, which is imported only when it is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:  # noqa: ARG002 - click's signature
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:  # noqa: ARG002 - as above
        return getattr(import_module(f"exporter.cli.{cmd_name}"), cmd_name) if cmd_name in _COMMANDS else None

    def __call__(self, *args: Any, **settings: Any) -> Any:  # noqa: ANN401 - click's signature
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or numpy starts an idle thread for each core
        # A redirected stdout may otherwise get a code page that has no tree branches.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        name = "kubectl cap" if Path(sys.argv[0]).stem == "kubectl-cap" else "kubecap"
        try:
            return super().__call__(*args, prog_name=name, **settings)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try to write it again at exit
            sys.exit(f"Error: cannot write the output: {error.strerror}")
        except MemoryError:
            sys.exit("Error: out of memory")

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except InputError as error:
            from exporter.logs import printable

            raise click.ClickException(printable(str(error))) from None


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="kubecap", message="%(prog)s %(version)s")
def main() -> None:
    """What many Kubernetes clusters have, what is promised, what is used and what could be had back.

    \b
    Examples:
      kubecap serve --demo
      kubecap top node --all-contexts
      kubecap allocations -g pool -u
      kubecap fit --cpu 2 --memory 4Gi
    """
