"""The flags with which every command chooses its config and clusters."""

import contextlib
import functools
import sys
from collections.abc import Callable, Coroutine, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from exporter.open_files import raise_open_file_limit

if TYPE_CHECKING:
    from exporter.config.loading import ConfigSource
    from exporter.discovery.inventory import Inventory
    from exporter.timing import Timing

T = TypeVar("T")


def _contexts(context: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    from exporter.errors import InputError
    from exporter.kube.auth.kubeconfig import Kubeconfig, default_paths

    given = context.params.get("kubeconfig")
    paths = [Path(given)] if isinstance(given, str) else default_paths()
    try:
        kubeconfig = Kubeconfig.read([path for path in paths if path.is_file()])
    except InputError:
        return []
    return [name for name in kubeconfig.contexts if name.startswith(incomplete) and name.isprintable()]


_OPTIONS = (
    click.option(
        "--config.file", "config_file", type=click.Path(path_type=Path), help="A kubecap config file."
    ),
    click.option("--kubeconfig", type=click.Path(), help="A kubeconfig, or a folder or glob of them."),
    click.option(
        "--context",
        "contexts",
        multiple=True,
        metavar="NAME",
        shell_complete=_contexts,
        help="A context, or a glob. Repeatable.",
    ),
    click.option("--all-contexts", is_flag=True, help="Every context of the kubeconfig."),
    click.option("--demo", is_flag=True, help="A simulated fleet of three clusters."),
)


@dataclass(frozen=True)
class Selection:
    config_file: Path | None = None
    kubeconfig: str | None = None
    contexts: tuple[str, ...] = ()
    all_contexts: bool = False
    demo: bool = False

    @property
    def timing(self) -> "Timing":
        """Whoever calls the command as a function may pass a Timing as click's `obj`."""
        from exporter.timing import Timing

        return click.get_current_context().find_object(Timing) or Timing()

    @property
    def names_clusters(self) -> bool:
        return bool(self.kubeconfig or self.contexts or self.all_contexts)

    def config(self, *defaults: Mapping[str, Any], **flags: object) -> "ConfigSource":
        """The file overrides `defaults`, and `flags` that are not None override the file."""
        from exporter.config.loading import ConfigSource

        if self.demo:
            from exporter.demo import CONFIG

            defaults = (CONFIG, *defaults)
        if self.names_clusters:
            contexts = ("*",) if self.all_contexts else self.contexts
            flags["clusters"] = [{"from": "kubeconfig", "path": self.kubeconfig, "contexts": contexts}]
        return ConfigSource(self.config_file, defaults, {key: v for key, v in flags.items() if v is not None})

    @contextlib.contextmanager
    def inventory(self, only_name: str | None = None) -> Iterator["Inventory"]:
        """The demo, if it is chosen, runs for as long as this is open."""
        from exporter.discovery.cluster import Cluster
        from exporter.discovery.inventory import Inventory
        from exporter.discovery.sharding import Shard
        from exporter.kube.auth.cluster_config import ClusterConfig

        if not self.demo:
            flags = click.get_current_context().params  # only `serve` has shards
            shard = Shard.parse(flags.get("shard"), flags.get("total_shards", 1))
            yield Inventory(only_name=only_name, timing=self.timing, shard=shard)
            return
        from exporter.demo import running

        with running() as fleet:
            yield Inventory(
                [Cluster(c.name, ClusterConfig(c.url), "the demo", dict(c.labels)) for c in fleet], only_name
            )


def selects_clusters(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags, and passes them on as the first argument."""

    @functools.wraps(command)
    def with_selection(**options: Any) -> None:  # noqa: ANN401 - click's values
        selection = Selection(**{name: options.pop(name) for name in Selection.__dataclass_fields__})
        if selection.demo and selection.names_clusters:
            raise click.UsageError("--demo does not go with --kubeconfig, --context or --all-contexts")
        command(selection, **options)

    decorated: Callable[..., None] = with_selection
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def run(work: Coroutine[Any, Any, T]) -> T:
    raise_open_file_limit()
    if sys.platform == "win32":
        import asyncio

        return asyncio.run(work)
    import uvloop

    return uvloop.run(work)
