"""From measured usage to advice. The server is a stand-in; test_real_servers.py has the queries."""

import pytest

from exporter.capacity.cost import monthly
from exporter.config.settings import Settings
from exporter.history.patches import patches
from exporter.history.recommend import Sizing
from exporter.history.summary import summarize
from exporter.kube.kinds.scope import Scope
from tests.history.objects import ASKS, NOW, pod, replica, workload
from tests.history.servers import DAY
from tests.history.stand_in import Server, advice, size
from tests.support.manifests import container
from tests.support.offline import changed, stamp
from tests.support.tools import ROOT

PRICES = {"rates": {"cpu": "0.1", "memory": "0"}}


def scaler(kind, spec, target="web"):
    key = "scaleTargetRef" if kind == "HorizontalPodAutoscaler" else "targetRef"
    spec = {key: {"kind": "Deployment", "name": target}, "maxReplicas": 9, **spec}
    return {"kind": kind, "metadata": {"name": "s", "namespace": "shop"}, "spec": spec}


def hpa(metric, **options):
    return scaler("HorizontalPodAutoscaler", {"metrics": [metric]}, **options)


def vpa(mode, *policies):
    spec = {"updatePolicy": {"updateMode": mode}, "resourcePolicy": {"containerPolicies": policies}}
    return scaler("VerticalPodAutoscaler", spec)


MESHED = replica("web", containers=[container(requests=ASKS), container("envoy")])
ON_CPU = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 60}}
EVERYTHING = {"app cpu", "app memory", "envoy cpu", "envoy memory"}


@pytest.mark.parametrize(
    ("autoscaler", "withheld"),
    [
        (hpa({"resource": ON_CPU}), {"app cpu", "envoy cpu"}),
        (hpa({"containerResource": ON_CPU | {"container": "app"}}), {"app cpu"}),
        (hpa({"resource": {"name": "cpu", "target": {"type": "AverageValue", "averageValue": "1"}}}), set()),
        (hpa({"resource": ON_CPU}, target="web-api"), set()),
        (vpa("Off"), set()),
        (vpa("Initial"), EVERYTHING),
        (vpa("Auto", {"containerName": "envoy", "mode": "Off"}), {"app cpu", "app memory"}),
        (
            vpa("Auto", {"containerName": "*", "controlledResources": ["memory"]}),
            {"app memory", "envoy memory"},
        ),
    ],
)
async def test_what_an_autoscaler_acts_on_is_withheld(autoscaler, withheld):
    result = await size(MESHED, autoscaler)
    assert {key for key, amount in advice(result).items() if amount is None} == withheld
    assert all("PA s " in row.reason for row in result.rows if row.recommended is None)


@pytest.mark.parametrize("source", ["horizontalpodautoscalers", "verticalpodautoscalers"])
async def test_unknown_autoscalers_withhold_unless_the_user_skips_them(source):
    result = await size(replica("web"), unread=[source])
    assert advice(result) == {"app cpu": None, "app memory": None}
    assert source in result.errors[0]
    assert advice(await size(replica("web"), skip_sources=[source])) == {"app cpu": 230, "app memory": 500}


def killed(ago, **spec):
    made = replica("web", **spec)
    made["status"]["containerStatuses"][0]["lastState"] = {
        "terminated": {"reason": "OOMKilled", "finishedAt": stamp(NOW - ago)}
    }
    return made


async def test_an_oom_kill_raises_the_request_and_the_limit():
    result = await size(killed(DAY, limits={"memory": "1Gi", "cpu": "2"}))
    assert advice(result)["app memory"] == 1280
    assert result.rows[1].reason == "OOM-killed at 1Gi; its limit of 1Gi must rise"
    (patch,) = patches(result.rows)
    assert patch.document["spec"]["template"]["spec"]["containers"][0]["resources"] == {
        "requests": {"cpu": "230m", "memory": "1280Mi"},
        "limits": {"memory": "1280Mi"},
    }
    assert advice(await size(killed(DAY)))["app memory"] == 1024
    assert advice(await size(killed(15 * DAY, limits={"memory": "1Gi"})))["app memory"] == 500


async def test_a_limit_that_the_template_has_raised_is_not_lowered():
    raised = workload("Deployment", "web", containers=[container(requests=ASKS, limits={"memory": "4Gi"})])
    result = await size(killed(DAY, limits={"memory": "1Gi"}), raised)
    assert (advice(result)["app memory"], result.rows[1].new_limit) == (1280, None)


@pytest.mark.parametrize(
    ("bounds", "cpu", "memory"),
    [
        ({"min": {"cpu": "300m", "memory": "64Mi"}}, 300, 500),
        ({"maxLimitRequestRatio": {"cpu": "3", "memory": "1.5"}}, 667, 683),
        ({"max": {"cpu": "2", "memory": "499Mi"}}, 230, None),
        ({"type": "Pod", "min": {"cpu": "800m", "memory": "500Mi"}}, None, 500),
        (
            {"type": "Pod", "maxLimitRequestRatio": {"cpu": "9", "memory": "2"}, "max": {"cpu": "2"}},
            230,
            None,
        ),
        ({"type": "PersistentVolumeClaim", "min": {"cpu": "1"}}, 230, 500),
    ],
)
async def test_advice_stays_within_a_limit_range(bounds, cpu, memory):
    spec = {"limits": [{"type": "Container", **bounds}]}
    limit_range = {"kind": "LimitRange", "metadata": {"name": "r", "namespace": "shop"}, "spec": spec}
    result = await size(replica("web", limits={"cpu": "2", "memory": "1Gi"}), limit_range)
    assert advice(result) == {"app cpu": cpu, "app memory": memory}


async def test_usage_at_a_cpu_limit_is_named():
    result = await size(replica("web", limits={"cpu": "1"}), server=Server(cpu=0.98))
    assert (
        result.rows[0].reason == "throttled at its limit, which hides what it needs; its limit of 1 must rise"
    )


async def test_the_numbers_are_settings():
    rules = {"cpu_margin_percent": 0, "memory_margin_percent": 50, "min_cpu": "250m", "min_history": "1h"}
    result = await size(replica("web"), server=Server(cpu_steps=12, memory_steps=12), recommend=rules)
    assert advice(result) == {"app cpu": 250, "app memory": 600}


async def test_each_resource_needs_history_of_its_own():
    assert advice(await size(replica("web"), server=Server(memory_steps=287))) == {
        "app cpu": 230,
        "app memory": None,
    }


async def test_pod_level_resources_and_pods_named_alike_are_withheld():
    whole = workload("Deployment", "web", resources={"requests": {"cpu": "2"}})
    assert advice(await size(replica("web"), whole)) == {"app cpu": None, "app memory": 500}
    alone = replica("web", resources={"requests": {"cpu": "2"}})
    assert advice(await size(alone)) == {"app cpu": None, "app memory": None}
    labels = {"rollouts-pod-template-hash": "5c4b79d8f"}
    rollout = pod("web-5c4b79d8f-bbbbb", ("ReplicaSet", "web-5c4b79d8f"), labels=labels)
    assert {row.recommended for row in (await size(replica("web"), rollout)).rows} == {None}


async def test_a_saving_is_what_the_scheduler_gets_back():
    starts_big = replica("web", initContainers=[container("migrate", requests={"cpu": "900m"})])
    cpu, _ = (await size(starts_big, prices=PRICES)).rows
    assert (monthly(cpu.saving), cpu.reason) == (7.3, "an init container requests more")
    assert (await size(replica("web"))).rows[0].saving is None


async def test_an_init_container_counts_with_the_sidecars_that_start_before_it():
    proxy = container("proxy", requests={"cpu": "230m"}, restartPolicy="Always")
    meshed = replica("web", initContainers=[proxy, container("migrate", requests={"cpu": "900m"})])
    assert summarize((await size(meshed)).rows).freed["cpu"] == 100 * 10**6


async def test_an_autoscaler_of_the_operators_object_counts_as_the_workloads():
    target = {"kind": "OpenTelemetryCollector", "name": "main"}
    kept = changed(workload("Deployment", "web"), "metadata", ownerReferences=[target | {"controller": True}])
    scales = changed(hpa({"resource": ON_CPU}), "spec", scaleTargetRef=target)
    assert advice(await size(replica("web"), kept, scales)) == {"app cpu": None, "app memory": 500}


def test_the_manual_names_each_permission():
    manual = (ROOT / "docs/recommend.md").read_text()
    requests = Sizing(patches=True).reads(Scope("c", Settings()))
    assert [each.kind.resource for each in requests if f"`{each.kind.resource}`" not in manual] == []


async def test_the_largest_saving_leads_and_what_is_short_follows():
    asks = {"short": "100m", "big": "3", "small": "1", "right": "230m"}
    pods = [replica(name, requests={"cpu": cpu, "memory": "500Mi"}) for name, cpu in asks.items()]
    for config in ({}, {"prices": PRICES}):
        lines = summarize((await size(*pods, **config)).rows).lines
        order = [(line.rows[0].subject.name, line.verdict) for line in lines]
        assert order == [("big", "over"), ("small", "over"), ("short", "under"), ("right", "right")]


async def test_what_takes_no_patch_is_named():
    owner = [{"kind": "Prometheus", "name": "main", "controller": True}]
    managed = changed(workload("StatefulSet", "db"), "metadata", ownerReferences=owner)
    objects = (pod("db-0", ("StatefulSet", "db")), managed, pod("ray-x7k2p", ("RayCluster", "ray")))
    first, second = patches((await size(*objects, workload_kinds=["RayCluster"])).rows)
    assert (first.document, second.document) == (None, None)
    assert first.remarks[0] == "app: cpu 230m is not patched, as Prometheus main would undo it: set it there"
    assert "RayCluster" in second.remarks[0]
