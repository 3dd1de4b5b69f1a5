import json

import pytest

from exporter.errors import InputError
from exporter.files.manifests import read_workloads
from exporter.model.selectors import Requirement
from exporter.model.shape import Term
from tests.cli.output import listed
from tests.support.manifests import container

SIZED = {"cpu": "1", "memory": "1Gi"}
TEMPLATE = {"spec": {"containers": [container(requests=SIZED)]}}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def read(document):
    [workload] = read_workloads(json.dumps(document).encode(), "m.yaml")
    return workload


def read_spec(**spec):
    return read({"kind": "Pod", "spec": TEMPLATE["spec"] | spec})


@pytest.mark.parametrize(
    ("kind", "spec", "replicas"),
    [
        ("Deployment", {"template": TEMPLATE}, 1),
        ("StatefulSet", {"template": TEMPLATE, "replicas": 0}, 0),
        ("Rollout", {"template": TEMPLATE, "replicas": 7}, 7),
        ("Job", {"template": TEMPLATE, "completions": 9}, 1),
        ("Job", {"template": TEMPLATE, "parallelism": 5, "completions": 2}, 2),
        ("CronJob", {"jobTemplate": {"spec": {"template": TEMPLATE, "parallelism": 3}}}, 3),
    ],
)
def test_the_template_and_its_count_are_found_among_other_objects(kind, spec, replicas):
    workload = read(listed({"kind": "Service"}, {"kind": kind, "metadata": {"name": "x"}, "spec": spec}))
    assert (workload.name, workload.replicas, workload.unchecked) == (f"{kind}/x", replicas, ())
    assert workload.shape.requests == {"cpu": 10**9, "memory": 2**30, "pods": 1}


@pytest.mark.parametrize(
    ("spec", "cores"),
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
def test_a_limit_with_no_request_sets_the_request(spec, cores):
    assert read_spec(**spec).shape.requests["cpu"] == cores * 10**9


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ({"affinity": {"podAffinity": {REQUIRED: [{"topologyKey": "zone"}]}}}, "pod affinity"),
        ({"affinity": {"podAntiAffinity": {REQUIRED: [{"topologyKey": "zone"}]}}}, "anti-affinity"),
        ({"topologySpreadConstraints": [{"whenUnsatisfiable": "DoNotSchedule"}]}, "topology spread"),
        ({"containers": [container(requests=SIZED, ports=[{"hostPort": 80}])]}, "host ports"),
        (
            {"containers": [container(requests=SIZED, ports=[{"containerPort": 80}])], "hostNetwork": True},
            "host ports",
        ),
        ({"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}, "volumes"),
        ({"volumes": [{"ephemeral": {}}]}, "volumes"),
        ({"runtimeClassName": "kata"}, "runtime class kata"),
        ({"resourceClaims": [{"name": "gpu"}]}, "claims"),
        ({"schedulingGates": [{"name": "quota"}]}, "gates"),
        ({"nodeName": "n1"}, "nodeName n1"),
        ({"schedulerName": "volcano"}, "scheduler volcano"),
        ({"priorityClassName": "high"}, "preemption"),
        ({"containers": [container(requests={"cpu": 1})]}, "LimitRange"),
    ],
)
def test_what_cannot_be_honoured_is_named(spec, named):
    workload = read_spec(**spec)
    [unchecked] = workload.unchecked
    assert named in unchecked
    assert workload.shape.one_per_node == (named == "host ports")


def test_mere_preferences_are_not_named():
    workload = read_spec(
        affinity={"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1}]}},
        topologySpreadConstraints=[{"whenUnsatisfiable": "ScheduleAnyway"}],
        volumes=[{"emptyDir": {}}, {"configMap": {"name": "c"}}],
        schedulerName="default-scheduler",
    )
    assert workload.unchecked == ()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_manifest_as_people_type_it(encoding):
    text = f"""---
# Source: chart/templates/empty.yaml
---
kind: Deployment
spec:
  replicas: "2"
  template:
    spec:
      tolerations:
      nodeSelector: {{version: 1.10, spot: yes}}
      affinity:
        nodeAffinity:
          {REQUIRED}:
            nodeSelectorTerms:
              - matchExpressions: [{{key: cores, operator: Gt, values: [8]}}]
      containers:
        - name: app
          resources:
            limits:
            requests: {{cpu: .5, memory: 1e9}}  # plenty
"""
    [workload] = read_workloads(text.replace("\n", "\r\n").encode(encoding), "m.yaml")
    assert workload.replicas == 2
    assert workload.shape.requests == {"cpu": 5 * 10**8, "memory": 10**9, "pods": 1}
    assert workload.shape.node_selector == {"version": "1.10", "spot": "yes"}
    assert workload.shape.affinity == (Term((Requirement("cores", "Gt", ("8",)),)),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no Pod"),
        ("kind: Service", "found no Pod"),
        ("replicaCount: 3", "found no Pod"),
        ("kind: Deployment\nspec: {replicas: 1}", "Deployment: .*`template`"),
        ("kind: Pod\nspec: {containers: []}", "spec.containers"),
        (
            "kind: Pod\nspec: {containers: [{name: a, resources: {limits: {memory: 1GB}}}]}",
            "'1GB' is not a quantity",
        ),
        ("kind: Pod\nspec: {{ .Values.spec }}", ""),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(InputError, match=rf"^m\.yaml.*{message}"):
        read_workloads(text.encode(), "m.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_may_have_surrogate_pairs_nulls_and_bare_numbers(encoding):
    spec = {
        "containers": [container(requests={"cpu": 0.5})],
        "nodeSelector": {"disks": "2"},
        "affinity": None,
    }
    document = {"kind": "Pod", "metadata": {"name": "\N{ROCKET}"}, "spec": spec}
    [workload] = read_workloads(json.dumps(document).encode(encoding), "m.json")
    assert (workload.name, workload.shape.node_selector) == ("Pod/\N{ROCKET}", {"disks": "2"})
    assert workload.shape.requests["cpu"] == 5 * 10**8
