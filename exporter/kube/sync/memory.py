"""Keeps one list or watch from using up the process's memory, which would cost every cluster.

No count can do that, since a record may keep a hundred bytes or a million. So on Linux it is measured.
"""

import asyncio
import ctypes
import gc
import mmap
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from exporter.kube.http.errors import ClusterError

WITHOUT_A_LIMIT = 2**30
"""150,000 pods of which no two are alike take a third of this."""

_ALWAYS_ALLOWED = 16 * 2**20
_USABLE = 0.85
"""Of a limit. The rest is for buffers, and for the refresh."""
_TIMES_WHAT_IS_LEFT = 4
_MOST_EXPANSION = 30
_RETRY_SECONDS = 60
_CGROUPS = Path("/sys/fs/cgroup")
_UNLIMITED = 2**60


class OutOfRoom(ClusterError):  # noqa: N818 - reads as a condition
    def __init__(self, action: str, taken: int) -> None:
        cause = f"cannot {action}: they take over {taken >> 20} MiB, and no more memory can be spared"
        advice = "if the cluster is that large, give kubecap a higher memory limit"
        super().__init__("too_large", cause, _RETRY_SECONDS, advice)


class Allowance:
    """One reader may take four fifths of the memory that the others leave free."""

    _last_seen = 0
    """By any reader. What has changed since then is put down to the next piece that is read."""

    def __init__(self) -> None:
        self._taken = 0
        _, Allowance._last_seen = _in_use()

    @property
    def is_half_spent(self) -> bool:
        return 2 * self._taken > _allowed()

    def spend(self, size: int, action: str) -> None:
        """After `size` bytes of JSON have been decoded."""
        _, used = _in_use()
        change, Allowance._last_seen = used - Allowance._last_seen, used
        most = size * _MOST_EXPANSION
        self._taken = max(self._taken + min(max(change, -most), most), 0)
        if self._taken > _allowed():
            asyncio.get_running_loop().call_later(1, _give_back)  # once the reader has let go
            raise OutOfRoom(action, self._taken)


def _give_back() -> None:
    """Else the next try would use what this one freed without being charged for it, and go further."""
    gc.collect()
    with suppress(AttributeError):  # only glibc has it, and only glibc needs it
        ctypes.CDLL(None).malloc_trim(0)


def _allowed() -> float:
    left = [
        _USABLE * most - used
        for most, used in zip(memory_limits(), _in_use(), strict=True)
        if 0 < most < _UNLIMITED
    ]
    # What the reader has taken is no longer left, so four times the rest is four fifths of the whole.
    return max(_TIMES_WHAT_IS_LEFT * min(left), _ALWAYS_ALLOWED) if left else WITHOUT_A_LIMIT


def _in_use() -> tuple[int, int]:
    """Bytes of address space, and of memory that is not a file's."""
    if (statm := _statm()) is None:
        return 0, 0
    mapped, resident, of_files = (int(pages) * mmap.PAGESIZE for pages in os.pread(statm, 99, 0).split()[:3])
    return mapped, resident - of_files


@cache
def _statm() -> int | None:
    try:
        return os.open("/proc/self/statm", os.O_RDONLY)
    except OSError:
        return None


@cache
def memory_limits() -> tuple[int, int]:
    """Those of `ulimit -v` and of the container, in the order of `_in_use`."""
    if sys.platform != "linux":
        return 0, 0
    import resource  # noqa: PLC0415 - Windows has none

    container = 0
    with suppress(OSError, ValueError):
        container = int((_CGROUPS / "memory/memory.limit_in_bytes").read_text())
    with suppress(OSError, ValueError):
        group = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
        container = int((_CGROUPS / group / "memory.max").read_text())
    return resource.getrlimit(resource.RLIMIT_AS)[0], container
