#!/usr/bin/env bash
# Installs the programs that the build, the tests and the local cluster need.
# They live in the user's cache and are linked into the checkout's .local.
set -euo pipefail

usage() {
	cat >&2 <<-END
		usage: hack/install-tools.sh GROUP...
		  apiserver  etcd, kube-apiserver, kubectl, helm, promtool, PostgreSQL
		  test       gotestsum, which prints each test's time
		  lint       golangci-lint, ruff, mypy, helm
		  runtimes   Node.js, Python, PHP and Ruby, in .local/prefix
		  editor     CodeMirror, jsdiff and Chart.js, for the console's page
		  browser    Chromium's headless shell, unless it is on the PATH (needs root)
		  bench      wrk and gnuplot (needs root)
		  s3         SeaweedFS (weed)
		  node       the rest of Kubernetes, CoreDNS, containerd, kube-network-policies, and the examples' dependencies (needs root)
	END
	exit 2
}

readonly kubernetes=1.34.3
readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/fission-mt
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
readonly checkout

fail() {
	echo "install-tools: $*" >&2
	exit 1
}

need() {
	command -v "$1" >/dev/null || fail "$1 is missing: $2"
}

# progress LABEL COMMAND... prints a dot every two seconds, and the command's output only if it fails.
progress() {
	local label=$1 log=$cache/install.log start=$SECONDS ticks=0 job
	shift
	printf 'Installing %s ' "$label"
	"$@" >"$log" 2>&1 &
	job=$!
	while kill -0 "$job" 2>/dev/null; do
		sleep 0.2
		((++ticks % 10)) || printf .
	done
	if ! wait "$job"; then
		echo ' failed'
		tail -n 30 "$log" >&2
		fail "could not install $label; the full output is in $log"
	fi
	echo " done in $((SECONDS - start)) s"
}

# A prefix's stamp names what it holds and is written last, so an interrupted or outdated install is redone.
holds() {
	[[ -f $cache/$1/.installed && $(<"$cache/$1/.installed") == "${*:2}" ]]
}

stamp() {
	echo "${*:2}" >"$cache/$1/.installed"
}

# conda PREFIX PACKAGE...
conda() {
	holds "$@" && return
	need micromamba "it installs ${*:2} from conda-forge; see https://mamba.readthedocs.io"
	rm -rf "${cache:?}/$1"
	progress "${*:2} (conda-forge)" micromamba create --yes --prefix "$cache/$1" --override-channels --channel conda-forge "${@:2}"
	stamp "$@"
}

link() {
	[[ $1 -ef $2 ]] || ln -sfn "$1" "$2"
}

# programs PREFIX NAME...
programs() {
	local name
	for name in "${@:2}"; do
		link "$cache/$1/bin/$name" "$checkout/.local/bin/$name"
	done
}

expose() {
	link "$cache/$1" "$checkout/.local/prefix/$1"
}

apt_install() {
	apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "$@"
}

# debian PACKAGE... installs on the host.
debian() {
	local package missing=()
	for package; do
		[[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
	done
	((${#missing[@]} == 0)) || progress "${missing[*]} (Debian)" apt_install "${missing[@]}"
}

apt_unpack() {
	# Package lists of its own let this work without root.
	local archive apt=(apt-get -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1/lists")
	cd "$1" && mkdir -p lists/partial && "${apt[@]}" update && "${apt[@]}" download "${@:2}" && rm -r lists || return
	for archive in ./*.deb; do
		dpkg-deb --extract "$archive" . && rm "$archive" || return
	done
}

# unpacked PREFIX PACKAGE... runs no package's scripts, so it starts no service and displaces nothing, such as Docker's containerd.
unpacked() {
	holds "$@" && return
	rm -rf "${cache:?}/$1"
	mkdir "$cache/$1"
	progress "${*:2} (Debian, unpacked only)" apt_unpack "$cache/$1" "${@:2}"
	stamp "$@"
}

# compiled PREFIX PACKAGE@VERSION builds a Go program by its own go.mod, which need not agree with ours.
compiled() {
	holds "$@" && return
	rm -rf "${cache:?}/$1"
	progress "$2 (Go)" env GOBIN="$cache/$1/bin" CGO_ENABLED=0 go install "$2"
	stamp "$@"
}

# pack_dependencies FOLDER NPM-PACKAGE WHEEL-NAME
pack_dependencies() {
	cd "$1" && PATH=$cache/nodejs/bin:$PATH npm pack --ignore-scripts "$2" &&
		cd "$cache"/python-dependency/lib/python3.13/site-packages &&
		zip -qr "$1/$3-py3-none-any.whl" "${3%-*}" "$3.dist-info" -x '*/__pycache__/*' '*/direct_url.json'
}

# dependencies PREFIX NPM-PACKAGE PYTHON-PACKAGE leaves npm's own tarball and a wheel. The wheel is packed from conda-forge's
# build of the same release, so that PyPI need not be in reach.
dependencies() {
	holds "$@" && return
	conda python-dependency python=3.13.16 "$3"
	rm -rf "${cache:?}/$1"
	mkdir "$cache/$1"
	progress "$2 (npm)" pack_dependencies "$cache/$1" "$2" "${3/=/-}"
	stamp "$@"
}

install_helm() {
	conda helm kubernetes-helm=4.2.0
	programs helm helm
}

install_control_plane() {
	conda control-plane etcd=3.4.16 kubernetes-server=$kubernetes kubernetes-client=$kubernetes
	programs control-plane etcd kube-apiserver kubectl
	install_helm
}

# conda-forge's prometheus lacks promtool. Debian gave it a package of its own in version 13.
install_promtool() {
	local package=promtool own
	if ! command -v apt-get >/dev/null; then
		own=$(PATH=${PATH//"$checkout/.local/bin"/} command -v promtool) || fail "promtool is missing: it comes with Prometheus"
		link "$own" "$checkout/.local/bin/promtool"
		return
	fi
	! grep -qs '^1[12]\.' /etc/debian_version || package=prometheus
	unpacked promtool "$package"
	link "$cache/promtool/usr/bin/promtool" "$checkout/.local/bin/promtool"
}

install_database() {
	conda postgresql postgresql=18.6
	expose postgresql
}

install_apiserver() {
	install_control_plane
	install_database
	install_promtool
}

install_test() {
	compiled gotestsum gotest.tools/gotestsum@v1.13.0
	programs gotestsum gotestsum
}

install_lint() {
	conda lint golangci-lint=2.12.2 ruff=0.16.9 mypy=2.3.0
	programs lint golangci-lint ruff mypy
	conda helm-docs helm-docs=1.14.2
	programs helm-docs helm-docs
	install_helm
}

install_runtimes() {
	conda nodejs nodejs=24.16.0
	expose nodejs
	# After pip come the stock image's libraries, which functions import without bundling them.
	conda python-env python=3.13.16 flask=3.1.3 waitress=3.0.2 pip=26.2.1 \
		chardet=7.4.3 gevent=25.9.1 hiredis=3.3.1 httplib2=0.31.2 python-dateutil=2.9.0.post0 redis-py=7.4.0 requests=2.34.2 sentry-sdk=2.55.0
	link "$cache/python-env" "$checkout/.local/prefix/python"
	conda php php=8.5.9
	expose php
	conda ruby ruby=4.0.6
	expose ruby
	need apt-get "the PHP and Ruby runtimes take their libraries from Debian's packages"
	unpacked php-ruby-libraries php-guzzlehttp-psr7 php-psr-http-message php-psr-http-factory php-monolog php-psr-log \
		php-parser ruby-rack
	link "$cache/php-ruby-libraries" "$checkout/.local/prefix/libraries"
	unpacked shell busybox-static
	expose shell
	# The entry point of the database's image needs these beside that shell.
	unpacked postgresql-tools libnss-wrapper util-linux
	expose postgresql-tools
}

install_editor() {
	need apt-get "the console's code editor and charts come from Debian's packages"
	unpacked editor libjs-codemirror node-diff libjs-chart.js
	expose editor
}

install_browser() {
	command -v chromium-headless-shell >/dev/null || debian chromium-headless-shell fonts-liberation
}

install_bench() {
	debian wrk gnuplot-nox
}

install_s3() {
	conda s3 seaweedfs=4.18
	programs s3 weed
}

install_node() {
	install_control_plane
	install_database
	programs control-plane kube-controller-manager kube-scheduler
	conda node kubernetes-node=$kubernetes coredns=1.8.4
	programs node kubeadm kubelet kube-proxy coredns
	conda crun crun=1.27
	programs crun crun
	debian curl zip iptables conntrack iproute2
	unpacked debian containerd containernetworking-plugins
	expose debian
	compiled network-policies sigs.k8s.io/kube-network-policies/cmd@v0.8.0
	link "$cache/network-policies/bin/cmd" "$checkout/.local/bin/kube-network-policies"
	# The end-to-end tests serve these to the cluster's builders, for deploy/examples.
	install_runtimes
	dependencies packages slugify@1.6.6 humanize=4.12.3
	expose packages
}

(($#)) || usage
need go "install Go from https://go.dev/dl"
for group; do
	case $group in
	apiserver | test | lint | runtimes | editor | browser | bench | s3) ;;
	node)
		((EUID == 0)) || fail "the local cluster needs root: run this again as root"
		need apt-get "the local cluster takes containerd from Debian's packages"
		;;
	*)
		echo "install-tools: unknown group: $group" >&2
		usage
		;;
	esac
done

mkdir -p "$cache" "$checkout/.local/bin" "$checkout/.local/prefix"
# Checkouts share the cache.
exec 9>"$cache/.lock"
flock --nonblock 9 || { echo "Waiting for another install to finish" && flock 9; }
for group; do
	"install_$group"
done
