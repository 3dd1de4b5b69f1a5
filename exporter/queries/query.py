"""What every query is."""

import re
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from msgspec import Struct, field

from exporter.capacity.assessment import Assessment
from exporter.config.settings import Detail
from exporter.kube.kinds.scope import Requests, Scope
from exporter.model.selectors import parse_selector

_MOST_TERMS = 64


class Result(Struct, kw_only=True):
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """What is missing from the answer. A command then exits with 1."""


Part = TypeVar("Part")
Answer = TypeVar("Answer", bound=Result)


class Query(Struct, Generic[Part, Answer], frozen=True, forbid_unknown_fields=True):
    """Its fields are the question. Each cluster is asked by itself, so shards can answer for their own."""

    @classmethod
    def path(cls) -> str:
        """Under /api/v1, such as `top-nodes`."""
        return re.sub(r"(?<=.)(?=[A-Z])", "-", cls.__name__).lower()

    @property
    def simulates(self) -> bool:
        return False

    @property
    def detail(self) -> Detail:
        """The finest level that the answer shows."""
        return "namespace"

    @property
    def label_keys(self) -> Mapping[str, Iterable[str]]:
        """The labels that it groups or selects by, under `nodes`, `pods`, or `any` kind of object."""
        return {}

    def reads(self, scope: Scope) -> Requests:
        """What a command must read of a cluster. Nothing, if the cluster's `namespaces` rule that out."""
        raise NotImplementedError

    def ask(self, scope: Scope, assessment: Assessment) -> Part:
        """The assessment may know more than `reads` asked for, or less if something failed."""
        raise NotImplementedError

    def combine(self, parts: Mapping[str, Part]) -> Answer:
        """`parts` are by cluster, in order."""
        raise NotImplementedError

    def answer(self, clusters: Iterable[tuple[Scope, Assessment]]) -> Answer:
        return self.combine({scope.cluster: self.ask(scope, assessment) for scope, assessment in clusters})


def selector_keys(text: str) -> list[str]:
    """Raises ValueError, so a question can check its selectors with it."""
    terms = parse_selector(text)
    if len(terms) > _MOST_TERMS:
        raise ValueError(f"a selector has more than the limit of {_MOST_TERMS} terms")
    return [term.key for term in terms]
