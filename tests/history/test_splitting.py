"""How many queries a server gets, and what becomes of those that fail."""

import pytest

from exporter.history.promql import HistoryError, LimitError, PartError
from tests.history.objects import replica
from tests.history.stand_in import Server, size


def many(namespaces, each):
    return [replica(f"w{index}", namespace=f"n{n}") for n in range(namespaces) for index in range(each)]


async def test_the_number_of_queries_does_not_grow_with_the_cluster():
    small, large = Server(), Server()
    await size(*many(8, 1), server=small)
    await size(*many(40, 10), server=large)
    assert small.asked == large.asked == 40


@pytest.mark.parametrize("error", [LimitError, PartError])
async def test_a_failed_part_is_named_and_never_taken_for_low_usage(error):
    def trouble(question):
        if question.measure == "memory" and any(each.namespace == "n3" for each in question.subjects):
            raise error("it broke")

    result = await size(*many(8, 2), server=Server(trouble))
    assert result.errors == ["c: no advice for n3/w0, n3/w1: it broke"]
    assert {row.subject.namespace for row in result.rows if row.recommended is None} == {"n3"}
    assert {row.recommended for row in result.rows if row.subject.namespace == "n3"} == {None}


@pytest.mark.parametrize("error", [LimitError, HistoryError])
async def test_a_server_that_refuses_everything_is_not_asked_for_ever_smaller_parts(error):
    def trouble(question):
        raise error("no")

    server = Server(trouble)
    result = await size(*many(40, 10), server=server)
    assert {row.recommended for row in result.rows} == {None}
    assert server.asked < 40
