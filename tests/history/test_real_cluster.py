"""Patches on a real API server, and both commands on what a real Prometheus scraped of kubecap."""

import json
import signal

import pytest
import yaml

from tests.cli.output import stdout
from tests.history.objects import ASKS, NOW, advised, between, replica, rows_of, used, workload
from tests.history.servers import DAY, BackfilledPrometheus
from tests.support.control_plane import ControllerManager, write_kubeconfig
from tests.support.manifests import READ_PODS, container, node
from tests.support.prometheus import scrape_job
from tests.support.waiting import eventually

KINDS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "CronJob")
SPEC = {
    "containers": [
        container(requests=ASKS, limits={"cpu": "2", "memory": "1Gi"}, env=[{"name": "A", "value": "b"}])
    ],
    "initContainers": [container("logs", requests={"cpu": "1"}, restartPolicy="Always")],
}
INJECTOR = {
    "apiVersion": "admissionregistration.k8s.io/v1beta1",
    "kind": "MutatingAdmissionPolicy",
    "metadata": {"name": "mesh"},
    "spec": {
        "matchConstraints": {
            "resourceRules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
            ]
        },
        "reinvocationPolicy": "Never",
        "mutations": [
            {
                "patchType": "JSONPatch",
                "jsonPatch": {
                    "expression": '[JSONPatch{op: "add", path: "/spec/containers/-", '
                    'value: Object.spec.containers{name: "proxy", image: "registry.example/proxy:1"}}]'
                },
            }
        ],
    },
}
BINDING = INJECTOR | {"kind": "MutatingAdmissionPolicyBinding", "spec": {"policyName": "mesh"}}


def test_a_real_api_server_takes_the_patch_of_each_kind(start, start_plane, kubecap, tmp_path):
    gates = {
        "feature-gates": "MutatingAdmissionPolicy=true",
        "runtime-config": f"{INJECTOR['apiVersion']}=true",
    }
    plane = start_plane(usage=None, options=gates)
    plane.create(node("a"), INJECTOR, BINDING)
    probe = ("run", "probe", "--image=x", "--dry-run=server", "-o", "json")
    eventually(lambda: "proxy" in plane.kubectl(*probe).stdout)
    plane.create(*(workload(kind, kind.lower(), **SPEC) for kind in KINDS))

    def all_pods():
        names = [each["metadata"]["name"] for each in plane.get("/api/v1/namespaces/shop/pods")["items"]]
        return len(names) == 4 and names

    with ControllerManager(plane, ["deployment", "replicaset", "statefulset", "daemonset"]):
        names = [*eventually(all_pods), f"cronjob-{NOW // 60}-x7k2p"]
    times = between(DAY + 600)
    past = [
        each for n in names for c in ("app", "logs", "proxy") for each in used(n, 0.2, 1000, times, name=c)
    ]
    server = start(BackfilledPrometheus, past)

    flags = (f"--kubeconfig={plane.kubeconfig}", f"--prometheus.url={server.url}", "-o", "patch")
    text = stdout(kubecap("recommend", *flags))
    documents = list(filter(None, yaml.safe_load_all(text)))
    assert sorted(each["kind"] for each in documents) == sorted(KINDS)
    assert text.count("# proxy: cpu 230m is not patched, as it is injected") == 4
    for each in documents:
        name = each["metadata"]["name"]
        # One of them as the manual has it, comments and all.
        patch = stdout(kubecap("recommend", *flags, name)) if name == "deployment" else yaml.safe_dump(each)
        done = plane.kubectl(
            "-n", "shop", "patch", each["kind"], name, "--patch-file=/dev/stdin", "-o", "json", stdin=patch
        )
        spec = json.loads(stdout(done))["spec"]
        spec = spec.get("jobTemplate", {"spec": spec})["spec"]["template"]["spec"]
        (app,), (logs,) = spec["containers"], spec["initContainers"]
        requests = {"cpu": "230m", "memory": "1250Mi"}
        assert app["resources"] == {"requests": requests, "limits": {"cpu": "2", "memory": "1250Mi"}}
        assert (app["env"], logs["resources"]) == ([{"name": "A", "value": "b"}], {"requests": requests})

    # Whoever may list only pods is told which permission is missing.
    limited = write_kubeconfig(tmp_path / "limited", team=plane.context(READ_PODS, ["shop"]))
    done = kubecap("recommend", f"--kubeconfig={limited}", flags[1], "-n", "shop", "-o", "json")
    assert advised(rows_of(done, 1), "deployment") == (None, None)
    assert advised(rows_of(done, 1), "daemonset") == (0.23, 1250)
    assert "no permission to list horizontalpodautoscalers.autoscaling in namespace shop" in done.stderr


def test_both_commands_read_what_prometheus_scraped_of_an_ha_pair(
    plane, serve, start_prometheus, kubecap, tmp_path
):
    web = replica("web", namespace="money")
    plane.create(node("a"), web)
    plane.usage.set_pod(web["metadata"]["name"], app=("400m", "400Mi"), namespace="money")
    config = {
        "clusters": [{"from": "kubeconfig", "path": str(plane.kubeconfig)}],
        "interval": "1s",
        "prices": {"rates": {"cpu": 900, "memory": 0}},
        "recommend": {"step": "2s", "min_history": "4s"},
    }
    pair = [serve(config=config), serve(config=config)]
    prometheus = start_prometheus([scrape_job(*(each.address for each in pair))])
    eventually(
        lambda: prometheus.value("count(count_over_time(kubecap_workload_container_busiest[1m]) > 8)") == 2
    )
    flags = (f"--config.file={pair[0].config_path}", f"--prometheus.url={prometheus.url}", "-o", "json")

    assert advised(rows_of(kubecap("recommend", *flags, "--history=1m", "-n", "money")), "web") == (0.46, 500)
    rows = json.loads(stdout(kubecap("cost", *flags, "--since=4s")))["rows"]
    # The node costs 1 a second.
    assert {row["namespace"]: row["cost"] for row in rows} == {
        "money": pytest.approx(1 * rows[0]["coverage"]),
        "_unallocated": pytest.approx(3 * rows[0]["coverage"]),
    }

    pair[0].write_config(config | {"prices": {"rates": {"cpu": 1, "memory": 0}}})
    pair[0].signal(signal.SIGHUP)
    pair[0].shows("kubecap_cluster_cost", 4, resource="cpu")
