"""Generated files are fresh, and the others pass their linters."""

import sys
from pathlib import Path

import pytest
import yaml

from deploy.generate import generated_files
from grafana.render import dashboards
from tests.support.process import run
from tests.support.tools import ROOT, tool

COMPOSE = ROOT / "deploy/compose"


def test_generated_files_are_fresh():
    tool("helm")
    expected = dict(generated_files()) | {
        f"grafana/dashboards/{name}": text for name, text in dashboards("cluster").items()
    }
    stale = [path for path, text in expected.items() if (ROOT / path).read_text() != text]
    assert not stale, "run `make generate`"


@pytest.mark.parametrize(
    "command",
    [
        ["actionlint", *sorted((ROOT / ".github/workflows").iterdir())],
        [Path(sys.executable).with_name("hadolint"), ROOT / "Dockerfile"],
        ["promtool", "check", "config", ROOT / "config/prometheus.yaml"],
        ["promtool", "check", "config", "--syntax-only", COMPOSE / "prometheus.yaml"],
    ],
    ids=["workflows", "Dockerfile", "scrape job and rules", "Compose's Prometheus"],
)
def test_the_linter_finds_nothing(tmp_path, command):
    result = run([tool(command[0]), *command[1:]], tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    "arguments", [[ROOT / "deploy/generate.py", "--rules-for"], ["-m", "grafana", "out", "--cluster-label"]]
)
def test_a_generator_refuses_a_cluster_label_that_kubecap_would(tmp_path, arguments):
    result = run([sys.executable, *arguments, "my-cluster"], tmp_path)
    assert result.returncode == 2
    assert "'my-cluster' is not a Prometheus label name" in result.stderr


def test_compose_mounts_files_that_exist_and_listens_on_loopback_only():
    for service in yaml.safe_load((COMPOSE / "compose.yaml").read_text())["services"].values():
        assert all(port.startswith("127.0.0.1:") for port in service["ports"])
        assert all((COMPOSE / volume.split(":")[0]).exists() for volume in service.get("volumes", []))
