"""A real etcd and kube-apiserver on loopback, ready in a few seconds. No kubelet or controller runs."""

import base64
import secrets
import shutil
import signal
import ssl
from contextlib import ExitStack

import trustme
import yaml

from tests.support import metrics_api
from tests.support.admin import Admin
from tests.support.manifests import RELEASED_RULES, kubeconfig
from tests.support.process import Process, flags, free_port, run
from tests.support.scrape import Scrape
from tests.support.tools import tool
from tests.support.web import fetch

FRONT_PROXY_NAME = "front-proxy-client"


def write_kubeconfig(path, **contexts):
    """Each keyword names a context and gives its (cluster, user), as `ControlPlane.context` returns them."""
    path.write_text(yaml.safe_dump(kubeconfig(**contexts)))
    return path


def inline(pem):
    return base64.b64encode(pem.bytes()).decode()


class ControlPlane(Admin):
    """Runs inside `with`. An `etcd` folder left in `folder` is used again.

    `usage` makes the server of metrics.k8s.io, or is None for a cluster without one.
    `etcd` names the program. `options` are more flags for the API server, such as feature gates.
    """

    def __init__(self, folder, usage=metrics_api.MetricsApi, etcd="etcd", options=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.ca, self.front_proxy_ca = trustme.CA(), trustme.CA()
        self.port, self.etcd_port = free_port(), free_port()
        tls = ssl.create_default_context(cadata=self.ca.cert_pem.bytes().decode())
        super().__init__(f"https://127.0.0.1:{self.port}", tls, secrets.token_hex())
        self.cluster = {"server": self.url, "certificate-authority-data": inline(self.ca.cert_pem)}
        self.kubeconfig = write_kubeconfig(
            folder / "admin.kubeconfig", admin=(self.cluster, {"token": self.admin_token})
        )
        # The token file is read once, so users are made ahead. Unlike service accounts, they outlive etcd.
        self._spare_users = {f"user-{number}": secrets.token_hex() for number in range(500)}
        self._write_credentials()
        self._make_usage = usage
        self._etcd_program, self._options = etcd, options or {}
        self._grants = []

    def __enter__(self):
        self._running = ExitStack()
        with self._running:  # unwinds only if the start fails
            self.usage = None
            if self._make_usage:
                tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                tls.load_cert_chain(self.folder / "serving.pem")
                self.usage = self._make_usage(tls)
                self._running.callback(self.usage.close)
            self._boot()
            self._running = self._running.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

    def user(self, rules=RELEASED_RULES, namespaces=(None,)):
        """The name and token of a new user with only these rights."""
        name, token = self._spare_users.popitem()
        for namespace in namespaces:
            self.grant(name, rules, namespace)
            self._grants.append((name, rules, namespace))
        return name, token

    def context(self, rules=RELEASED_RULES, namespaces=(None,)):
        """A kubeconfig's (cluster, user) for a new user with only these rights."""
        return self.cluster, {"token": self.user(rules, namespaces)[1]}

    def client_certificate(self, user):
        return self.ca.issue_cert("client.example", common_name=user)

    def kubectl(self, *args, **options):
        """Runs kubectl as the administrator, and returns the finished process."""
        return run([tool("kubectl"), f"--kubeconfig={self.kubeconfig}", *args], self.folder, **options)

    def reset(self):
        """Removes pods, nodes and usage. All else stays."""
        self.delete_pods_and_nodes()
        if self.usage:
            self.usage.clear()

    def freeze(self):
        self.api_server.signal(signal.SIGSTOP)

    def thaw(self):
        self.api_server.signal(signal.SIGCONT)

    def kill(self):
        self.api_server.kill()

    def restart(self):
        """Kills the API server, if it runs, and starts it on the same address and data."""
        self.kill()
        self._start_api_server()

    def rebuild_empty(self):
        """A new cluster at the same address, with the same CA and users, whose versions start again."""
        self.kill()
        self.etcd.kill()
        shutil.rmtree(self.folder / "etcd")
        self._namespaces.clear()
        self._boot()
        for grant in self._grants:
            self.grant(*grant)

    def back_up(self):
        self.etcd.stop()
        shutil.copytree(self.folder / "etcd", self.folder / "backup")
        self._start_etcd()
        self.api_server.wait_until(lambda: self.request("GET", "/readyz"))

    def restore(self):
        """Puts the backup in etcd's place under the running API server, whose cache knows nothing of it."""
        self.etcd.kill()
        shutil.rmtree(self.folder / "etcd")
        (self.folder / "backup").rename(self.folder / "etcd")
        self._start_etcd()

    def second_api_server(self, etcd_port):
        """Starts one more, which reaches etcd at this port, and gives its `cluster` for a kubeconfig."""
        port = free_port()
        self._run_api_server(port, etcd_port, "second-apiserver")
        return self.cluster | {"server": f"https://127.0.0.1:{port}"}

    def _boot(self):
        self._start_etcd()
        self._start_api_server()
        if self.usage:
            self.serve_api(metrics_api.GROUP, metrics_api.VERSION, self.usage.port)

    def _write_credentials(self):
        serving = self.ca.issue_cert("127.0.0.1", "localhost")
        front_proxy = self.front_proxy_ca.issue_cert("proxy.example", common_name=FRONT_PROXY_NAME)
        for name, pem in {
            "ca.pem": self.ca.cert_pem,
            "serving.pem": serving.private_key_and_cert_chain_pem,
            "signing.pem": trustme.CA().private_key_pem,
            "front-proxy-ca.pem": self.front_proxy_ca.cert_pem,
            "front-proxy.pem": front_proxy.private_key_and_cert_chain_pem,
        }.items():
            pem.write_to_path(self.folder / name)
        users = [f"{token},{name},{name}\n" for name, token in self._spare_users.items()]
        admin = f"{self.admin_token},admin,admin,system:masters\n"
        (self.folder / "tokens.csv").write_text(admin + "".join(users))

    def _start(self, name, options, log_name=None):
        return self._running.enter_context(
            Process([tool(name), *flags(options)], self.folder / f"{log_name or name}.log")
        )

    def _start_etcd(self):
        clients, peers = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{free_port()}"
        options = {
            "data-dir": "etcd",
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
            "unsafe-no-fsync": "true",
            "quota-backend-bytes": 8 * 2**30,
        }
        self.etcd = self._start(self._etcd_program, options)

    def _start_api_server(self):
        self.api_server = self._run_api_server(self.port, self.etcd_port)

    def _run_api_server(self, port, etcd_port, log_name=None):
        options = {
            "etcd-servers": f"http://127.0.0.1:{etcd_port}",
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": port,
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "10.96.0.0/16",
            "tls-cert-file": "serving.pem",
            "tls-private-key-file": "serving.pem",
            "client-ca-file": "ca.pem",
            "token-auth-file": "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": self.url,
            "service-account-key-file": "signing.pem",
            "service-account-signing-key-file": "signing.pem",
            "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
            "proxy-client-cert-file": "front-proxy.pem",
            "proxy-client-key-file": "front-proxy.pem",
            "requestheader-client-ca-file": "front-proxy-ca.pem",
            "requestheader-allowed-names": FRONT_PROXY_NAME,
            "requestheader-username-headers": "X-Remote-User",
            "requestheader-group-headers": "X-Remote-Group",
            "requestheader-extra-headers-prefix": "X-Remote-Extra-",
        }
        server = self._start("kube-apiserver", options | self._options, log_name)
        admin = Admin(f"https://127.0.0.1:{port}", self.tls, self.admin_token)
        server.wait_until(lambda: admin.request("GET", "/readyz"), timeout=300)
        return server


class Scheduler(Process):
    """A real kube-scheduler, whose /metrics/resources is both an oracle and a peer in benchmarks."""

    def __init__(self, plane, options=None):
        port = free_port()
        self._url, self._tls = f"https://127.0.0.1:{port}", plane.tls
        options = {
            "kubeconfig": plane.kubeconfig,
            "bind-address": "127.0.0.1",
            "secure-port": port,
            "tls-cert-file": "serving.pem",
            "tls-private-key-file": "serving.pem",
            "leader-elect": "false",
            "authorization-always-allow-paths": "/metrics/resources,/readyz",
            **(options or {}),
        }
        super().__init__([tool("kube-scheduler"), *flags(options)], plane.folder / "kube-scheduler.log")

    def get(self, path, **options):
        return fetch(self._url + path, tls=self._tls, **options)

    def scrape(self):
        self.wait_until(lambda: self.get("/readyz").status == 200)
        return Scrape(self.get("/metrics/resources").text)


class ControllerManager(Process):
    """A real kube-controller-manager with only these controllers. All of them would taint every node."""

    def __init__(self, plane, controllers, options=None):
        options = {
            "kubeconfig": plane.kubeconfig,
            "controllers": ",".join(controllers),
            "secure-port": 0,
            "leader-elect": "false",
            "kube-api-qps": 1000,
            "kube-api-burst": 1000,
            **(options or {}),
        }
        command = [tool("kube-controller-manager"), *flags(options)]
        super().__init__(command, plane.folder / "kube-controller-manager.log")
