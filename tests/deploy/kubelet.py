"""Does a kubelet's part for a pod of the chart: its volumes, token and arguments, around a real process."""

import base64
import sys
from pathlib import Path

from tests.support.kubecap import Kubecap

MOUNTS = "/etc/kubecap"
WITH_MOVED_TOKEN = """
import pathlib, runpy, exporter.kube.auth.cluster_config as access
access.SERVICE_ACCOUNT = pathlib.Path("serviceaccount").absolute()
runpy.run_module("exporter", run_name="__main__")
"""


def project(folder, files):
    """Lays files out as a kubelet does, behind two links."""
    (folder / "..version").mkdir(parents=True)
    (folder / "..data").symlink_to("..version")
    for name, text in files.items():
        (folder / "..version" / name).write_text(text)
        (folder / name).symlink_to(Path("..data", name))


def files_of(plane, namespace, volume):
    root = f"/api/v1/namespaces/{namespace}"
    if "configMap" in volume:
        return plane.get(f"{root}/configmaps/{volume['configMap']['name']}")["data"]
    secret = plane.get(f"{root}/secrets/{volume['secret']['secretName']}")
    return {name: base64.b64decode(text).decode() for name, text in secret["data"].items()}


def run_pod(folder, plane, workload, ordinal=0):
    """The mounts move under `folder` and the port to loopback. All else is as rendered."""
    namespace, spec = workload["metadata"]["namespace"], workload["spec"]["template"]["spec"]
    [container] = spec["containers"]

    def moved(text):
        return text.replace(MOUNTS, str(folder))

    volumes = {volume["name"]: volume for volume in spec["volumes"]}
    for mount in container["volumeMounts"]:
        if mount["mountPath"].startswith(MOUNTS):
            files = files_of(plane, namespace, volumes[mount["name"]])
            project(Path(moved(mount["mountPath"])), {name: moved(text) for name, text in files.items()})
    if spec["automountServiceAccountToken"]:
        token = plane.kubectl(
            "create", "token", spec["serviceAccountName"], f"--namespace={namespace}"
        ).stdout
        authority = plane.ca.cert_pem.bytes().decode()
        project(folder / "serviceaccount", {"token": token, "ca.crt": authority, "namespace": namespace})

    name = f"{workload['metadata']['name']}-{ordinal}"
    command, *args = (moved(arg).replace("$(POD_NAME)", name) for arg in container["args"])
    assert command == "serve"
    args.remove(f"--web.listen-address=:{container['ports'][0]['containerPort']}")
    env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": plane.port}
    return Kubecap(folder, *args, env=env, command=[sys.executable, "-c", WITH_MOVED_TOKEN])
