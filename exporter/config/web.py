"""The web config, in the format of Prometheus's exporter toolkit. docs/web.md explains each key."""

import re
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field, structs

from exporter.config import disk, documents
from exporter.config.loading import MAX_CONFIG_BYTES
from exporter.config.values import NO, Flag, Section
from exporter.errors import FileError

Version = Literal["TLS12", "TLS13"]
HeaderValue = Annotated[str, Meta(pattern=r"^[ -~]*\Z")]

_BCRYPT = re.compile(r"\$2[aby]\$(0[4-9]|[12][0-9]|3[01])\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31}")
_PEM_KEYS = ("cert", "key", "client_ca")


def _refuse(**values: object) -> None:
    for key, value in values.items():
        if value:
            raise ValueError(f"{key} is not supported: remove it")


class Tls(Section, frozen=True):
    cert: str = ""
    key: str = ""
    client_ca: str = ""
    cert_file: str = ""
    key_file: str = ""
    client_ca_file: str = ""
    client_auth_type: Literal["NoClientCert", "VerifyClientCertIfGiven", "RequireAndVerifyClientCert"] = (
        "NoClientCert"
    )
    client_allowed_sans: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    min_version: Version = "TLS12"
    max_version: Version = "TLS13"
    prefer_server_cipher_suites: Flag = Flag("true")
    cipher_suites: object = None
    curve_preferences: object = None

    def __post_init__(self) -> None:
        _refuse(cipher_suites=self.cipher_suites, curve_preferences=self.curve_preferences)
        if self.min_version > self.max_version:
            raise ValueError("min_version is above max_version")
        if self.client_auth_type == "NoClientCert":
            if self.client_ca or self.client_ca_file or self.client_allowed_sans:
                raise ValueError("client certificates are checked only with a client_auth_type")
        elif not (self.client_ca or self.client_ca_file):
            raise ValueError("client_auth_type needs client_ca_file or client_ca")

    def __repr__(self) -> str:
        return "Tls(…)"


class Headers(Section, frozen=True, omit_defaults=True):
    policy: HeaderValue = field(default="", name="Content-Security-Policy")
    frames: Literal["deny", "sameorigin"] | None = field(default=None, name="X-Frame-Options")
    sniffing: Literal["nosniff"] | None = field(default=None, name="X-Content-Type-Options")
    xss: HeaderValue = field(default="", name="X-XSS-Protection")
    transport: HeaderValue = field(default="", name="Strict-Transport-Security")


class Http(Section, frozen=True):
    http2: Flag = NO
    headers: Headers = Headers()

    def __post_init__(self) -> None:
        _refuse(http2=self.http2)


class WebConfig(Section, frozen=True):
    tls: Tls = field(default=Tls(), name="tls_server_config")
    http: Http = field(default=Http(), name="http_server_config")
    users: dict[str, str] = field(default={}, name="basic_auth_users")
    rate_limit: object = None

    def __post_init__(self) -> None:
        _refuse(rate_limit=self.rate_limit)
        for user, hashed in self.users.items():
            if ":" in user:
                raise ValueError("basic_auth_users: a user's name cannot have a colon")
            if not _BCRYPT.fullmatch(hashed):
                raise ValueError(f"basic_auth_users: {user!r} needs a bcrypt hash, as `htpasswd -nB` makes")

    def __repr__(self) -> str:
        return "WebConfig(…)"


def load(path: Path) -> WebConfig:
    """With the text of each file that it names in `cert`, `key` and `client_ca`. Raises FileError."""
    data = documents.only_document(disk.read_bytes(path, MAX_CONFIG_BYTES), str(path))
    config = documents.convert(data, WebConfig, str(path))
    # Empty keys are skipped, so users whose hashes were left out would leave the server open.
    if not config.users and isinstance(data, dict) and data.get("basic_auth_users"):
        raise FileError(str(path), "each user needs a bcrypt hash", place="basic_auth_users")
    if config.tls == Tls():
        return config
    pems = {key: _pem(config.tls, key, path) for key in _PEM_KEYS}
    return structs.replace(config, tls=structs.replace(config.tls, **pems))


def _pem(tls: Tls, key: str, path: Path) -> str:
    inline: str = getattr(tls, key)
    file: str = getattr(tls, f"{key}_file")
    if (inline and file) or not (inline or file or key == "client_ca"):
        raise FileError(str(path), f"expected either {key}_file or {key}", place="tls_server_config")
    if not file:
        return inline
    try:
        return disk.read_bytes(path.parent / file).decode("ascii", errors="ignore")
    except FileError as error:
        # Without the file's name, which may be a key that was pasted in the wrong place.
        raise FileError(str(path), error.problem, place=f"tls_server_config.{key}_file") from None
