"""Right-sizing, from the clusters as they were read and a Prometheus for each."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, field, structs

from exporter.capacity.assessment import Assessment
from exporter.capacity.cost import PRICED_KINDS
from exporter.history.locate import Locator
from exporter.history.promql import NO_SERVER, Server, Window
from exporter.history.rows import Row
from exporter.history.sizer import Sizer
from exporter.history.sources import SourceName
from exporter.history.splitting import Progress
from exporter.history.templates import TEMPLATES
from exporter.history.workloads import subjects_of
from exporter.kube.kinds.kind import Kind
from exporter.kube.kinds.scope import Requests, Scope
from exporter.kube.kinds.table import HPAS, LIMIT_RANGES, PODS, VPAS
from exporter.model.grouping import group
from exporter.model.human import some_of
from exporter.model.quantity import Amounts
from exporter.queries.query import Result

ContainerKey = tuple[str, str, str, str, str]
"""Cluster, namespace, workload kind, workload and container."""


class Recommendations(Result):
    rows: list[Row] = field(default_factory=list)
    """By cluster, namespace, workload and container."""

    def note_withheld(self) -> None:
        """For an answer that does not show each row's reason."""
        if withheld := sum(row.recommended is None for row in self.rows):
            self.notes.append(
                f"{withheld:,} of {len(self.rows):,} requests stay; the table of `kubecap recommend` says why"
            )

    def requests(self) -> dict[ContainerKey, Amounts]:
        """What is withheld is left out."""
        found: dict[ContainerKey, dict[str, int]] = {}
        for row in self.rows:
            if row.recommended is not None:
                key = (
                    row.cluster,
                    row.subject.namespace,
                    row.subject.kind,
                    row.subject.name,
                    row.container.name,
                )
                found.setdefault(key, {})[row.resource] = row.recommended
        return dict(found)


class Sizing(Struct, frozen=True, kw_only=True):
    """The question."""

    namespaces: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    history: float | None = None
    source: SourceName | None = None
    patches: bool = False
    among_others: bool = False
    """There are more clusters than were read."""

    def reads(self, scope: Scope) -> Requests:
        # Each Deployment keeps ten ReplicaSets, so those are read only where a bare one may need a patch.
        templates = [kind for name, kind in TEMPLATES.items() if self.patches or name != "ReplicaSet"]
        kinds: list[Kind[Any]] = [PODS, HPAS, VPAS, LIMIT_RANGES, *templates]
        requests = scope.requests(kinds, self.namespaces)
        # A team that may not list nodes still gets advice, without savings.
        nodes = [structs.replace(each, optional=True) for each in scope.requests(PRICED_KINDS)]
        return [*requests, *nodes] if requests else []

    async def answer(
        self,
        clusters: Sequence[tuple[Scope, Assessment]],
        servers: Mapping[str, Server],
        now: int,
        progress: Progress,
    ) -> Recommendations:
        """`servers` are by cluster."""
        result, users = Recommendations(), Counter(servers.values())
        sizers = []
        for scope, assessment in clusters:
            subjects = subjects_of(assessment, self.namespaces, self.names)
            if subjects.chosen and (server := servers.get(scope.cluster)):
                is_alone = users[server] == 1 and not self.among_others
                rules = scope.settings.recommend
                window = Window(now - int(self.history or rules.history), now)
                locator = Locator(server, scope.cluster, scope.settings, subjects, window, is_alone)
                sizers.append(Sizer(scope, assessment, locator))
            elif subjects.chosen:
                result.errors.append(f"{scope.cluster}: {NO_SERVER}")
        await asyncio.gather(*(each.locate(self.source) for each in sizers))
        _refuse_shared_series(sizers)
        await asyncio.gather(*(each.read(progress, by_name=bool(self.names)) for each in sizers))
        for each in sizers:
            result.rows += each.rows()
            result.notes += [f"{each.cluster}: {note}" for note in each.notes()]
            result.errors += [f"{each.cluster}: {error}" for error in each.errors()]
        if not (sizers or result.errors) and any("pods" in each.snapshot.known for _, each in clusters):
            which = f" named {', '.join(self.names)}" if self.names else ""
            where = f" in {', '.join(self.namespaces)}" if self.namespaces else ""
            (result.errors if self.names else result.notes).append(f"found no workloads{which}{where}")
        return result


def _refuse_shared_series(sizers: Sequence[Sizer]) -> None:
    """The same series are never taken for two clusters."""
    located = [(each, each.source) for each in sizers if each.source]
    for alike in group(located, lambda pair: (pair[0].locator.server, *pair[1].cluster.items())).values():
        names = some_of([each.cluster for each, _ in alike])
        for each, source in alike:
            if len(alike) > 1 and each.cluster not in source.cluster.values():
                each.refuse(f"no label in Prometheus tells the series of {names} apart")
