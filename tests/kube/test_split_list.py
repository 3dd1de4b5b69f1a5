import json
import random

import msgspec
import pytest

from exporter.kube.http.errors import ClusterError
from exporter.kube.kinds import wire
from exporter.kube.sync.split_list import split_list

DECOYS = [None, ',{"metadata":', [1, {"metadata": 2}], {"items": [{}, {"metadata": {}}]}]

decode = msgspec.json.Decoder(wire.Page[msgspec.Raw]).decode


def listing(rng, *, metadata_first=True, **style):
    items = [{"metadata": {"name": str(index)}, "odd": rng.choice(DECOYS)} for index in range(300)]
    parts = [("metadata", {"continue": "next"}), ("items", items)]
    return items, json.dumps(dict(parts if metadata_first else parts[::-1]), **style).encode()


async def read(rng, body):
    async def chunks():
        position = 0
        while position < len(body):
            yield body[position : (position := position + rng.randint(1, 200))]

    return [piece async for piece, _ in split_list(chunks(), decode, "list", size=300)]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("style", [{"separators": (",", ":")}, {"indent": 1}], ids=["compact", "indented"])
async def test_the_pieces_are_the_list_wherever_the_chunks_end(seed, style):
    rng = random.Random(seed)
    items, body = listing(rng, metadata_first=seed % 2, **style)
    found = await read(rng, body)
    assert [json.loads(bytes(raw)) for piece in found for raw in piece.items] == items
    assert [piece.metadata.continue_token for piece in found if piece.metadata.continue_token] == ["next"]
    assert len(found) > 5


@pytest.mark.parametrize("seed", range(10))
async def test_a_list_that_is_cut_short_is_an_error(seed):
    rng = random.Random(seed)
    _, body = listing(rng, separators=(",", ":"))
    with pytest.raises(ClusterError, match="not Kubernetes JSON"):
        await read(rng, body[: rng.randrange(len(body))])
