"""Waits for conditions, so that no test needs a fixed sleep."""

import time

_ANY_TRUE_VALUE = object()

virtual_clock = None
"""While a test has one, waiting makes its time pass."""


def eventually(probe, *, equals=_ANY_TRUE_VALUE, timeout=None):
    """What `probe` returns, once that is true or `equals`. Failed assertions and connections retry."""
    __tracebackhide__ = True
    clock = virtual_clock or time
    timeout = timeout or (900 if virtual_clock else 90)
    deadline = clock.monotonic() + timeout
    pause, longest_pause = (0.1, 2) if virtual_clock else (0.02, 0.25)
    while True:
        try:
            seen = probe()
        except (AssertionError, OSError) as error:
            seen = error
        else:
            if seen if equals is _ANY_TRUE_VALUE else seen == equals:
                return seen
        if clock.monotonic() > deadline:
            wanted = "a true value" if equals is _ANY_TRUE_VALUE else repr(equals)
            raise AssertionError(f"after {timeout} s\n wanted: {wanted}\n    got: {seen!r}")
        clock.sleep(pause)
        pause = min(pause * 1.5, longest_pause)
