"""Login plugins that ask questions, with kubecap in a real pseudo-terminal."""

import os
import pty
import select
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from exporter.demo.world import World
from tests.support.control_plane import write_kubeconfig
from tests.support.kubecap import COMMAND
from tests.support.process import isolated_environment
from tests.support.simulator import Simulator
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

LOGIN = """\
case "$KUBERNETES_EXEC_INFO" in *'"interactive":true'*) ;; *) exit 7 ;; esac
printf "Password for $0: " >&2
read password </dev/tty
echo '{"status": {"token": "'$password'"}}'
"""
# The first terminal that a session's leader opens becomes its own.
TAKE_TERMINAL = "import os, sys; os.open(os.ttyname(0), os.O_RDWR); os.execv(sys.argv[1], sys.argv[1:])"


class Terminal:
    def __init__(self, descriptor, process):
        self._descriptor, self.process, self.shown = descriptor, process, ""

    def screen(self):
        with suppress(OSError):  # the command has ended
            while select.select([self._descriptor], [], [], 0)[0]:
                self.shown += os.read(self._descriptor, 4096).decode(errors="replace")
        return self.shown

    def type(self, text):
        os.write(self._descriptor, text.encode())


@contextmanager
def in_terminal(folder, *args):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    command = [sys.executable, "-c", TAKE_TERMINAL, *COMMAND, *args, "--kubeconfig=config", "--all-contexts"]
    environment = isolated_environment(folder, {"TERM": "xterm"})
    with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **streams) as process:
        try:
            yield Terminal(ours, process)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@pytest.fixture
def cluster(tmp_path):
    def user(name):
        login = {"command": "sh", "args": ["-c", LOGIN, name]}
        return {"exec": {"apiVersion": "client.authentication.k8s.io/v1beta1", **login}}

    with Simulator(World("c")) as simulator:
        server = {"server": simulator.url}
        write_kubeconfig(
            tmp_path / "config", a=(server, user("ann")), b=(server, user("bob")), c=(server, user("ann"))
        )
        yield simulator


@pytest.mark.parametrize("command", [["top", "node"], ["check"]], ids=["top", "check"])
def test_a_command_lets_each_plugin_ask_in_turn(cluster, tmp_path, command):
    with in_terminal(tmp_path, *command) as terminal:
        for name in ("ann", "bob"):
            eventually(lambda name=name: terminal.screen().endswith(f"Password for {name}: "))
            terminal.type(f"{name}-secret\n")
        assert terminal.process.wait() == 0, terminal.screen()
        assert terminal.screen().count("Password") == 2
    tokens = {call.headers["Authorization"] for call in cluster.calls()}
    assert tokens == {"Bearer ann-secret", "Bearer bob-secret"}


def test_ctrl_c_at_a_prompt_ends_the_command(cluster, tmp_path):
    with in_terminal(tmp_path, "top", "node") as terminal:
        eventually(lambda: "Password" in terminal.screen())
        terminal.type("\x03")
        assert terminal.process.wait() == 1
        assert "Traceback" not in terminal.screen()


def test_the_exporter_never_lets_one_ask(cluster, tmp_path):
    with in_terminal(tmp_path, "serve", "--web.listen-address=127.0.0.1:0") as terminal:
        eventually(lambda: "exited with status 7" in terminal.screen())
        assert "Password" not in terminal.screen()
