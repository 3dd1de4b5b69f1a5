"""Settings from their layers: the command's own defaults, then the file, then flags."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from exporter.config import disk, documents
from exporter.config.entries import AnyEntry, ArgoCDEntry, HubEntry, KubeconfigEntry
from exporter.config.settings import Settings

MAX_CONFIG_BYTES = 2**20

Fingerprint = tuple[int, ...]


class ConfigSource(Struct, frozen=True):
    file: Path | None = None
    defaults: Sequence[Mapping[str, Any]] = ()
    flags: Mapping[str, Any] = {}

    def load(self) -> Settings:
        """Raises InputError."""
        data: Mapping[str, Any] = {}
        for layer in (*self.defaults, self._read(), self.flags):
            data = _overlay(data, layer)
        settings = documents.convert(data, Settings, str(self.file or "flags"))
        in_file = self.file.absolute().parent if self.file else Path()
        of_clusters = _resolver(Path() if "clusters" in self.flags else in_file)
        return structs.replace(
            settings,
            clusters=tuple(_anchored(each, of_clusters) for each in settings.clusters),
            prometheus=settings.prometheus and settings.prometheus.anchored(_resolver(in_file)),
        )

    def is_blank(self) -> bool:
        return self.file is not None and not self._read()

    def _read(self) -> Mapping[str, Any]:
        if self.file is None:
            return {}
        return documents.parse(disk.read_bytes(self.file, MAX_CONFIG_BYTES), dict[str, Any], str(self.file))


def fingerprint(path: Path) -> Fingerprint:
    """Changes when the file does, or a symlink on the way to it. A pipe, which reads once, never changes."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns) if path.is_file() else (0,)


def _overlay(base: Mapping[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**base, **layer}
    for key in ("reclaim", "prometheus", "recommend"):
        if isinstance(base.get(key), dict) and isinstance(layer.get(key), dict):
            merged[key] = base[key] | layer[key]
    return merged


def _resolver(folder: Path) -> Callable[[str | None], str | None]:
    """Paths in a config file are relative to it."""
    return lambda path: path and str(folder / os.path.expanduser(path))  # noqa: PTH111 - pathlib's raises for an unknown user


def _anchored(entry: AnyEntry, resolve: Callable[[str | None], str | None]) -> AnyEntry:
    entry = structs.replace(entry, prometheus=entry.prometheus and entry.prometheus.anchored(resolve))
    if isinstance(entry, KubeconfigEntry):
        return structs.replace(entry, path=resolve(entry.path))
    if isinstance(entry, ArgoCDEntry):
        logins = (
            structs.replace(each, certificate_authority=resolve(each.certificate_authority))
            for each in entry.logins
        )
        entry = structs.replace(entry, logins=tuple(logins))
    if isinstance(entry, HubEntry):
        return structs.replace(entry, kubeconfig=resolve(entry.kubeconfig))
    return entry
