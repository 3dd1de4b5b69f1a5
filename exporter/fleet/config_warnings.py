"""What is valid in a config, but is probably a mistake."""

from collections.abc import Iterator

from exporter.config.settings import Settings
from exporter.config.values import matches_any
from exporter.kube.kinds.table import KINDS
from exporter.metrics.exposition import idle_globs


def config_warnings(settings: Settings) -> Iterator[str]:
    for glob in idle_globs(settings.drop):
        yield f"drop: {glob!r} matches no family"
    for glob in settings.skip_sources:
        if not any(matches_any(kind.source, [glob]) for kind in KINDS if not kind.required):
            yield f"skip_sources: {glob!r} matches no optional source"
