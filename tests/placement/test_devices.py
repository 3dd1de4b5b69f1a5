import pytest

from tests.placement.asking import fit
from tests.placement.objects import GPU, node, running, workload
from tests.support import autoscaling as a
from tests.support.manifests import container

DEVICES = [
    node("a"),
    node("b"),
    a.resource_slice("a", a.device("d0"), a.device("d1"), a.device("m0", "mig")),
    a.claim("busy", "a/d0"),
]
GPUS = a.device_class(expression=f"device.attributes['{a.DRIVER}'].type == 'gpu'", extendedResourceName=GPU)
OWN_CLAIM = {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "one"}]}


@pytest.mark.parametrize("spec", [OWN_CLAIM, {"containers": [container(limits={GPU: "1"})]}])
def test_devices_that_are_allocated_or_of_another_type_are_no_room(spec):
    cluster = DEVICES, GPUS, a.claim_template("one")
    assert [fit(workload("ml", n, **spec), *cluster).verdict for n in (1, 2)] == ["fits", "does not fit"]


def test_an_upgrade_frees_the_devices_of_its_old_pods():
    old = running("ml", "a", **a.claiming("busy"))
    assert fit(workload("ml", 2, **OWN_CLAIM), DEVICES, GPUS, a.claim_template("one"), old).verdict == "fits"


def test_pods_that_share_an_allocated_claim_go_to_its_node():
    verdicts = [fit(workload("ml", n, **a.claiming("busy")), DEVICES, GPUS).verdict for n in (4, 5)]
    assert verdicts == ["fits", "does not fit"]


@pytest.mark.parametrize(
    ("spec", "objects", "why"),
    [
        (
            OWN_CLAIM,
            [a.device_class(expression="device.capacity['x'].memory > 1")],
            "by more than driver and type",
        ),
        (OWN_CLAIM, [GPUS, a.resource_slice("fabric", a.device("f0"), allNodes=True)], "of no one node"),
        (a.claiming("new"), [GPUS, a.claim("new")], "several pods share the claim default/new"),
    ],
)
def test_devices_beyond_the_simple_classes_cannot_be_told(spec, objects, why):
    launch = fit(workload("ml", 2, **spec), DEVICES, a.claim_template("one"), objects)
    assert launch.verdict == "cannot tell"
    assert why in launch.reasons[0]
