"""The fields that objects of every kind have. msgspec skips what no schema names, without building it."""

from datetime import datetime
from typing import Generic, TypeVar

import msgspec
from msgspec import Raw, Struct, field

Item = TypeVar("Item")
Quantities = dict[str, str | int | float]

MALFORMED = (msgspec.DecodeError, ValueError, OverflowError, RecursionError)
"""What reading a senseless object can raise."""


class Wire(Struct, frozen=True, gc=False, rename="camel"):
    pass


class Present(Wire, frozen=True):
    """An object of which only the presence matters."""


class ListMeta(Wire, frozen=True):
    resource_version: str = ""
    continue_token: str = field(name="continue", default="")


class Page(Struct, Generic[Item], frozen=True):
    items: list[Item] | None
    metadata: ListMeta = ListMeta()


class Event(Wire, frozen=True):
    type: str
    object: Raw


class StatusDetails(Wire, frozen=True):
    retry_after_seconds: int = 0


class Status(Wire, frozen=True):
    code: int = 500
    details: StatusDetails = StatusDetails()


class Name(Wire, frozen=True):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


class Object(Wire, frozen=True):
    """The base of every kind's schema."""

    metadata: Name


class Metadata(Name, frozen=True):
    uid: str = ""
    deletion_timestamp: str | None = None
    labels: dict[str, str] = {}


class Labelled(Object, frozen=True):
    metadata: Metadata


class Condition(Wire, frozen=True):
    type: str
    status: str = ""
    reason: str = ""
    last_transition_time: str | None = None


def is_true(conditions: tuple[Condition, ...], name: str) -> bool:
    return any(each.type == name and each.status == "True" for each in conditions)


def seconds(timestamp: str) -> int:
    return int(datetime.fromisoformat(timestamp).timestamp())
