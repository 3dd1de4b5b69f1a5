"""From a workload of a manifest to the pods that it would make in one cluster."""

import math
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct, structs

from exporter.capacity.assessment import Assessment
from exporter.kube.kinds.controllers import Workload
from exporter.kube.kinds.priority_classes import PriorityClass
from exporter.kube.kinds.table import HPAS, VOLUME_CLAIMS
from exporter.model.grouping import group
from exporter.model.records import Pod
from exporter.model.scheduling import Spread
from exporter.model.selectors import Labels, Toleration
from exporter.placement.devices import DeviceClaims
from exporter.placement.lookup import Findings
from exporter.placement.new_pods import NewPod, new_pod
from exporter.placement.nodes import Nodes
from exporter.placement.replica import EACH_NODE, Confinement, Exclusive, Replica, by_name
from exporter.placement.residents import workload_of

_UNSCALED = ("Pod", "Job", "CronJob", "DaemonSet", "")
_JOB_LABELS = (
    "job-name",
    "batch.kubernetes.io/job-name",
    "controller-uid",
    "batch.kubernetes.io/controller-uid",
)
_REVISION_LABELS = {
    "Deployment": ("pod-template-hash",),
    "Rollout": ("rollouts-pod-template-hash",),
    "StatefulSet": ("controller-revision-hash",),
    "DaemonSet": ("controller-revision-hash",),
    "Job": _JOB_LABELS,
    "CronJob": _JOB_LABELS,
}
_DAEMON_TOLERATIONS = tuple(
    Toleration(f"node.kubernetes.io/{key}", "Exists", effect=effect)
    for effect, keys in {
        "NoExecute": ("not-ready", "unreachable"),
        "NoSchedule": ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"),
    }.items()
    for key in keys
)
_WITHOUT_NETWORK = Toleration("node.kubernetes.io/network-unavailable", "Exists", effect="NoSchedule")


class Plan(Struct, frozen=True, eq=False):
    workload: Workload
    """With its namespace."""
    pods: list[tuple[NewPod, int]]
    """The first is its usual pod. The others are a StatefulSet's that have volumes already."""
    replaced: Sequence[Pod]
    is_new: bool
    findings: Findings

    @property
    def usual(self) -> Replica:
        return self.pods[0][0].replica

    @property
    def priority(self) -> PriorityClass:
        return self.pods[0][0].priority

    @property
    def is_uniform(self) -> bool:
        """Any of its pods can stand in for another."""
        return len(self.pods) == 1 and self.workload.kind != "DaemonSet"

    @property
    def replicas(self) -> int:
        return sum(count for _, count in self.pods)

    @property
    def surge(self) -> int:
        """How many more than `replicas` a rolling update may run."""
        return math.ceil(self._share(self.workload.max_surge))

    @property
    def unavailable(self) -> int:
        """How many fewer it may run."""
        return math.floor(self._share(self.workload.max_unavailable))

    def _share(self, text: str) -> float:
        return self.replicas * int(text[:-1]) / 100 if text.endswith("%") else int(text)


class Planner:
    def __init__(self, assessment: Assessment, claims: DeviceClaims, workloads: Sequence[Workload]) -> None:
        self._assessment, self._claims, self._lookup = assessment, claims, claims.lookup
        namespaces = {each.namespace for each in workloads}
        pods = [pod for pod in assessment.snapshot.pods if pod.template.namespace in namespaces]
        self._running = group(pods, workload_of)
        self._naming = Counter((w.namespace, name) for w in workloads for name in w.template.resource_claims)
        lasting = [w for w in workloads if not w.hooks and w.kind not in ("Pod", "Job", "CronJob")]
        is_upgrade = any((w.namespace, w.kind, w.name) in self._running for w in lasting)
        self.events = ("upgrade",) if is_upgrade else ("install",) if lasting else ("install", "upgrade")
        """What applying the manifest is to Helm. Both, if nothing shows which."""

    def runs(self, workload: Workload) -> bool:
        return not workload.hooks or any(hook.endswith(self.events) for hook in workload.hooks)

    def plan(self, workload: Workload, more: int | None) -> Plan:
        """With `more`, so many are added to those that run. Otherwise they are replaced."""
        findings, template = Findings(), workload.template
        running = self._running.get((workload.namespace, workload.kind, workload.name), [])
        staying = [pod for pod in running if not pod.terminating]
        adds = more is not None and workload.kind != "DaemonSet"
        template = structs.replace(template, labels=_labels(workload, staying if adds else []))
        base = Replica({})
        if workload.kind == "DaemonSet":
            extra = _DAEMON_TOLERATIONS + (_WITHOUT_NETWORK,) * template.host_network
            scheduling = structs.replace(
                template.scheduling, spread=tuple(_of_one_node(template.scheduling.spread))
            )
            template = structs.replace(
                template, tolerations=template.tolerations + extra, scheduling=scheduling
            )
            base, count = self._one_on_each_node(structs.replace(workload, template=template))
        else:
            count = self._replicas(workload, len(staying), findings) if more is None else more
        workload, count = structs.replace(workload, template=template), count if self.runs(workload) else 0
        is_alone = count <= 1 and all(
            self._naming[workload.namespace, n] == 1 for n in template.resource_claims
        )

        def pod(ordinal: int | None) -> NewPod:
            return new_pod(workload, ordinal, base, self._claims, findings, has_claims_to_itself=is_alone)

        if workload.claim_templates:  # a saved file may lack the claims that tie its pods to their zones
            for name in [name for each in running for name in each.volume_claims]:
                self._lookup.named(VOLUME_CLAIMS, f"{workload.namespace}/{name}", findings)
        first = workload.first_ordinal + (len(staying) if adds else 0)
        own = [
            (pod(ordinal), 1)
            for ordinal in self._with_volumes(workload, findings)
            if 0 <= ordinal - first < count
        ]
        pods = [(pod(None), count - len(own)), *own]
        return Plan(workload, pods, [] if adds else running, not running, findings if count else Findings())

    def _replicas(self, workload: Workload, running: int, findings: Findings) -> int:
        # Applying a manifest with no count leaves the present one.
        count = (running or 1) if workload.replicas is None else workload.replicas
        if workload.kind in _UNSCALED or not count:  # no HPA scales up from zero
            return count
        for hpa in self._lookup.all_of(HPAS, workload.namespace, findings).values():
            if (hpa.target_kind, hpa.target_name) == (workload.kind, workload.name):
                count = min(max(count, running, hpa.min_replicas), hpa.max_replicas)
        return count

    def _with_volumes(self, workload: Workload, findings: Findings) -> list[int]:
        """The ordinals for which a StatefulSet finds a claim."""
        if not workload.claim_templates:
            return []
        starts = {f"{workload.namespace}/{name}-{workload.name}" for name in workload.claim_templates}
        keys = (
            key.rpartition("-") for key in self._lookup.all_of(VOLUME_CLAIMS, workload.namespace, findings)
        )
        return sorted(
            {int(end) for start, _, end in keys if start in starts and end.isascii() and end.isdigit()}
        )

    def _one_on_each_node(self, workload: Workload) -> tuple[Replica, int]:
        """The controller chooses by the template, before admission adds anything."""
        template, nodes = workload.template, self._working_nodes
        names = nodes.names(nodes.chosen_by(template.scheduling) & nodes.tolerated(template.tolerations))
        base = Replica(
            {},
            confinements=(Confinement("not selected", by_name(*names)),),
            exclusives=(Exclusive("one per node", f"{workload.namespace}/{workload.name}", EACH_NODE),),
        )
        return base, len(names)

    @cached_property
    def _working_nodes(self) -> Nodes:
        return Nodes(
            [each.node for each in self._assessment.nodes if each.node.state in ("ready", "cordoned")]
        )


def _of_one_node(constraints: Sequence[Spread]) -> Iterator[Spread]:
    """A DaemonSet's pod has an affinity for its own node, so a spread that honors it sees one domain."""
    for each in constraints:
        yield structs.replace(each, selector=None) if each.honors_affinity else each
        if each.honors_affinity and each.min_domains > 1:  # one is too few, so the least counts as 0
            yield structs.replace(each, topology_key=EACH_NODE, min_domains=sys.maxsize)


def _labels(workload: Workload, siblings: Sequence[Pod]) -> Labels:
    """With those that its controller adds. A new revision has values that no other pod has."""
    newest = max(siblings, key=lambda pod: pod.created).labels if siblings else {}
    added = {
        key: workload.name
        if workload.kind == "Job" and "name" in key
        else newest.get(key, f"({workload.title})")
        for key in _REVISION_LABELS.get(workload.kind, ())
    }
    return {**workload.template.labels, **added}
