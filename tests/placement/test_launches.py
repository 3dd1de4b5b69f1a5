"""Seeded launches are put to `fit`, and then applied with a real scheduler and controller-manager."""

# ruff: noqa: SLF001 - faults are planted inside
import inspect
import sys
import textwrap

import pytest

from exporter.placement import admission, plans, quotas, rules, volumes
from exporter.placement.cluster import Cluster
from exporter.placement.devices import DeviceClaims
from exporter.placement.domains import SpreadRule
from exporter.placement.group import Group
from exporter.placement.nodes import Nodes
from tests.placement import scenarios
from tests.placement.asking import fit
from tests.placement.oracle import oracle, scheduler_of

pytestmark = pytest.mark.slow

LAUNCHES = 300


def launched(folder, scenarios):
    """For each scenario, the cluster before its manifest was applied, and the pods after."""
    with oracle(folder) as real:
        real.create(*(each.base for each in scenarios))
        real.wait_for_quotas()
        real.create(*(each.old for each in scenarios))
        real.settle()
        before = real.objects()
        with scheduler_of(real.plane) as scheduler:
            scheduler.wait_until(lambda: scheduler.get("/readyz").status == 200)
            real.create(*(each.manifest for each in scenarios))
        after = real.settle({(each.name, name): n for each in scenarios for name, n in each.desired.items()})
    return [(each, before[each.name], after[each.name]) for each in scenarios]


@pytest.fixture(scope="module")
def launches(tmp_path_factory):
    return launched(tmp_path_factory.mktemp("launches"), list(map(scenarios.launch, range(LAUNCHES))))


def mistake(answer, pods):
    """How the answer differs from what happened, if it does."""
    all_run = all(each.bound == each.wanted for each in pods.values())
    if answer.verdict == ("does not fit" if all_run else "fits"):
        return f"{answer.verdict}: {answer.reasons}, but {pods}"
    for workload in answer.workloads:
        real = pods[workload.name.partition("/")[2]]
        is_alone = len(pods) == 1 and workload.room_is_exact
        if real.bound < workload.sure and len(pods) == 1:
            return f"{workload.sure} are sure, but {real}"
        if is_alone and min(workload.fits, workload.replicas) != real.bound:
            return f"room for {workload.fits} of {workload.replicas}, but {real}"
    return None


def test_no_verdict_is_false_and_few_are_withheld(launches):
    answers = [(scenario, fit(scenario.manifest, before), after) for scenario, before, after in launches]
    assert [(scenario, why) for scenario, answer, after in answers if (why := mistake(answer, after))] == []
    verdicts = [answer.verdict for _, answer, _ in answers]
    assert verdicts.count("cannot tell") <= LAUNCHES * 0.05
    assert min(verdicts.count("fits"), verdicts.count("does not fit")) > LAUNCHES / 3


# By name: the feature of the launches to look at first, the function, a piece of its source, and the fault.
FAULTS = {
    "resources": ("Job", Cluster.add, "levels.change(node, -amount)", "pass"),
    "cordon": ("", Nodes.refusals, 'if self._in_state["cordoned"] and', "if False and"),
    "node selector": ("selector", Nodes.refusals, "if scheduling.node_selector:", "if False:"),
    "node affinity": ("node_affinity", Nodes.selected, "union(map(self.matching, terms))", "self.all"),
    "taints": ("", Nodes.refusals, '!= "PreferNoSchedule"', '== "NoExecute"'),
    "tolerations": ("toleration", Nodes.untolerated, "not tolerates(tolerations, each[:1])", "True"),
    "anti-affinity": ("anti_affinity", rules._Linker.keep_apart, "key, others)", "key, ())"),
    "another pod's anti-affinity": ("unwelcome", rules._Linker.keep_apart, "if is_new else", "if False else"),
    "namespaces": ("unwelcome", rules._Linker._match, "|= self._selected(term", "&= self._selected(term"),
    "affinity": ("affinity", Group.within_rules, "if self.needs:", "if False:"),
    "the first of an affinity": ("affinity", Group._in_company, "~0, self.goes_first", "~0, False"),
    "spread": ("spread", rules._Linker.spread, "each.max_skew -", "1 + each.max_skew -"),
    "minDomains": ("spread", SpreadRule.allowed, "if has_floor else", "if True else"),
    "nodeTaintsPolicy": ("spread", rules._Linker.spread, "if each.honors_taints:", "if True:"),
    "nodeAffinityPolicy": ("spread", rules._Linker.spread, "if each.honors_affinity:", "if False:"),
    "host ports": ("host_port", rules._Linker.share_ports, "port.address or not", "None and not"),
    "volumes": ("volume", volumes.of_volumes, "if volume and", "if False and"),
    "ReadWriteOncePod": ("one_pod_volume", volumes.of_volumes, "if claim.for_one_pod:", "if False:"),
    "devices": ("devices", DeviceClaims._of_request, "request.count)", "request.count + 1)"),
    "DaemonSets": ("DaemonSet", plans.Planner._one_on_each_node, "base, len(names)", "base, 1"),
    "LimitRange defaults": ("limit_range", admission._with_defaults, "return forwards", "return container"),
    "LimitRange bounds": ("limit_range", admission.admit, "if not doubts.doubts:", "if False:"),
    "overhead": ("runtime_class", admission.admit, "runtime.overhead", "{}"),
    "quotas": ("quota", quotas._used, "return quota.used", "return {}"),
    "scopes": ("scoped_quota", quotas._covers, "return False", "return True"),
    "minReplicas": ("hpa", plans.Planner._replicas, "running, hpa.min_replicas", "running"),
    "upgrades": ("upgrade", plans.Planner.plan, "[] if adds else running", "[]"),
}  # fmt: skip


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_that_is_planted_is_caught(launches, monkeypatch, name):
    feature, function, right, wrong = FAULTS[name]
    source, made = textwrap.dedent(inspect.getsource(function)), {}
    assert right in source
    exec(source.replace(right, wrong), vars(sys.modules[function.__module__]), made)
    monkeypatch.setattr(function, "__code__", made[function.__name__].__code__)
    likeliest_first = sorted(launches, key=lambda each: (feature not in each[0].features, len(each[2])))
    assert any(mistake(fit(scenario.manifest, before), after) for scenario, before, after in likeliest_first)
