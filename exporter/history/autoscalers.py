"""Where an autoscaler makes advice on a request wrong, or beside the point."""

from exporter.capacity.hpas import by_target
from exporter.config.values import matches_any
from exporter.history.workloads import Subject
from exporter.kube.kinds.scope import Scope
from exporter.kube.kinds.table import HPAS, VPAS
from exporter.model.grouping import group
from exporter.model.snapshot import Snapshot

_NEVER_SCALED = ("DaemonSet", "CronJob", "Job")


class Autoscalers:
    def __init__(self, scope: Scope, snapshot: Snapshot) -> None:
        self._hpas = by_target(snapshot)
        vpas = (VPAS.records(snapshot) or {}).values()
        self._vpas = group(vpas, lambda each: (each.namespace, each.target_kind, each.target_name))
        self._snapshot = snapshot
        self._skipped = scope.settings.skip_sources
        self._unreadable = {(each.source, each.key.partition("/")[0]) for each in snapshot.unreadable}

    def are_unknown(self, source: str, subject: Subject) -> bool:
        """Whoever lists a source in `skip_sources` says that it does not matter."""
        if matches_any(source, self._skipped) or (source == HPAS.source and subject.kind in _NEVER_SCALED):
            return False
        return (
            source not in self._snapshot.known
            or subject.namespace in self._snapshot.lost_namespaces.get(source, ())
            or (source, subject.namespace) in self._unreadable
        )

    def obstacle(self, subject: Subject, container: str, resource: str) -> str:
        targets = [(subject.namespace, subject.kind, subject.name)]
        if subject.template and subject.template.owner:  # an operator's object is scaled in its place
            targets.append((subject.namespace, *subject.template.owner))
        for vpa in (each for target in targets for each in self._vpas.get(target, ())):
            if vpa.sizes(container, resource):
                return f"VPA {vpa.name} sizes it"
        for hpa in (each for target in targets for each in self._hpas.get(target, ())):
            if any(each.resource == resource and each.container in ("", container) for each in hpa.targets):
                return f"HPA {hpa.name} scales on its utilization"
        if self.are_unknown(HPAS.source, subject):
            return "cannot tell whether an HPA scales on it"
        return "cannot tell whether a VPA sizes it" if self.are_unknown(VPAS.source, subject) else ""
