"""The limit on open files, whose usual soft value of 1,024 is enough for only 100 clusters."""

import contextlib
import sys

_MACOS_OPEN_MAX = 10_240


def raise_open_file_limit() -> int:
    """To the hard limit, as Go programs do. Returns the new limit."""
    if sys.platform == "win32":
        return sys.maxsize
    import resource  # noqa: PLC0415 - Windows has none

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = max(soft, _MACOS_OPEN_MAX) if sys.platform == "darwin" else hard
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
