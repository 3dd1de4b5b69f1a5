"""The clusters that a question is put to, and what must be said about reading them."""

from collections.abc import Sequence

from exporter.capacity.assessment import Assessment
from exporter.kube.kinds.scope import Scope
from exporter.model.duplicates import find_duplicates
from exporter.model.grouping import group
from exporter.model.health import Problem
from exporter.model.human import counted
from exporter.queries.query import Answer, Result


class Read(Result):
    clusters: list[tuple[Scope, Assessment]]
    """In order. One that failed knows no source."""

    def add(self, scope: Scope, assessment: Assessment, errors: Sequence[str]) -> None:
        self.clusters.append((scope, assessment))
        self.errors += [f"{scope.cluster}: {error}" for error in errors]
        if unreadable := len(assessment.snapshot.unreadable):
            self.notes.append(f"{scope.cluster}: left out {counted(unreadable, 'unreadable object')}")
        if dropped := len(assessment.history.dropped):
            self.notes.append(f"{scope.cluster}: left out {counted(dropped, 'sample')} too large to be true")

    def leave_out(self, scope: Scope) -> None:
        self.notes.append(f"{scope.cluster}: left out, as only {', '.join(scope.namespaces)} may be read")

    def note_duplicates(self) -> None:
        node_uids = {scope.cluster: each.snapshot.node_uids() for scope, each in self.clusters}
        for name, first in find_duplicates(node_uids).items():
            self.notes.append(f"{name} has the same nodes as {first}, so they count twice; drop one")

    def join(self, answer: Answer) -> Answer:
        """The answer, with the notes and errors of the read before its own."""
        answer.notes[:0], answer.errors[:0] = self.notes, self.errors
        return answer


def in_brief(problems: Sequence[Problem]) -> list[str]:
    """One line for all the sources that failed alike, but one for each missing permission."""
    alike = group(problems, lambda each: each if each.reason == "forbidden" else each.reason)
    return [str(first) for first, *_ in alike.values()]
