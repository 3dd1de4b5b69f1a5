"""Pods are named here as Kubernetes names them."""

import random
import re

import pytest

from exporter.history.pod_names import CRON_PODS, Stems, pod_of_cron_job, prefix_of

ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
STEMS = Stems(["legacy"])


def generated(prefix, rng):
    return prefix[:58] + "".join(rng.choices(ALPHABET, k=5))


def template_hash(rng):
    return "".join(ALPHABET[ord(digit) % 27] for digit in str(rng.getrandbits(32)))


NAMERS = {
    "Deployment": (70, lambda name, rng: generated(f"{name}-{template_hash(rng)}-", rng)),
    "DaemonSet": (70, lambda name, rng: generated(f"{name}-", rng)),
    "StatefulSet": (52, lambda name, rng: f"{name}-{rng.randrange(2000)}"),
    "CronJob": (52, lambda name, rng: generated(f"{name}-{rng.randrange(29_000_000, 31_000_000)}-", rng)),
}


@pytest.mark.parametrize("kind", NAMERS)
def test_all_pods_of_a_workload_share_a_stem_whatever_the_length_of_its_name(kind):
    rng, (longest, namer) = random.Random(kind), NAMERS[kind]
    for length in range(1, longest + 1):
        name = "".join(rng.choice(["api", "-web", "2", ".x"]) for _ in range(length))
        name = f"a{name}"[: length - 1] + "e"
        pods = [namer(name, rng) for _ in range(60)] + [pod_of_cron_job(name)] * (kind == "CronJob")
        assert len(set(map(STEMS.of, pods))) == 1, name
        assert all(pod.startswith(prefix_of(STEMS.of(pod))) for pod in pods)
        assert {bool(re.fullmatch(CRON_PODS, pod)) for pod in pods} == {kind == "CronJob"}


def test_pods_of_other_workloads_have_other_stems():
    pods = [
        "web-7d9f8c6b54-x7k2p",
        "web-api-7d9f8c6b54-x7k2p",
        "web-api-x7k2p",
        "web-pgsql-x7k2p",
        "web-migrate-x7k2p",
        "web-29456789-x7k2p",
        "web-x7k2p",
        "web-0",
        "web-1-0",
        "web-1-x7k2p",
        "web-2-x7k2p",
        "web-debug",
        "web",
    ]
    assert len(set(map(STEMS.of, pods))) == len(pods)


def test_the_rollouts_of_a_deployment_config_share_a_stem():
    assert STEMS.of("legacy-1-x7k2p") == STEMS.of("legacy-12-bbbbb") != STEMS.of("legacy-12-deploy")
