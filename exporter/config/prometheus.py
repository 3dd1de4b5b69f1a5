"""The key `prometheus`: where history is kept."""

from collections.abc import Callable

from exporter.config.values import Section


class Prometheus(Section, frozen=True):
    url: str

    def anchored(self, resolve: Callable[[str | None], str | None]) -> "Prometheus":  # noqa: ARG002 - it names no file
        """With each path as `resolve` gives it."""
        return self
