"""The clusters that Argo CD deploys to, from its cluster Secrets."""

from exporter.config.entries import ArgoCDEntry, is_dns_label
from exporter.discovery.argocd_config import ArgoConfig
from exporter.discovery.cluster import Cluster, Finder, Found
from exporter.discovery.hub import HubFinder
from exporter.discovery.hub_objects import Secret, list_secrets
from exporter.discovery.logins import logged_in
from exporter.errors import InputError
from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.kube.kinds.kind import Store
from exporter.model.health import Problem
from exporter.timing import Timing

MAX_NAME = 253
MAX_NAMESPACES = 500
"""Each costs a watch and a poll."""

_SELECTOR = "argocd.argoproj.io/secret-type=cluster"
_KEYS = ("name", "server", "namespaces", "config")
_OWN_CLUSTER = "https://kubernetes.default.svc"


class ArgoCDFinder(HubFinder[Secret]):
    noun = "Secret"

    def __init__(self, entry: ArgoCDEntry, hub: Finder, timing: Timing) -> None:
        self._selects_all = not entry.selector.strip()
        selector = _SELECTOR if self._selects_all else f"{_SELECTOR},{entry.selector}"
        super().__init__(entry, hub, list_secrets(entry.namespace, selector, _KEYS), timing)
        self._logins = entry.logins

    def _read(self, hub: ClusterConfig, store: Store[Secret]) -> Found:
        found = super()._read(hub, store)
        # Argo CD's own cluster often has no Secret. It then has no labels, so no selector matches it.
        if self._selects_all and all(cluster.access != hub for cluster in found.clusters):
            own = Cluster("in-cluster", hub, f"Argo CD's own cluster {hub.address}")
            return Found([own, *found.clusters], found.problems)
        return found

    def _name(self, record: Secret) -> str:
        return _text(record, "name") or record.name

    def _cluster(self, record: Secret, hub: ClusterConfig, origin: str) -> Cluster:
        name, server = self._name(record), _text(record, "server").rstrip("/")
        if len(name) > MAX_NAME or not name.isprintable():
            raise InputError(f"{origin}: name must be one line of at most {MAX_NAME} characters")
        labels = self._copied(record.labels)
        # The hub is read with our own credentials, so the Secret's config and namespaces are ignored.
        if server == _OWN_CLUSTER:
            return Cluster(name, hub, origin, labels)
        config = ArgoConfig.parse(record.data["config"], origin)
        try:
            access = config.access(server)
            if config.needs_login:
                access = logged_in(access, self._logins, {"name": name, "aws_cluster": config.aws_cluster})
        except ValueError as error:
            access = ClusterConfig(refusal=Problem("credentials", str(error)))
        return Cluster(name, access, origin, labels, _namespaces(record, origin))


def _text(secret: Secret, key: str) -> str:
    return secret.data[key].decode("utf-8-sig", errors="replace").strip()


def _namespaces(secret: Secret, origin: str) -> tuple[str, ...]:
    names = {name.strip() for name in _text(secret, "namespaces").split(",")} - {""}
    if len(names) > MAX_NAMESPACES:
        raise InputError(f"{origin}: more than the limit of {MAX_NAMESPACES} namespaces")
    if not all(map(is_dns_label, names)):
        raise InputError(f"{origin}: namespaces must be names of namespaces, with commas between them")
    return tuple(sorted(names))
