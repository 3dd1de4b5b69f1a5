"""ResourceQuotas."""

from collections.abc import Iterator

from exporter.kube.kinds.table import QUOTAS
from exporter.metrics.family import Family, values
from exporter.metrics.text import Row, labels
from exporter.metrics.view import View
from exporter.model.quantity import NANO


def _family(side: str, meaning: str) -> Family[View]:
    def rows(view: View) -> Iterator[Row]:
        for quota in (QUOTAS.records(view.assessment.snapshot) or {}).values():
            start = view.namespace_labels(quota.namespace)
            for key, nanos in getattr(quota, side).items():
                yield labels({"quota": quota.name, "resource": key}, after=start), nanos / NANO

    return values(f"quota_{side}", meaning, rows, "namespace quota resource", (QUOTAS.source,))


FAMILIES = [
    _family("hard", "A ResourceQuota's limit. `resource` is its key, with `cpu` written `requests.cpu`."),
    _family("used", "What counts against that limit. Pending pods do, and it can be above the limit."),
]
