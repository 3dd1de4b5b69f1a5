"""Which workload a pod belongs to. Names that come and go are folded, so that series stay bounded."""

import re

from exporter.model.selectors import Labels

OTHER = "_other"

_LASTING_KINDS = frozenset({"StatefulSet", "DaemonSet", "ReplicaSet"})
_TEMPLATE_HASHES = (("pod-template-hash", "Deployment"), ("rollouts-pod-template-hash", "Rollout"))
_MINUTES = re.compile(r"[0-9]{1,12}")
_LONGEST_CRON_RUN = 366 * 24 * 3600


def workload_of(kind: str, name: str, labels: Labels, created: int) -> tuple[str, str]:
    """The workload's name and kind, from those of the pod's controller."""
    parent, _, suffix = name.rpartition("-")
    if parent and kind == "ReplicaSet":
        for label, parent_kind in _TEMPLATE_HASHES:
            if labels.get(label) == suffix:
                return parent, parent_kind
    if parent and kind == "ReplicationController" and labels.get("deploymentconfig") == parent:
        return parent, "DeploymentConfig"
    is_cron_run = kind == "Job" and _MINUTES.fullmatch(suffix)
    if parent and is_cron_run and 0 <= created - int(suffix) * 60 <= _LONGEST_CRON_RUN:
        return parent, "CronJob"
    return (name if name and kind in _LASTING_KINDS else OTHER), kind
