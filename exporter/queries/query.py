"""What every query is."""

from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from msgspec import Struct, field

from exporter.capacity.assessment import Assessment
from exporter.kube.kinds.scope import Requests, Scope


class Result(Struct, kw_only=True):
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """What is missing from the answer. A command then exits with 1."""


Part = TypeVar("Part")
Answer = TypeVar("Answer", bound=Result)


class Query(Struct, Generic[Part, Answer], frozen=True):
    """Its fields are the question. Each cluster is asked by itself, so shards can answer for their own."""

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
