import json

import pytest

from exporter.kube.auth.kubeconfig import Kubeconfig
from tests.support.manifests import kubeconfig

SERVER = {"server": "https://api.test"}
EXEC = {"apiVersion": "client.authentication.k8s.io/v1", "command": "login"}

AS_TYPED = """\
# saved by hand
preferences:
current-context: 2024
clusters:
- name: 1.10
  cluster:
    server: api.test:6443/
    insecure-skip-tls-verify: Yes
    extensions:
contexts:
- name: 2024
  context: {cluster: 1.10, user: 007, namespace: }
users:
- name: 007
  user:
    token: 0123456789
"""


@pytest.fixture
def read(tmp_path):
    def read(*contents):
        paths = [tmp_path / str(index) / "config" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.parent.mkdir()
            path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return Kubeconfig.read(paths)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it_is_read(read, encoding):
    config = read(AS_TYPED.replace("\n", "\r\n").encode(encoding))
    access = config.access(config.current)
    assert (access.server, access.insecure, access.token) == ("https://api.test:6443", True, b"0123456789")


def test_of_several_files_the_first_to_set_something_wins(read, tmp_path):
    first = kubeconfig(a=(SERVER, {"token": "first"}))
    second = kubeconfig(b=(SERVER, {"tokenFile": "token"}), a=(SERVER, {"token": "second"}))
    config = read(b"", first, second)
    assert (config.current, config.contexts, config.access("a").token) == ("a", ["a", "b"], b"first")
    assert config.access("b").token == tmp_path / "2" / "token"


@pytest.mark.parametrize(
    ("cluster", "user", "named"),
    [
        ({}, {"auth-provider": {"name": "gcp"}}, "auth-provider 'gcp' is not supported"),
        ({}, {"exec": EXEC | {"apiVersion": "v1alpha1"}}, "apiVersion 'v1alpha1' is not supported"),
        ({}, {"client-certificate": "a.pem"}, "client-certificate needs client-key"),
        ({}, {"client-certificate-data": "!"}, "client-certificate-data is not base64"),
        ({}, {"as": "a\r\nb: c"}, "control character"),
        ({}, {"as-groups": ["a"]}, "need `as`"),
        ({"proxy-url": "socks5://proxy.test"}, {}, "proxy-url: SOCKS is not supported"),
        ({"server": ""}, {}, "server is not an http or https URL"),
        ({"certificate-authority": "ca", "insecure-skip-tls-verify": True}, {}, "contradict each other"),
    ],
)
def test_what_is_not_supported_is_refused_by_name_and_costs_only_its_context(read, cluster, user, named):
    config = read(kubeconfig(bad=(SERVER | cluster, user), good=(SERVER, {})))
    assert named in config.access("bad").refusal.cause
    assert config.access("good").refusal is None


def test_a_plugins_own_settings_keep_their_types(read):
    own = {"flag": False, "retries": 3, "account": "007"}
    server = SERVER | {"extensions": [{"name": "client.authentication.k8s.io/exec", "extension": own}]}
    config = read(kubeconfig(a=(server, {"exec": EXEC | {"provideClusterInfo": True}})))
    assert config.access("a").plugin.cluster_info["config"] == own


def test_a_context_whose_user_is_missing_does_not_go_anonymous(read):
    assert (
        "user 'a' is not defined"
        in read(kubeconfig(a=(SERVER, {})) | {"users": []}).access("a").refusal.cause
    )


def test_a_bare_address_with_no_credentials_is_plain_http_as_for_kubectl_proxy(read):
    config = read(kubeconfig(a=({"server": "localhost:8001"}, {})))
    assert config.access("a").server == "http://localhost:8001"
