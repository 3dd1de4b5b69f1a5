#!/usr/bin/env bash
# Puts the real components that the tests drive in .tools/bin. Needs no root, and does nothing twice.
set -euo pipefail

tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
packages=(
  etcd=3.4.16
  kubernetes-server=1.34.3
  kubernetes-client=1.34.3
  kubernetes-helm=4.2.0
  kustomize=5.8.1
  actionlint=1.7.12
)
debian_packages=(etcd-server prometheus promtool victoria-metrics)

fail() {
  echo "make tools: $*" >&2
  exit 1
}

install_from_conda_forge() {
  [[ $(cat "$tools/conda/pins" 2>/dev/null) == "${packages[*]}" ]] && return
  command -v micromamba >/dev/null ||
    fail "micromamba is not on PATH. It is a single file: see https://mamba.readthedocs.io (Micromamba Installation)."
  rm -rf "$tools/conda"
  micromamba create --yes --quiet --prefix "$tools/conda" --override-channels --channel conda-forge "${packages[@]}"
  echo "${packages[*]}" >"$tools/conda/pins"
}

# conda-forge's etcd is older than any in use, and its Prometheus has no promtool.
# These are static programs, so Debian 13's run on Debian 12 too.
install_from_debian() (
  [[ $(cat "$tools/debian/pins" 2>/dev/null) == "${debian_packages[*]}" ]] && return
  command -v apt-get >/dev/null ||
    fail "there is no apt-get here. Put etcd 3.5, prometheus, promtool and victoria-metrics on PATH."
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [[ $mirror ]] || fail "apt knows no Debian mirror. Run apt-get update first."
  rm -rf "$tools/debian"
  mkdir -p "$tools/debian/apt/lists/partial"
  cd "$tools/debian"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >apt/sources.list
  apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::State::Lists="$PWD/apt/lists" -o Dir::Cache="$PWD/apt"
    -o Dir::Etc::SourceList="$PWD/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null)
  "${apt[@]}" update
  "${apt[@]}" download "${debian_packages[@]}"
  for package in *.deb; do dpkg -x "$package" .; done
  rm -r apt ./*.deb
  echo "${debian_packages[*]}" >pins
)

link() {
  mkdir -p "$tools/bin"
  for name in "${@:2}"; do ln -sf "../$1/$name" "$tools/bin/$name"; done
}

install_from_conda_forge
link conda/bin kube-apiserver kube-scheduler kube-controller-manager kubectl helm kustomize actionlint
ln -sf ../conda/bin/etcd "$tools/bin/etcd-3.4"
install_from_debian
link debian/usr/bin etcd prometheus promtool victoria-metrics
echo "The tools are in $tools/bin"
