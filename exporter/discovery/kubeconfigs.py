"""Clusters from the contexts of a kubeconfig, or of a folder or glob of them."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from exporter.config import disk
from exporter.config.entries import KubeconfigEntry
from exporter.config.loading import Fingerprint, fingerprint
from exporter.config.values import matches_any
from exporter.discovery.cluster import Cluster, Finder, Found
from exporter.errors import InputError
from exporter.kube.auth.kubeconfig import Kubeconfig, default_paths
from exporter.threads import in_own_thread

_SUFFIXES = (".yaml", ".yml", ".json", ".conf", ".config", ".kubeconfig")
_LEFTOVERS = ("~", ".bak", ".lock", ".orig", ".swp", ".tmp")
_TRY_DEMO = "give --kubeconfig or --config.file, or look around with --demo"

Files = tuple[Path, ...]
"""Merged into one kubeconfig."""


class _Read(Struct, frozen=True):
    fingerprints: Sequence[Fingerprint] = ()
    clusters: Sequence[Cluster] = ()
    problems: Sequence[str] = ()
    failed: bool = False


class KubeconfigFinder(Finder):
    def __init__(self, entry: KubeconfigEntry, *, for_hub: bool = False) -> None:
        self._entry = entry
        self._to_give_a_file = "name the hub's with `kubeconfig`" if for_hub else _TRY_DEMO
        self._to_choose = "`context`" if for_hub else "--context, --all-contexts or `contexts`"
        self._reads: dict[Files, _Read] = {}
        self._path = path = Path(entry.path or "")
        self.subject = f"reading {disk.shown(entry.path or 'the kubeconfig')}"
        self._is_folder = os.path.isdir(entry.path or "")  # noqa: PTH112 - pathlib's raises for a long name
        self.is_live = self._is_folder or (glob.has_magic(str(path)) and not os.path.lexists(path))

    async def find(self) -> Found:
        return await in_own_thread(self._find)

    def _find(self) -> Found:
        self._reads = {files: self._read(files) for files in self._file_sets()}
        reads = self._reads.values()
        problems = [problem for read in reads for problem in read.problems]
        if not self.is_live and any(read.failed for read in reads):
            raise InputError(problems[0])
        return Found([cluster for read in reads for cluster in read.clusters], problems)

    def _file_sets(self) -> list[Files]:
        if not self._entry.path:
            return [self._default_files()]
        if not self.is_live:
            return [(self._path,)]
        try:
            paths = self._path.iterdir() if self._is_folder else _matches(self._path)
            # A mounted Secret keeps its versions in folders whose names start with a dot.
            files = [p for p in paths if not p.name.startswith(".") and not p.name.endswith(_LEFTOVERS)]
            return [(path,) for path in sorted(files) if path.is_file()]
        except OSError as error:
            raise InputError(f"{disk.shown(self._path)}: {error.strerror}") from None

    def _read(self, files: Files) -> _Read:
        before, now = self._reads.get(files, _Read()), [fingerprint(path) for path in files]
        if now == before.fingerprints:
            return before
        try:
            return _Read(now, *_with_last_good(self._clusters(files), before.clusters))
        except InputError as error:
            return _Read(now, before.clusters, [_as_text(str(error))], failed=True)

    def _clusters(self, files: Files) -> list[Cluster]:
        kubeconfig, shown = Kubeconfig.read(files), _as_text(", ".join(map(str, files)))
        contexts = self._contexts(kubeconfig, shown)
        stem = _as_text(files[0].stem if files[0].suffix in _SUFFIXES else files[0].name)
        return [
            Cluster(
                context if self._entry.name_from == "context" else stem,
                kubeconfig.access(context),
                f"context {context!r} of {shown}",
                default_namespace=kubeconfig.namespace(context),
            )
            for context in contexts
        ]

    def _contexts(self, kubeconfig: Kubeconfig, shown: str) -> list[str]:
        available, wanted = kubeconfig.contexts, self._entry.contexts
        if not available:
            raise InputError(f"no cluster found: {shown} has no contexts; {self._to_give_a_file}")
        if wanted:
            # In a folder, each file has only some of the contexts.
            for pattern in () if self.is_live else wanted:
                if not any(matches_any(context, [pattern]) for context in available):
                    raise InputError(f"no context of {shown} matches {pattern!r}; {_choices(available)}")
            return [context for context in available if context and matches_any(context, wanted)]
        if context := usual_context(kubeconfig):
            return [context]
        current = kubeconfig.current
        what = f"its current context {current!r} is not defined" if current else "no current context"
        raise InputError(f"{shown}: {what}; choose with {self._to_choose}; {_choices(available)}")

    def _default_files(self) -> Files:
        tried = default_paths()
        if found := tuple(path for path in tried if os.path.exists(path)):  # noqa: PTH110 - pathlib's raises
            return found
        shown = disk.shown(" or ".join(map(str, tried)))
        raise InputError(
            f"no cluster found: not in a pod, and there is no kubeconfig at {shown}; {self._to_give_a_file}"
        )


def usual_context(kubeconfig: Kubeconfig) -> str | None:
    """The current context, or else the only one."""
    available = kubeconfig.contexts
    chosen = kubeconfig.current or (available[0] if len(available) == 1 else "")
    return chosen if chosen and chosen in available else None


def _with_last_good(read: Sequence[Cluster], before: Sequence[Cluster]) -> tuple[list[Cluster], list[str]]:
    """A file that is cut short can still parse, so a context that turns bad keeps what it last gave."""
    last_good = {cluster.origin: cluster for cluster in before if not cluster.access.refusal}
    clusters, problems = [], []
    for cluster in read:
        if (refusal := cluster.access.refusal) and cluster.origin in last_good:
            clusters.append(last_good[cluster.origin])
            problems.append(f"{cluster.origin}: {refusal.cause}")
        else:
            clusters.append(cluster)
    return clusters, problems


def _matches(pattern: Path) -> list[Path]:
    """Raises OSError if the folder cannot be read. `glob` alone would take it for empty."""
    os.scandir(next(folder for folder in pattern.parents if not glob.has_magic(str(folder)))).close()
    return [Path(path) for path in glob.glob(str(pattern))]  # noqa: PTH207 - the pattern is absolute


def _choices(contexts: Sequence[str]) -> str:
    return f"it has {', '.join(map(repr, contexts[:10]))}{' and more' if len(contexts) > 10 else ''}"


def _as_text(file_name: str) -> str:
    """A file's name need not be UTF-8, but a label and a page must."""
    return os.fsencode(file_name).decode(errors="replace")
