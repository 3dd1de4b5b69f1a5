"""Admission, upgrades, hooks and volumes, as charts bring them."""

import pytest

from tests.placement import objects as o
from tests.placement.asking import fit, manifest_of
from tests.placement.objects import GPU, ZONE, node, running, workload
from tests.support import autoscaling as a
from tests.support.manifests import container, quota

TWO = [node("a", "z1"), node("b", "z2")]


def limited(hard, used=None, **spec):
    return quota("team", namespace="default", hard=hard, used=dict.fromkeys(hard, "0") | (used or {}), **spec)


def hook(name, when, cpu="1", key="helm.sh/hook"):
    job = workload(name, cpu=cpu, kind="Job")
    job["metadata"]["annotations"] = {key: when}
    return job


def test_an_upgrade_replaces_its_own_pods_and_says_if_the_surge_has_no_room():
    old = running("web", "a", "b", cpu="4")
    launch = fit(workload("web", 2, cpu="4"), TWO, old)
    assert (launch.verdict, launch.workloads[0].replaces) == ("fits", 2)
    assert "starts 1 pod beside the old ones, and the nodes have no place" in launch.notes[0]
    assert fit(workload("web", 2, cpu="4", of_spec={"strategy": {"type": "Recreate"}}), TWO, old).notes == []
    assert fit(workload("web", 2), TWO, running("web", "a", "b")).notes == []


def test_the_note_says_whether_a_rolling_update_with_no_room_can_go_on():
    def note(replicas, cpu, **rolling):
        web = workload("web", replicas, cpu, of_spec={"strategy": {"rollingUpdate": rolling}})
        return fit(web, node("a"), running("web", *"a" * replicas, cpu=cpu)).notes[0]

    assert "may stall" in note(2, "2")
    assert "may stall" in note(4, "1", maxUnavailable=0)
    assert "will go on" in note(4, "1")
    assert "will go on" in note(2, "2", maxUnavailable=1)


DB = workload("db", 1, "3", kind="StatefulSet")
TIGHT = TWO, running("db", "a", cpu="3", kind="StatefulSet"), running("web", *"abbb")


def test_a_release_that_runs_in_a_tight_cluster_fits_where_it_is():
    launch = fit([DB, workload("web", 4)], *TIGHT)
    assert (launch.verdict, launch.is_in_place) == ("fits", True)
    assert [each.sure for each in launch.workloads] == [1, 4]


@pytest.mark.parametrize(
    ("web", "others"),
    [
        (workload("web", 4, of_spec={"strategy": {"type": "Recreate"}}), []),
        (workload("web", 4), running("hog", "b")),  # the surge waits
        (workload("web", 4), running("queued", None, cpu="2")),
    ],
)
def test_a_pod_that_waits_may_take_the_place_of_one_that_is_restarted(web, others):
    assert fit([DB, web], *TIGHT, others).verdict == "cannot tell"


def test_an_upgrade_does_not_count_on_pods_that_may_stay_to_move():
    nodes = node("a", labels={"disk": "ssd"}), node("b", cpu="32")
    chart = [workload("web", cpu="2"), workload("db", cpu="3", nodeSelector={"disk": "ssd"})]
    assert fit(chart, nodes, running("web", "b", cpu="2")).verdict == "fits"
    launch = fit(chart, nodes, running("web", "a", cpu="2"))
    assert launch.verdict == "cannot tell"
    assert "whether the pods of Deployment/web are restarted" in launch.reasons[0]


@pytest.mark.parametrize(
    ("events", "install", "upgrade"),
    [
        ("post-install,pre-upgrade", "does not fit", "does not fit"),
        ("pre-install", "fits", "fits"),
        ("post-install", "does not fit", "fits"),
        ("post-upgrade", "fits", "does not fit"),
    ],
)
def test_a_hook_runs_at_its_own_events(events, install, upgrade):
    chart = [workload("web", 4), hook("migrate", events)]
    assert fit(chart, node("a")).verdict == install
    assert fit(chart, node("a"), running("web", *"aaaa")).verdict == upgrade


def test_a_hook_by_itself_is_judged_whatever_its_event():
    assert fit(hook("migrate", "pre-upgrade", "5"), node("a")).verdict == "does not fit"


def test_hooks_do_not_multiply_the_work_without_end(monkeypatch):
    chart = [workload("web", 4), *(hook(f"h{n}", "post-install", "") for n in range(5))]
    assert fit(chart, node("a")).verdict == "fits"
    monkeypatch.setattr("exporter.placement.launch.MOST_PODS", 10)
    assert fit(chart, node("a")).reasons == ["judging each hook takes more than the limit of 10 pods"]


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        (
            o.named(
                "sparkoperator.k8s.io/v1beta2", "SparkApplication", "x", spec={"executor": {"instances": 9}}
            ),
            "cannot tell",
        ),
        (
            o.named(
                "argoproj.io/v1alpha1", "Workflow", "x", spec={"templates": [{"container": {"image": "i"}}]}
            ),
            "cannot tell",
        ),
        (o.named("template.openshift.io/v1", "Template", "x", objects=[workload("x")]), "cannot tell"),
        (workload("x", 99, kind="DeploymentConfig") | {"apiVersion": "v1"}, "does not fit"),
        (
            o.named(
                "autoscaling.k8s.io/v1",
                "VerticalPodAutoscaler",
                "x",
                spec={"updatePolicy": {"minReplicas": 1}},
            ),
            "fits",
        ),
    ],
)
def test_what_makes_pods_is_not_passed_over_for_its_group(other, verdict):
    assert fit([workload("web"), other], TWO).verdict == verdict


def test_a_namesake_in_another_namespace_is_not_replaced():
    assert (
        fit(workload("web", 2, cpu="4"), TWO, running("web", "a", namespace="other")).verdict
        == "does not fit"
    )


def test_replicas_asks_for_more_beside_those_that_run():
    old = running("web", "a", "b", cpu="3")
    assert [fit(workload("web", 9), TWO, old, more=n).verdict for n in (2, 3)] == ["fits", "does not fit"]


def test_an_upgrade_gets_its_own_quota_back():
    cluster = TWO, running("web", "a", "b"), limited({"cpu": "3"}, {"cpu": "2"})
    assert [fit(workload("web", n), *cluster).verdict for n in (3, 4)] == ["fits", "does not fit"]
    assert "quota team has 1 of 3 requests.cpu left" in fit(workload("web", 3), *cluster).notes[0]


def test_a_new_revision_does_not_spread_with_the_old():
    rule = {"topologySpreadConstraints": [o.spread("web", matchLabelKeys=["pod-template-hash"])]}
    cluster = TWO, running("hog", "b", cpu="4"), running("canary", "a", cpu="", labels={"app": "web"})
    assert fit(workload("web", **rule), *cluster).verdict == "fits"
    assert (
        fit(workload("web", topologySpreadConstraints=[o.spread("web")]), *cluster).verdict == "does not fit"
    )


@pytest.mark.parametrize(
    ("replicas", "there", "scaler", "expected"),
    [
        (None, 0, [], 1),
        (None, 3, [], 3),
        (None, 0, [a.hpa("web", 9, kind="Deployment", least=4)], 4),
        (2, 6, [a.hpa("web", 9, kind="Deployment", least=4)], 6),
        (20, 0, [a.hpa("web", 7, kind="Deployment")], 7),
        (0, 0, [a.hpa("web", 9, kind="Deployment", least=4)], 0),
        (1, 0, [a.hpa("web", 9, kind="StatefulSet", least=4)], 1),
        (
            1,
            0,
            [
                o.named(
                    "keda.sh/v1alpha1",
                    "ScaledObject",
                    "s",
                    spec={"scaleTargetRef": {"name": "web"}, "minReplicaCount": 5},
                )
            ],
            5,
        ),
    ],
)
def test_the_count_follows_the_autoscaler_and_what_runs(replicas, there, scaler, expected):
    launch = fit([workload("web", replicas), *scaler], TWO, running("web", *"a" * there, cpu=""))
    assert launch.workloads[0].replicas == expected


def test_an_hpa_of_a_version_that_helm_falls_back_to_is_read():
    old = a.hpa(
        "web",
        9,
        {"type": "Resource", "resource": {"name": "cpu", "targetAverageUtilization": 80}},
        kind="Deployment",
        least=3,
    )
    assert fit([workload("web"), old | {"apiVersion": "autoscaling/v2beta1"}], TWO).workloads[0].replicas == 3


def test_hooks_run_one_at_a_time_and_some_never():
    chart = [
        workload("web", 4),
        hook("migrate", "pre-install,pre-upgrade", "4"),
        hook("seed", "PreSync", "4", "argocd.argoproj.io/hook"),
    ]
    skipped = [hook("test", "test", "99"), hook("clean", "pre-delete", "99")]
    assert fit([*chart, *skipped], node("a")).verdict == "fits"
    assert manifest_of(*chart, *skipped).passed_over == (
        "Job/test (hook test)",
        "Job/clean (hook pre-delete)",
    )
    assert fit([*chart, hook("warm", "post-install")], node("a")).verdict == "does not fit"
    # Before an upgrade, the old pods are still there.
    assert "Job/migrate would find no node" in fit(chart, node("a"), running("web", "a")).reasons[0]


def test_a_suspended_job_makes_no_pods_unless_a_queue_resumes_it():
    job = workload("batch", 99, kind="Job", of_spec={"suspend": True})
    assert fit(job, TWO).verdict == "fits"
    job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "q"}
    assert fit(job, TWO).verdict == "does not fit"


def test_a_chart_brings_its_own_limits_and_classes():
    gold = o.named("scheduling.k8s.io/v1", "PriorityClass", "gold", value=1)
    chart = [workload("web", 3, cpu="", priorityClassName="gold"), gold, o.limit_range(max={"cpu": "2"})]
    own_quota = o.named("v1", "ResourceQuota", "own", spec={"hard": {"cpu": "6"}})
    assert fit([*chart, own_quota], TWO).verdict == "fits"
    launch = fit([*chart, own_quota], TWO, running("other", "a", cpu="100m"))
    assert (
        launch.reasons[0]
        == "1 of 3 pods of Deployment/web would be refused: quota own has 5900m of 6 requests.cpu left"
    )


def test_a_quota_counts_fractions_of_a_byte():
    web = workload("web", 10, containers=[container(requests={"memory": "0.1Gi"})])
    assert fit(web, TWO, limited({"memory": "1Gi"})).verdict == "fits"


@pytest.mark.parametrize(
    ("chart", "objects", "why"),
    [
        (workload("web"), [limited({"limits.cpu": "9"})], "wants each container to set limits.cpu"),
        (
            workload("web"),
            [limited({"count/deployments.apps": "1"}, {"count/deployments.apps": "1"})],
            "0 of 1 count/deployments.apps",
        ),
        (workload("web"), [limited({"count/replicasets.apps": "0"})], "0 of 0 count/replicasets.apps"),
        (workload("web", containers=[container(limits={GPU: "500m"})]), [], f"a whole number of {GPU}"),
        (
            workload("db", 3, kind="StatefulSet", of_spec=o.with_data("5Gi")),
            [limited({"requests.storage": "12Gi"})],
            "1 of 3 pods",
        ),
        (
            workload("db", kind="StatefulSet", of_spec=o.with_data("5Gi")),
            [o.limit_range("disks", "default", "PersistentVolumeClaim", max={"storage": "2Gi"})],
            "at most storage 2Gi",
        ),
        (
            workload("web", cpu="2"),
            [o.limit_range("l", "default", default={"cpu": "1"})],
            "(cpu 2) is above its limit (1)",
        ),
        (workload("web", containers=[container(requests={GPU: "1"})]), [], f"needs a limit for {GPU}"),
        (
            workload("web", affinity=o.apart(o.term("db", namespaces=["x"]))),
            [limited({"pods": "0"}, scopes=["CrossNamespacePodAffinity"])],
            "0 of 0 pods",
        ),
    ],
)
def test_admission_says_what_refuses_the_pods(chart, objects, why):
    launch = fit(chart, TWO, objects)
    assert launch.verdict == "does not fit"
    assert why in launch.reasons[0]


def test_an_unread_limit_range_may_fill_in_what_a_quota_wants():
    assert (
        fit(workload("web"), TWO, limited({"limits.cpu": "9"}), forbidden=["limitranges"]).verdict
        == "cannot tell"
    )


def test_a_stateful_set_goes_where_its_volumes_are_and_new_ones_anywhere():
    volumes = [o.bound_volume(f"data-db-{n}", o.label_is(ZONE, "In", "z1")) for n in (0, 1, 7)]
    old = running("db", "a", "a", kind="StatefulSet")

    def db(replicas, cpu):
        return fit(
            workload("db", replicas, cpu, kind="StatefulSet", of_spec=o.with_data()), TWO, volumes, old
        )

    assert db(2, "2").verdict == "fits"
    assert "too little cpu (1 node), volume's node affinity (1)" in db(2, "3").reasons[0]
    assert db(3, "1").verdict == "fits"


def test_a_stateful_set_is_not_taken_to_be_free_of_volumes_that_a_file_lacks():
    old = running("db", "a", kind="StatefulSet", volumes=o.mounting("data-db-0"))
    launch = fit(workload("db", kind="StatefulSet", of_spec=o.with_data()), TWO, old, saved=True)
    assert launch.reasons == [
        "StatefulSet/db: PersistentVolumeClaim default/data-db-0 is not among what was read"
    ]


def test_a_claim_in_the_chart_keeps_the_volume_that_it_has():
    claim = o.named("v1", "PersistentVolumeClaim", "data", spec=o.claim_spec())
    chart = [workload("web", volumes=o.mounting("data")), claim]
    assert fit(chart, TWO).verdict == "fits"
    assert fit(chart, TWO, o.bound_volume("data", o.label_is(ZONE, "In", "gone"))).verdict == "does not fit"
