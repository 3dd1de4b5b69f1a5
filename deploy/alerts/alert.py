"""What every alert has."""

from dataclasses import dataclass

from grafana.promql import CLUSTER

RUNBOOKS = "docs/alerts.md"


def label(name: str) -> str:
    """The label's value, in an annotation."""
    return "{{ $labels." + name + " }}"


def if_label(name: str, then: str, otherwise: str) -> str:
    return "{{ if $labels." + name + " }}" + then + "{{ else }}" + otherwise + "{{ end }}"


THE_CLUSTER = label(CLUSTER)
THE_RESOURCE = label("resource")
PERCENT = "{{ $value | humanizePercentage }}"
AMOUNT = "{{ $value | humanize }}"
COUNT = "{{ $value }}"


@dataclass(frozen=True, kw_only=True)
class Alert:
    name: str
    severity: str = "warning"
    lasting: str
    conditions: list[str]
    summary: str
    description: str
    action: str
    """The runbook's first step, for a reader who has only the notification."""
    slow: bool = False
    """It reads days of history or every node's series, so it is evaluated every 5 minutes."""
    outlasts_restart: bool = True

    def rule(self) -> dict[str, object]:
        return {
            "alert": self.name,
            "expr": " ".join(self.conditions),
            "for": self.lasting,
            # While kubecap restarts its series are absent, which would resolve the alert.
            **({"keep_firing_for": "10m"} if self.outlasts_restart else {}),
            "labels": {"severity": self.severity},
            "annotations": {
                "summary": self.summary,
                "description": self.description,
                "action": self.action,
                "runbook_url": f"{RUNBOOKS}#{self.name.lower()}",
            },
        }
