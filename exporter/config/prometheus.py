"""The key `prometheus`: where history is kept. Credentials have the keys of Prometheus's own config."""

import re
from collections.abc import Callable
from urllib.parse import urlsplit

from msgspec import structs

from exporter.config.values import NO, Duration, Flag, Section, check_label_name

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class _Private(Section, frozen=True):
    def __repr__(self) -> str:
        return f"{type(self).__name__}(…)"


class Authorization(_Private, frozen=True):
    type: str = "Bearer"
    credentials: str | None = None
    credentials_file: str | None = None

    def __post_init__(self) -> None:
        if not _TOKEN.fullmatch(self.type):
            raise ValueError("type must be one word, such as Bearer")
        if bool(self.credentials) == bool(self.credentials_file):
            raise ValueError("set one of credentials and credentials_file")


class BasicAuth(_Private, frozen=True):
    username: str
    password: str | None = None
    password_file: str | None = None

    def __post_init__(self) -> None:
        if self.password and self.password_file:
            raise ValueError("set only one of password and password_file")


class TlsConfig(_Private, frozen=True):
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    server_name: str = ""
    insecure_skip_verify: Flag = NO

    def __post_init__(self) -> None:
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("cert_file and key_file go together")


class Prometheus(_Private, frozen=True):
    url: str
    headers: dict[str, str] = {}
    authorization: Authorization | None = None
    basic_auth: BasicAuth | None = None
    tls_config: TlsConfig = TlsConfig()
    timeout: Duration = Duration("2m")
    cluster_label: str | None = None
    """The label that tells clusters apart there, if it is none of the usual ones."""
    cluster: str | None = None
    """Its value for this cluster, if that cannot be found out. Empty is no such label."""

    def __post_init__(self) -> None:
        check_prometheus_url(self.url)
        for name, value in self.headers.items():
            if not (_TOKEN.fullmatch(name) and value.isascii() and value.isprintable()):
                raise ValueError("headers: each must have one word as its name, and one line of ASCII")
            if name.lower() == "authorization":
                raise ValueError("headers: set authorization or basic_auth in place of that header")
        if self.authorization and self.basic_auth:
            raise ValueError("set only one of authorization and basic_auth")
        if not self.timeout:
            raise ValueError("timeout must be longer than 0s")
        if self.cluster_label is not None:
            check_label_name(self.cluster_label)

    def anchored(self, resolve: Callable[[str | None], str | None]) -> "Prometheus":
        """With each path as `resolve` gives it."""

        def with_paths(section: Section) -> Section:
            keys = [key for key in section.__struct_fields__ if key.endswith("_file")]
            return structs.replace(section, **{key: resolve(getattr(section, key)) for key in keys})

        sections = {key: getattr(self, key) for key in ("authorization", "basic_auth", "tls_config")}
        return structs.replace(self, **{key: each and with_paths(each) for key, each in sections.items()})


def check_prometheus_url(url: str) -> None:
    """Raises ValueError, without quoting the URL: it may hold a password."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable() or " " in url:
        raise ValueError("the URL must be such as http://localhost:9090 or https://mimir.example/prometheus")
    if "@" in url or parts.query or parts.fragment:
        raise ValueError("the URL must have no user, password or query; the config has basic_auth")
