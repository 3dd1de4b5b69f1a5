"""What a running kubecap sends to `--server`: each cluster's part, for the command to combine."""

from typing import Generic, TypeVar

from msgspec import Struct

Part = TypeVar("Part")


class Parts(Struct, Generic[Part], frozen=True):
    parts: dict[str, Part]
    clusters: list[str]
    """All that the server has, chosen or not."""
    notes: list[str]
    errors: list[str]
    shard: int
    total_shards: int


class Refusal(Struct, frozen=True):
    error: str
