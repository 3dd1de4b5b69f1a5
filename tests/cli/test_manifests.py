import json

import pytest

from exporter.errors import InputError
from exporter.files.manifests import read_manifest
from exporter.model.selectors import Requirement
from tests.placement import objects as o
from tests.placement.asking import fit, manifest_of
from tests.support.manifests import container

TEMPLATE = {"spec": {"containers": [container(requests={"cpu": "1", "memory": "1Gi"})]}}


def cores(manifest):
    return fit(manifest, o.node("n", cpu="64")).workloads[0].requests.get("cpu", 0) / 10**9


@pytest.mark.parametrize(
    ("api", "kind", "spec", "replicas"),
    [
        ("apps/v1", "Deployment", {"template": TEMPLATE}, None),
        ("", "StatefulSet", {"template": TEMPLATE, "replicas": 0}, 0),
        ("argoproj.io/v1alpha1", "Rollout", {"template": TEMPLATE, "replicas": 7}, 7),
        ("apps.kruise.io/v1alpha1", "CloneSet", {"template": TEMPLATE, "replicas": 4}, 4),
        ("", "Rollout", {"template": TEMPLATE, "replicas": 7}, 7),
        ("batch/v1", "Job", {"template": TEMPLATE, "completions": 9}, 1),
        ("batch/v1", "Job", {"template": TEMPLATE, "parallelism": 5, "completions": 2}, 2),
        ("batch/v1", "CronJob", {"jobTemplate": {"spec": {"template": TEMPLATE, "parallelism": 3}}}, 3),
    ],
)
def test_the_template_and_its_count_are_found_among_other_objects(api, kind, spec, replicas):
    manifest = manifest_of({"kind": "Service"}, o.named(api, kind, "x", spec=spec))
    assert [(each.title, each.replicas) for each in manifest.workloads] == [(f"{kind}/x", replicas)]
    assert manifest.not_understood == ()


@pytest.mark.parametrize(
    ("api", "kind", "spec"),
    [
        ("ray.io/v1", "RayCluster", {"workerGroupSpecs": [{"replicas": 50, "template": TEMPLATE}]}),
        ("monitoring.coreos.com/v1", "Prometheus", {"replicas": 2}),
        ("postgresql.cnpg.io/v1", "Cluster", {"instances": 3}),
        ("example.com/v1", "Cache", {"pod": {"resources": {"requests": {"memory": "1Gi"}}}}),
        ("example.com/v1", "Cache", {"resources": {"limits": {"cpu": "1"}}}),
        ("serving.knative.dev/v1", "Service", {"template": TEMPLATE}),
        ("batch.volcano.sh/v1alpha1", "Job", {"tasks": [{"replicas": 2, "template": TEMPLATE}]}),
        ("argoproj.io/v1alpha1", "Rollout", {"replicas": 3, "workloadRef": {"name": "web"}}),
        ("example.com/v1", "Pair", {"replicas": 1, "template": TEMPLATE, "worker": TEMPLATE}),
        ("example.com/v1", "Odd", {"replicas": 1, "template": "small"}),
        ("jobset.x-k8s.io/v1alpha2", "JobSet", {"replicatedJobs": [{"replicas": 2}]}),
    ],
)
def test_a_custom_resource_that_may_make_pods_is_named(api, kind, spec):
    launch = fit([o.workload("web"), o.named(api, kind, "x", spec=spec)], o.node("n"))
    assert launch.verdict == "cannot tell"
    assert launch.reasons == [f"{kind}/x looks as if it makes pods, and kubecap does not know how"]


def test_what_does_not_fit_does_not_fit_whatever_else_makes_pods():
    ray = o.named("ray.io/v1", "RayCluster", "x", spec={"replicas": 1})
    assert fit([o.workload("web", 5), ray], o.node("n")).verdict == "does not fit"


@pytest.mark.parametrize(
    ("api", "kind", "spec"),
    [
        ("monitoring.coreos.com/v1", "ServiceMonitor", {"endpoints": [{"port": "web"}]}),
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition", {"subresources": {"replicas": ".spec.n"}}),
        ("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", {"updatePolicy": {"minReplicas": 1}}),
        ("kyverno.io/v1", "ClusterPolicy", {"rules": [{"validate": {"pattern": TEMPLATE}}]}),
        ("kafka.strimzi.io/v1beta2", "KafkaTopic", {"replicas": 3}),
        ("example.com/v1", "ResourceQuota", {"hard": 7}),
        ("example.com/v1", "Claim", {"resources": {"requests": {"storage": "1Gi"}}, "replicas": None}),
        ("example.com/v1", "Empty", None),
    ],
)
def test_other_objects_are_passed_over(api, kind, spec):
    assert fit([o.workload("web"), o.named(api, kind, "x", spec=spec)], o.node("n")).verdict == "fits"


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"containers": [container(limits={"cpu": 2})]}, 2),
        ({"containers": [container(requests={"cpu": 0}, limits={"cpu": 2})]}, 0),
        ({"initContainers": [container(limits={"cpu": 3})]}, 3),
        ({"initContainers": [container(limits={"cpu": 3}, restartPolicy="Always")]}, 4),
        ({"containers": [container()], "resources": {"limits": {"cpu": 5}}}, 5),
        ({"resources": {"limits": {"cpu": 5}}}, 1),
        ({"resources": {"requests": {"cpu": 4}, "limits": {"cpu": 5}}}, 4),
    ],
)
def test_a_limit_with_no_request_sets_the_request(spec, expected):
    assert cores({"kind": "Pod", "spec": TEMPLATE["spec"] | spec}) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_manifest_as_people_type_it(encoding):
    text = f"""---
# Source: chart/templates/empty.yaml
---
kind: Deployment
metadata:
  annotations:
  labels: {{app: web, app: web}}
spec:
  replicas: "2"
  strategy:
    rollingUpdate: {{maxSurge: 1, maxUnavailable: }}
  template:
    spec:
      tolerations:
      topologySpreadConstraints: []
      nodeSelector: {{version: 1.10, spot: yes}}
      affinity:
        podAffinity:
        nodeAffinity:
          {o.REQUIRED}:
            nodeSelectorTerms:
              - matchExpressions: [{{key: cores, operator: Gt, values: [8]}}]
      containers:
        - name: app
          ports: [{{containerPort: 80, hostPort: null}}]
          resources:
            limits:
            requests: {{cpu: .5, memory: 1e9}}  # plenty
"""
    [workload] = read_manifest(text.replace("\n", "\r\n").encode(encoding), "m.yaml").workloads
    template = workload.template
    assert (workload.replicas, workload.max_surge) == (2, "1")
    assert template.containers[0].requirements.requests == {"cpu": 5 * 10**8, "memory": 10**18}
    assert [each.values for each in template.scheduling.node_selector] == [("yes",), ("1.10",)]
    assert template.scheduling.node_affinity[0].labels == (Requirement("cores", "Gt", ("8",)),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no Pod"),
        ("kind: Service", "found no Pod"),
        ("replicaCount: 3", "no `kind`"),
        ("kind: Deployment\nspec: {replicas: 1}", "Deployment: .*`template`"),
        ("kind: Pod\nspec: {containers: []}", "spec.containers"),
        ("kind: Pod\nspec: {containers: [{name: a, resources: {limits: {memory: 1GB}}}]}", "'1GB' is not a"),
        ("kind: ResourceQuota\nmetadata: {name: q}\nspec: {hard: {cpu: lots}}", "ResourceQuota/q: 'lots'"),
        ("kind: Pod\nspec: {{ .Values.spec }}", "line 2"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(InputError, match=rf"^m\.yaml.*{message}"):
        read_manifest(text.encode(), "m.yaml")


def test_an_object_that_is_there_twice_counts_once():
    assert [each.replicas for each in manifest_of(o.workload("web", 2), o.workload("web", 3)).workloads] == [
        3
    ]


def test_only_scheduling_fields_are_kept():
    secret = container(env=[{"name": "KEY", "value": "hunter2"}], command=["hunter2"], image="hunter2")
    web = o.workload("web", containers=[secret])
    web["metadata"]["annotations"] = web["spec"]["template"]["metadata"]["annotations"] = {"a": "hunter2"}
    content = json.dumps([web, o.named("v1", "Secret", "s", stringData={"a": "hunter2"})])
    assert "hunter2" not in repr(read_manifest(content.encode(), "m.json"))
