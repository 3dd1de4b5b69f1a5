"""Prometheus text, read by the reference parser into something to assert on."""

from collections import defaultdict
from functools import lru_cache

from prometheus_client.parser import text_string_to_metric_families


@lru_cache(maxsize=50_000)
def _parsed(line):
    """Tests scrape again and again, and the parser is slow."""
    [family] = text_string_to_metric_families(line)
    return family.samples[0]


class Scrape:
    """Each method takes a metric's name and any of its labels."""

    def __init__(self, text):
        self.text = text
        self._samples = defaultdict(list)
        for line in text.split("\n"):
            if line and not line.startswith("#"):
                sample = _parsed(line)
                self._samples[sample.name].append(sample)
        self.names = set(self._samples)

    def samples(self, name, /, **labels):
        """Every match, with its `labels` and `value`."""
        return [sample for sample in self._samples[name] if labels.items() <= sample.labels.items()]

    def value(self, name, /, **labels):
        """The value of the only match, or None if there is none."""
        found = self.samples(name, **labels)
        assert len(found) <= 1, f"{name}{labels} matches {len(found)} series"
        return found[0].value if found else None

    def by(self, name, /, *keys, **labels):
        """The matches' values, keyed by one label or by a tuple of several."""
        found = self.samples(name, **labels)
        values = {key_of(sample.labels, keys): sample.value for sample in found}
        assert len(values) == len(found), f"{keys} do not tell the series of {name} apart"
        return values


def key_of(labels, keys):
    values = tuple(labels.get(key, "") for key in keys)
    return values[0] if len(keys) == 1 else values
