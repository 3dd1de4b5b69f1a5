"""Finds what a label selector matches, without trying it on everything."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from exporter.model.grouping import group
from exporter.model.selectors import Labels, Selector, matches

Item = TypeVar("Item")


class LabelIndex(Generic[Item]):
    def __init__(
        self, items: Iterable[Item], namespace_of: Callable[[Item], str], labels_of: Callable[[Item], Labels]
    ) -> None:
        self.by_namespace = group(items, namespace_of)
        self.tried = 0
        """On how many items selectors have been tried."""
        self._labels_of = labels_of
        self._by_value: dict[tuple[str, str], dict[str | None, list[Item]]] = {}

    def matching(self, namespace: str, selector: Selector) -> list[Item]:
        candidates = self.by_namespace.get(namespace, [])
        for requirement in selector:
            if requirement.operator == "In":
                by_value = self._with_label(namespace, requirement.key)
                found = [by_value.get(value, ()) for value in dict.fromkeys(requirement.values)]
                if sum(map(len, found)) < len(candidates):
                    candidates = [item for items in found for item in items]
        self.tried += 1 + len(candidates)
        return [item for item in candidates if matches(selector, self._labels_of(item))]

    def _with_label(self, namespace: str, key: str) -> dict[str | None, list[Item]]:
        if (namespace, key) not in self._by_value:
            items = self.by_namespace.get(namespace, ())
            self._by_value[namespace, key] = group(items, lambda item: self._labels_of(item).get(key))
        return self._by_value[namespace, key]
