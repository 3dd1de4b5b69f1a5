"""The key `prices`."""

from exporter.config.values import Section


class Prices(Section, frozen=True):
    currency: str = "USD"
