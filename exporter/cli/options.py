"""Types of flag that several commands have, and the flags of those that read clusters once."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
from click.shell_completion import CompletionItem

from exporter.cli.selection import Selection, selects_clusters

INPUT_FILE = click.Path(allow_dash=True, path_type=Path)
WEB_CONFIG = click.option(
    "--web.config.file",
    "web_config",
    type=click.Path(path_type=Path),
    help="TLS and passwords, in the format of Prometheus's exporters.",
)


class Parsed(click.ParamType[Any]):
    """What `parse` makes of the text. Its ValueError says what is wrong."""

    def __init__(self, name: str, parse: Callable[[str], object], hints: tuple[str, ...] = ()) -> None:
        self.name, self._parse, self._hints = name, parse, hints

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> object:
        try:
            return self._parse(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)

    def shell_complete(
        self, _ctx: click.Context, _param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        before, comma, last = incomplete.rpartition(",")
        return [CompletionItem(before + comma + hint) for hint in self._hints if hint.startswith(last)]


def list_option(
    *names: str,
    metavar: str,
    parse: Callable[[str], object] = str,
    hints: tuple[str, ...] = (),
    **settings: Any,  # noqa: ANN401 - click's
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A flag that takes commas or repeats, and gives one tuple."""

    def parse_all(text: str) -> list[object]:
        return [parse(word) for word in map(str.strip, text.split(",")) if word]

    return click.option(
        *names,
        type=Parsed(metavar, parse_all, hints),
        multiple=True,
        callback=lambda _context, _option, lists: tuple(item for items in lists for item in items),
        **settings,
    )


def output_option(*formats: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    choices = click.Choice(["table", *formats])
    return click.option("-o", "--output", type=choices, default="table", show_default=True)


def one_of(word: str, choices: tuple[str, ...]) -> str:
    if word not in choices:
        raise ValueError(f"{word!r} is not one of {', '.join(choices)}")
    return word


def group_option(
    levels: tuple[str, ...], default: str
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """`-g`, which also takes `label:KEY`."""
    choices = (*levels, "label:KEY")

    def parse(word: str) -> str:
        return word if re.fullmatch(r"label:[\w./-]+", word) else one_of(word.lower(), choices)

    text = f"The levels, of {', '.join(choices)}.  [default: {default}]"
    return list_option("-g", "--group-by", "groups", metavar="groups", parse=parse, hints=levels, help=text)


def namespace_name(text: str) -> str:
    from exporter.config.entries import check_namespace

    check_namespace(text)
    return text


def _selector_text(text: str) -> str:
    from exporter.config.values import SelectorText

    return str(SelectorText(text))


def _seconds(text: str) -> float:
    from exporter.config.values import Duration

    return Duration(text)


SELECTOR = Parsed("selector", _selector_text)
DURATION = Parsed("duration", _seconds)


@dataclass(frozen=True, repr=False)
class Servers:
    urls: tuple[str, ...] = ()
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None


@dataclass(frozen=True)
class Target:
    """The clusters, the files or the running kubecaps that a command reads once."""

    selection: Selection
    files: tuple[Path, ...]
    only: tuple[str, ...]
    timeout: float | None
    servers: Servers = Servers()


def reads_once(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags, and passes them on as the first argument."""

    @selects_clusters
    @list_option("-C", "--clusters", "only", metavar="names", help="Only these of the clusters. Takes globs.")
    @click.option(
        "--file",
        "files",
        type=INPUT_FILE,
        multiple=True,
        help="A cluster as `kubectl get nodes,pods -A -o json` saved it, or - for stdin. Repeatable.",
    )
    @click.option("--timeout", type=DURATION, help="Give up on a cluster after this long.")
    @functools.wraps(command)
    def with_target(
        selection: Selection,
        *,
        files: tuple[Path, ...],
        only: tuple[str, ...],
        timeout: float | None,
        **options: object,
    ) -> None:
        if files and (selection.demo or selection.names_clusters):
            raise click.UsageError(
                "--file does not go with --demo, --kubeconfig, --context or --all-contexts"
            )
        command(Target(selection, files, only, timeout), **options)

    return with_target


def _server_url(text: str) -> str:
    """The error does not quote it, as it may hold a password."""
    if not re.fullmatch(
        r"https?://(?:[^/\s]*@)?(?:[\w.-]+|\[[0-9a-fA-F:]+])(?::[0-9]{1,5})?(?:/[\w./~%:-]*)?", text
    ):
        raise ValueError("expected a URL such as http://127.0.0.1:19817")
    return text


def asks_server(command: Callable[..., None]) -> Callable[..., None]:
    """Goes under `reads_once`, for a command that a running kubecap can answer."""

    @click.option(
        "--server",
        "urls",
        type=Parsed("url", _server_url),
        multiple=True,
        envvar="KUBECAP_SERVER",
        help="Ask a running kubecap in place of the clusters. Repeat it for shards. Also KUBECAP_SERVER.",
    )
    @click.option("--server.ca-file", "ca_file", type=click.Path(), help="The CA of its certificate.")
    @click.option("--server.cert-file", "cert_file", type=click.Path(), help="A client certificate for it.")
    @click.option("--server.key-file", "key_file", type=click.Path(), help="That certificate's key.")
    @functools.wraps(command)
    def with_servers(target: Target, **options: Any) -> None:  # noqa: ANN401 - click's values
        servers = Servers(**{name: options.pop(name) for name in Servers.__dataclass_fields__})
        if servers.urls and (target.files or target.selection != Selection()):
            if click.get_current_context().get_parameter_source("urls") is not ParameterSource.ENVIRONMENT:
                raise click.UsageError("--server has its own clusters and config; choose among them with -C")
            servers = Servers()
        command(replace(target, servers=servers), **options)

    return with_servers
