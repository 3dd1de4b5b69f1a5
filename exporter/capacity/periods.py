"""Time is cut into periods of one window. A peak spans this period and the one before."""

from exporter.config.settings import Settings


def peak_window(settings: Settings) -> float:
    """A shorter window would forget each sample before the next came."""
    return max(settings.reclaim.window, 2 * settings.interval)


def end_of_period(now: float, window: float) -> float:
    return (now // window + 1) * window
