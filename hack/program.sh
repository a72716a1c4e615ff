#!/usr/bin/env bash
# Prints the path of each program named, installing it first if need be.
#
#   hack/program.sh etcd kube-apiserver
#
# A program on PATH wins. Any other is kept in SLUICE_CACHE: from conda-forge
# if micromamba, mamba or conda is at hand, or else built from its Go module.
# One that conda-forge lacks is unpacked from Debian's package instead.
# Chromium is neither: it is the machine's own browser, or comes from apt.
set -euo pipefail

cache=${SLUICE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sluice}

# describe sets the packager, package, Go module and main package of a program.
describe() {
  packager=conda
  case $1 in
  etcd)
    package=etcd module=go.etcd.io/etcd/server/v3@v3.6.5 main=. ;;
  kube-apiserver | kube-controller-manager)
    package=kubernetes-server=1.34.3 module=k8s.io/kubernetes@v1.37.2 main=cmd/$1 ;;
  kubectl)
    package=kubernetes-client=1.34.3 module=k8s.io/kubernetes@v1.37.2 main=cmd/$1 ;;
  prometheus)
    package=prometheus module=github.com/prometheus/prometheus@v0.305.0 main=cmd/$1 ;;
  victoria-metrics)
    packager=debian package=$1 module=github.com/VictoriaMetrics/VictoriaMetrics@v1.122.0 main=app/$1 ;;
  helm)
    package=kubernetes-helm module=helm.sh/helm/v4@v4.2.0 main=cmd/$1 ;;
  jq)
    package=jq module=github.com/itchyny/gojq@v0.12.17 main=cmd/gojq ;;
  golangci-lint)
    package=golangci-lint=2.12.2 module=github.com/golangci/golangci-lint/v2@v2.12.2 main=cmd/$1 ;;
  *)
    echo "$0: $1 is not on PATH, and this script does not know where to get it" >&2
    exit 1 ;;
  esac
}

from_conda() {
  local tool prefix=$cache/conda/${package%%=*}
  for tool in micromamba mamba conda; do
    command -v "$tool" >/dev/null || continue
    if [[ ! -x $prefix/bin/$1 ]]; then
      echo "Installing $package from conda-forge into $prefix"
      rm -rf "$prefix"
      "$tool" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package" || continue
    fi
    [[ -x $prefix/bin/$1 ]] && ln -sf "$prefix/bin/$1" "$cache/bin/$1" && return
  done
  return 1
}

# from_debian unpacks the package, because installing it would start a service.
# It keeps its own package lists, so it needs no root and changes nothing.
from_debian() (
  command -v apt-get >/dev/null || return 1
  echo "Unpacking $1 from the $package package"
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  local apt=(apt-get --quiet=2 -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch" -o "APT::Sandbox::User=$(id -un)")
  cd "$scratch" && mkdir -p lists/partial &&
    "${apt[@]}" update && "${apt[@]}" download "$package" &&
    dpkg-deb --extract ./*.deb files && mv "files/usr/bin/$1" "$cache/bin/$1"
)

# from_source builds in a scratch module, because `go install` refuses modules
# that have replace directives.
from_source() (
  echo "Building $1 from $module; this can take ten minutes"
  local path=${module%@*} version=${module#*@} flags='' staged
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch"
  export GOWORK=off
  go mod init scratch 2>/dev/null
  if [[ $path == k8s.io/kubernetes ]]; then
    # Its staging directories are published as modules of their own, at v0.x.y.
    for staged in $(awk '/=> \.\/staging/ {print $1}' "$(go list -m -f '{{.GoMod}}' "$module")"); do
      go mod edit -replace "$staged=$staged@v0${version#v1}"
    done
    flags="-X k8s.io/component-base/version.gitVersion=$version"
  fi
  go mod edit -require "$module"
  main=$path/$main
  go build -mod=mod -ldflags "$flags" -o "$cache/bin/$1" "${main%/.}"
)

find_chromium() {
  local browser
  for browser in chromium chromium-browser google-chrome google-chrome-stable \
    /Applications/Chromium.app/Contents/MacOS/Chromium '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'; do
    command -v "$browser" && return
  done
  return 1
}

install_chromium() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
  [[ $EUID == 0 ]] || apt=(sudo --non-interactive "${apt[@]}")
  echo "Installing Chromium with apt-get, for the dashboard's tests"
  "${apt[@]}" update && "${apt[@]}" install --yes --no-install-recommends chromium fonts-dejavu-core && return
  echo "$0: the dashboard's tests need Chromium or Chrome; install one, and put it on PATH"
  return 1
}

for name; do
  command -v "$name" && continue
  if [[ $name == chromium ]]; then
    find_chromium && continue
    install_chromium >&2
    find_chromium
    continue
  fi
  if [[ ! -x $cache/bin/$name ]]; then
    describe "$name"
    mkdir -p "$cache/bin"
    "from_$packager" "$name" >&2 || from_source "$name" >&2
  fi
  echo "$cache/bin/$name"
done
