"""Manners: help, completion, colour, progress, pipes and mistakes."""

import contextlib
import os
import pty
import select
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from exporter.cli.terminal import aligned
from exporter.model.human import human
from tests.cli.output import stdout
from tests.support.kubecap import COMMAND
from tests.support.manifests import node, pod
from tests.support.process import isolated_environment, run
from tests.support.simulator import held_until
from tests.support.tools import tool

INSTALLED = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
COMMANDS = ["", "serve", "check", "top", "top node", "top pod", "allocations", "fit", "completion"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_imports_nothing_heavy(kubecap, command):
    done = kubecap(*command.split(), "--help", env={"PYTHONPROFILEIMPORTTIME": 1})
    assert "Examples:" in stdout(done)
    assert "..." not in done.stdout.partition("Commands:")[2]
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"aiohttp", "asyncio", "jinja2", "msgspec", "rich", "yaml"}


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("allocations -g nodes", 2, "'nodes' is not one of resource, cluster"),
        ("allocations -s size", 2, "'size' is not one of name"),
        ("allocations -l a=(", 2, "cannot read the label selector"),
        ("allocations --file absent.json", 1, "absent.json: No such file"),
        ("allocations --file a --demo", 2, "--file does not go with"),
        ("top node --demo -C prod-us", 1, "'prod-us' is not among those chosen (ml-us, prod-eu, staging)"),
        ("top node", 1, "look around with --demo"),
        ("top pod -n a/b", 2, "not the name of a namespace"),
        ("fit", 2, "give either -f"),
        ("fit -f a --cpu 1", 2, "give either -f"),
        ("fit -f - --file -", 2, "only one of -f and --file can read stdin"),
        ("fit --memory 4GB", 2, "'4GB' is not a quantity"),
        ("fit --resource gpu", 2, "nvidia.com/gpu=1"),
        ("fit --cpu 1 --toleration a:Never", 2, "KEY[=VALUE]"),
    ],
)
def test_a_mistake_gets_its_cause(kubecap, words, code, message):
    done = kubecap(*words.split())
    assert stdout(done, code) == ""
    assert message in done.stderr


def test_kubectl_runs_and_completes_the_plugin(tmp_path, save):
    def kubectl(*words):
        return stdout(run([tool("kubectl"), *words], tmp_path, env=INSTALLED))

    assert "Room for 4 more" in kubectl("cap", "fit", "--cpu=1", save(node("n"), pod("waits")))
    assert kubectl("cap", "top", "-h").startswith("Usage: kubectl cap top")
    assert kubectl("__complete", "cap", "top", "p").split() == ["pod", ":4"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [("al", "allocations"), ("top node --context w", "west"), ("allocations -g node,w", "node,workload")],
)
def test_bash_completes(tmp_path, fleet, line, expected):
    script = f"""
        source <(kubecap completion bash)
        COMP_WORDS=(kubecap {line}) COMP_CWORD={len(line.split())}
        _kubecap_completion kubecap
        echo "${{COMPREPLY[@]}}"
    """
    assert stdout(run(["bash", "-c", script], tmp_path, env=INSTALLED)).split() == [expected]


@contextlib.contextmanager
def started(folder, *words, env=None, **streams):
    environment = isolated_environment(folder, {"TERM": "xterm", "NO_COLOR": ""} | (env or {}))
    with subprocess.Popen([*COMMAND, *words], cwd=folder, env=environment, **streams) as child:
        try:
            yield child
        finally:
            child.kill()


@pytest.fixture
def terminal():
    """The end that a command writes to, and a function that reads the screen until some text shows."""
    screen, device = pty.openpty()

    def read_until(text):
        seen = b""
        while text not in seen:
            assert select.select([screen], [], [], 90)[0], seen
            seen += os.read(screen, 4096)
        return seen

    yield device, read_until
    os.close(device)
    os.close(screen)


def test_colour_is_for_terminals_that_want_it(tmp_path, kubecap, save, terminal):
    device, read_until = terminal
    limited = pod("limited", node="n", requests={"cpu": "2"}, limits={"cpu": "2"})
    words = [
        "allocations",
        save(node("n"), limited, pod("open", node="n", requests={"cpu": "1"})),
        "-r",
        "cpu",
    ]
    assert "\x1b" not in stdout(kubecap(*words))
    with started(tmp_path, *words, stdout=device):
        lines = read_until(b"default/open").splitlines()
    assert [b"\x1b[33m" in line for line in lines[1:5]] == [False, False, False, True]
    with started(tmp_path, *words, stdout=device, env={"NO_COLOR": "1"}):
        assert b"\x1b" not in read_until(b"default/open").partition(b"Resource")[2]


def test_a_terminal_is_told_which_cluster_is_slow(tmp_path, fleet, terminal):
    device, read_until = terminal
    released = threading.Event()
    fleet[1].world.put(node("n"))
    fleet[1].inject(held_until(released))
    with started(tmp_path, "top", "node", "--all-contexts", stdout=subprocess.PIPE, stderr=device) as child:
        read_until(b"Read 1 of 2; waiting for west")
        released.set()
        assert child.communicate(timeout=90)[0].startswith(b"NAME")


@pytest.mark.parametrize("output", ["table", "csv", "json"])
def test_a_closed_pipe_ends_it_quietly(tmp_path, save, output):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with started(tmp_path, "allocations", save(node("n"), pod("waits")), "-o", output, **pipes) as child:
        child.stdout.close()
        assert child.stderr.read() == b""


def test_a_closed_stdin_is_an_empty_file(tmp_path):
    done = run(["bash", "-c", "kubecap top node --file - <&-"], tmp_path, env=INSTALLED)
    assert stdout(done, 1) == ""
    assert "stdin: expected the output of" in done.stderr


def test_names_cannot_steer_a_terminal_nor_a_code_page_break_the_tree(kubecap, save):
    file = save(node("red\x1b[31m\nnode"), pod("waits"))
    assert r"└─ red\x1b[31m\nnode" in stdout(kubecap("allocations", file, env={"PYTHONIOENCODING": "cp1252"}))


@pytest.mark.parametrize(
    ("resource", "amount", "text"),
    [
        ("cpu", 0, "0.0"),
        ("cpu", 950 * 10**6, "950.0m"),
        ("cpu", 999_990_000, "1.0"),
        ("cpu", 1600 * 10**9, "1.6k"),
        ("memory", 1000, "1000.0"),
        ("memory", 32_820_000 * 1024, "31.3Gi"),
        ("hugepages-2Mi", 2**30 - 1, "1.0Gi"),
        ("pods", 1540, "1.5k"),
    ],
)
def test_an_amount_takes_the_largest_suffix(resource, amount, text):
    assert human(resource, amount) == text


def test_columns_line_up_past_wide_and_combining_characters():
    accented = "e\N{COMBINING ACUTE ACCENT}"
    rows = [("東京", "1"), ("oslo1", "22"), (accented, "3")]
    assert list(aligned(rows, right=[1], gap=1)) == ["東京   1", "oslo1 22", f"{accented}      3"]


@pytest.mark.parametrize(
    ("text", "code", "message"),
    [
        ("http_server_config: {headers: {X-Frame-Options: deny}}", 0, "web.yaml: ok"),
        ("basic_auth_users: {ann: plain}", 1, "'ann' needs a bcrypt hash"),
        ("tls_server_config: {cert: a, key: b}", 1, "web.yaml: tls_server_config"),
    ],
)
def test_check_loads_a_web_config_as_serve_would(tmp_path, kubecap, text, code, message):
    (tmp_path / "web.yaml").write_text(text)
    done = kubecap("check", "--offline", "--demo", "--web.config.file=web.yaml")
    assert message in stdout(done, code) + done.stderr
