"""Logins: the exec plugins that kubecap runs, as itself, for clusters from Argo CD's Secrets."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from exporter.config.entries import PLACEHOLDER, Login
from exporter.kube.auth.cluster_config import ClusterConfig, Plugin

# Never an option, a path, a `file://` or `@file` argument, or anything that a shell acts on.
_PLAIN_WORD = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")


def logged_in(described: ClusterConfig, logins: Sequence[Login], values: Mapping[str, str]) -> ClusterConfig:
    """`values` fill the command's placeholders. Raises ValueError if the token could go astray."""
    login = next((each for each in logins if each.serves(described.server)), None)
    if login is None:
        raise ValueError(f"it needs a cloud login, and no entry of `logins` serves {described.address}")
    # A proxy could send the token to another server, and so could a server name at a shared load balancer.
    if described.insecure or described.proxy or described.server_name:
        raise ValueError("`logins` are not used for a Secret with insecure, proxyUrl or serverName")
    if described.authority and not (login.certificate_authority or login.trust_secret_ca):
        raise ValueError(
            "its Secret's caData cannot vouch for a login: give the login a `certificate_authority`, "
            "or `trust_secret_ca: true` if whoever writes these Secrets may have its token"
        )

    def fill(placeholder: re.Match[str]) -> str:
        if not _PLAIN_WORD.fullmatch(value := values[placeholder[1]]):
            raise ValueError(f"its login needs {placeholder[0]}, which is missing or is not a plain name")
        return value

    plugin = Plugin(tuple(PLACEHOLDER.sub(fill, word) for word in login.command))
    authority = Path(login.certificate_authority) if login.certificate_authority else described.authority
    return ClusterConfig(described.server, authority=authority, compress=described.compress, plugin=plugin)
