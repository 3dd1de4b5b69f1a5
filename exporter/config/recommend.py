"""The key `recommend`: the numbers of right-sizing."""

from exporter.config.values import Section


class Recommend(Section, frozen=True):
    pass
