"""Measures one-shot commands from start to exit, printing included."""

import statistics
import sys
from typing import NamedTuple

from tests.bench.measuring import say
from tests.support.process import run

# A child's peak memory starts from its parent's, so a tiny parent stands between it and the benchmark.
_STOPWATCH = """
import os, sys, time
began = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - began, used.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""
_DOES_NOT_FIT = 3


class Cost(NamedTuple):
    seconds: float
    memory: float


def measure(commands, plane, lines, *, rounds):
    """The median cost of each command, by name. They take turns, and each must print that many lines."""
    costs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            say(f"Running {name}")
            costs[name].append(_cost(command, plane, lines))
    return {name: Cost(*map(statistics.median, zip(*runs, strict=True))) for name, runs in costs.items()}


def _cost(command, plane, lines):
    timed = [sys.executable, "-S", "-c", _STOPWATCH, *command]
    done = run(timed, plane.folder, env={"KUBECONFIG": plane.kubeconfig}, timeout=600)
    if done.returncode not in (0, _DOES_NOT_FIT) or done.stdout.count("\n") < lines:
        sys.exit(f"{' '.join(command)} failed, or left lines out:\n{done.stderr}")
    seconds, kibibytes = done.stderr.split()[-2:]
    return Cost(float(seconds), int(kibibytes) * 1024 / 1e6)
