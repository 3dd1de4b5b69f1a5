#!/usr/bin/env bash
# Prints a kubeconfig for the read-only account of rbac.yaml, after trying it. kubecap calls the cluster NAME.
set -euo pipefail

if [[ $# == 0 || $1 == -* ]]; then
  cat >&2 <<USAGE
usage: $0 NAME [SERVER] [--no-check] [--context CONTEXT | other kubectl flags] > NAME.yaml

SERVER is the API server's own URL. Give it if you reach the cluster through a proxy, such as Rancher or Teleport.
--no-check does not try the kubeconfig, for a SERVER that only the hub can reach.
USAGE
  exit 2
fi
name=$1
shift
server=
if [[ $# != 0 && $1 != -* ]]; then
  server=$1
  shift
  if [[ $server != https://* ]]; then
    echo "$0: SERVER must start with https://" >&2
    exit 2
  fi
fi
check=true
flags=(--namespace kubecap-reader)
for flag in "$@"; do
  if [[ $flag == --no-check ]]; then check=false; else flags+=("$flag"); fi
done

quoted() { printf "'%s'" "${1//\'/\'\'}"; }
from_secret() { kubectl get secret/kubecap-reader "${flags[@]}" -o "go-template={{$1}}"; }

kubectl wait secret/kubecap-reader "${flags[@]}" --for='jsonpath={.data.token}' >/dev/null
token=$(from_secret '.data.token | base64decode')
if [[ $server ]]; then
  authority=$(from_secret 'index .data "ca.crt"')
  cluster="{server: $(quoted "$server"), certificate-authority-data: $authority}"
else
  # The address and CA that you use yourself: the Secret's CA may not be that of the public endpoint.
  cluster=$(kubectl config view "${flags[@]}" --minify --flatten -o 'jsonpath={.clusters[0].cluster}')
fi

kubeconfig=$(mktemp)
trap 'rm -f "$kubeconfig"' EXIT
cat >"$kubeconfig" <<KUBECONFIG
apiVersion: v1
kind: Config
current-context: &name $(quoted "$name")
contexts: [{name: *name, context: {cluster: *name, user: *name}}]
clusters: [{name: *name, cluster: $cluster}]
users: [{name: *name, user: {token: $token}}]
KUBECONFIG

if $check && ! kubectl --kubeconfig "$kubeconfig" --request-timeout 20s get nodes >/dev/null; then
  cat >&2 <<ADVICE
$0: the new kubeconfig cannot list nodes.
If you reach the cluster through a proxy, such as Rancher or Teleport, give the API server's own URL after NAME.
If only the hub can reach that URL, add --no-check.
ADVICE
  exit 1
fi
cat "$kubeconfig"
