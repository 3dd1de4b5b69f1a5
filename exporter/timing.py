"""The waits that hang on the world outside, in seconds. They are passed in, so tests can choose their own."""

from msgspec import Struct


class Timing(Struct, frozen=True):
    connect: float = 10
    response: float = 60
    """For a whole page or usage reply. The API server gives up at the same point."""
    watch: float = 60
    """The longest that a watch lasts."""
    poll: float = 60
    """Between lists of a kind that changes slowly."""
    skipped: float = 600
    """Between tries of an optional source that is forbidden or not served."""
    plugin: float = 60
    plugin_failure_kept: float = 5
    """One failed run of a plugin answers all the sources that ask at about the same time."""
    file_poll: float = 2
    ready_after: float = 30


DEFAULT_TIMING = Timing()
