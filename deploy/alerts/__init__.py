"""kubecap's Prometheus rules. docs/alerts.md has a runbook for each alert."""

from deploy.alerts import health, pools, workloads
from deploy.alerts.records import RECORDS

ALERTS = [*health.ALERTS, *pools.ALERTS, *workloads.ALERTS]


def rules() -> dict[str, object]:
    """The records come first, so that each is written before the rules that read it run."""
    records = [{"record": name, "expr": query} for name, query in RECORDS.items()]
    return {
        "groups": [
            {"name": "kubecap", "rules": [*records, *(each.rule() for each in ALERTS if not each.slow)]},
            {
                "name": "kubecap-slow",
                "interval": "5m",
                "rules": [each.rule() for each in ALERTS if each.slow],
            },
        ]
    }
