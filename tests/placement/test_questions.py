"""A server decodes `fit` from anyone's JSON, which no reader of manifests has checked."""

import msgspec
import pytest

from exporter.kube.kinds.wire import MALFORMED
from exporter.queries.fit import Fit


def question(copies=1, requests=None, scheduling=None, wishes=None, **fields):
    containers = [{"name": "app", "role": "app", "requirements": {"requests": requests or {}}}]
    template = {"containers": containers, "scheduling": scheduling or {}}
    workload = {"kind": "Job", "name": "j", "template": template, **fields}
    return msgspec.json.encode({"manifest": {"workloads": [workload] * copies}, "wishes": wishes or {}})


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"copies": 0}, "found no Pod"),
        ({"copies": 2001}, "2,000 workloads"),
        ({"copies": 101, "hooks": ["post-install"]}, "100 hooks"),
        ({"hooks": ["soon"]}, "hooks"),
        ({"replicas": -1}, "replicas"),
        ({"max_surge": "x%"}, "max_surge"),
        ({"template": {"containers": []}}, "containers"),
        ({"requests": {"cpu": -1}}, "cpu"),
        ({"requests": {"memory": 10**400}}, "memory"),
        ({"scheduling": {"spread": [{"topology_key": "k", "selector": [], "max_skew": 0}]}}, "max_skew"),
        ({"wishes": {"more": 2**31}}, "more"),
        ({"wishes": {"mroe": 1}}, "mroe"),
    ],
)
def test_a_malformed_or_huge_question_is_refused(options, named):
    with pytest.raises(MALFORMED, match=named):
        msgspec.json.decode(question(**options), type=Fit)
