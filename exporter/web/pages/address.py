"""What a page shows is all in its URL, so every view can be shared."""

from collections.abc import Mapping
from typing import Annotated, Literal
from urllib.parse import urlencode

import msgspec
from msgspec import Meta, Struct

from exporter.queries.explore import Text

ROWS_A_PAGE = 50


class Address(Struct, frozen=True, omit_defaults=True):
    cluster: Text = ""
    """Empty is the whole fleet."""
    view: Text = ""
    pool: Text = ""
    node: Text = ""
    namespace: Text = ""
    workload: Text = ""
    kind: Text = ""
    resource: Text = "cpu"
    by: Text = ""
    q: Text = ""
    sort: Text = ""
    order: Literal["", "asc", "desc"] = ""
    page: Annotated[int, Meta(ge=1, le=10_000)] = 1

    @classmethod
    def parse(cls, parameters: Mapping[str, str]) -> "Address":
        """Raises ValidationError. Others' parameters, such as a tracker's, are passed over."""
        return msgspec.convert({key: text for key, text in parameters.items() if text}, cls, strict=False)

    @property
    def fields(self) -> dict[str, str]:
        fields: dict[str, str] = msgspec.to_builtins(self)
        return fields

    @property
    def href(self) -> str:
        """Relative, so that it works under a proxy's prefix."""
        return f"./?{urlencode(self.fields)}".removesuffix("?")

    def but(self, **changes: object) -> str:
        """The link to this view with something changed, from its first page."""
        return msgspec.structs.replace(self, **{"page": 1, **changes}).href


def link(cluster: str = "", view: str = "", **fields: str) -> str:
    return msgspec.structs.replace(Address(cluster, view), **fields).href
