"""Which proxy to use, by kubectl's rules."""

import ipaddress
import os
from urllib.parse import urlsplit

from exporter.kube.auth.cluster_config import ClusterConfig, check_url
from exporter.kube.http.errors import ClusterError


def proxy_for(access: ClusterConfig) -> str | None:
    if access.proxy:
        return access.proxy
    server = urlsplit(access.server)
    variable = f"{server.scheme.upper()}_PROXY"
    host, port, proxy = server.hostname or "", server.port, _variable(variable)
    if not proxy or is_loopback(host):
        return None
    port = port or (443 if server.scheme == "https" else 80)
    if any(_exempts(entry.strip(), host, port) for entry in _variable("NO_PROXY").lower().split(",")):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    try:
        check_url(proxy, variable)
    except ValueError as error:
        raise ClusterError("unreachable", str(error)) from None
    return proxy


def is_loopback(host: str) -> bool:
    return host == "localhost" or _within(host, "127.0.0.0/8") or _within(host, "::1")


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _exempts(entry: str, host: str, port: int) -> bool:
    """`example.com` covers itself and its subdomains; `.example.com` and `*.example.com` only the latter."""
    name = entry.removesuffix(f":{port}")
    if entry == "*" or _within(host, entry) or _within(host, name.strip("[]")):
        return True
    if name.startswith((".", "*.")):
        return host.endswith(name.removeprefix("*"))
    return bool(name) and f".{host}".endswith(f".{name}")


def _within(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False
