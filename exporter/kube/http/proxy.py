"""Which proxy to use, by kubectl's rules."""

import ipaddress
from urllib.parse import urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from exporter.kube.auth.cluster_config import ClusterConfig, check_url
from exporter.kube.http.errors import ClusterError


def proxy_for(access: ClusterConfig) -> str | None:
    if access.proxy:
        return access.proxy
    server, variables = urlsplit(access.server), getproxies_environment()
    host, proxy = server.hostname or "", variables.get(server.scheme)
    exempt = [entry.strip().removeprefix("*.") for entry in variables.get("no", "").split(",")]
    if not proxy or is_loopback(host) or "*" in exempt or _within(host, exempt):
        return None
    if proxy_bypass_environment(access.address, {"no": ",".join(exempt)}):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    try:
        check_url(proxy, f"{server.scheme.upper()}_PROXY")
    except ValueError as error:
        raise ClusterError("unreachable", str(error)) from None
    return proxy


def is_loopback(host: str) -> bool:
    return host == "localhost" or _within(host, ["127.0.0.0/8", "::1"])


def _within(host: str, networks: list[str]) -> bool:
    for network in networks:
        try:
            if ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False):
                return True
        except ValueError:
            continue
    return False
