#!/usr/bin/env bash
# Tests dist/, each scenario on a new local cluster: `install`, or a version of stock Fission to upgrade from.
set -euo pipefail
cd "$(dirname "$0")/../.."
(($#)) || set -- install v1.27.0 v1.22.0

# stock VERSION compiles upstream's programs with the dependencies of their day, and links its chart beside them.
stock() {
	local upstream=github.com/fission/fission dir=.local/stock/$1
	mkdir -p "$dir"
	(
		cd "$dir"
		if [[ $1 == "$(go -C ../../.. list -m -f '{{.Version}}' $upstream)" ]]; then
			go -C ../../.. build -o "$PWD/" $upstream/cmd/{fission-bundle,fetcher}
		else
			printf 'module stock\ngo %s\nrequire %s %s\n' "$(go env GOVERSION | tr -d go)" $upstream "$1" >go.mod
			go build -mod=mod -buildvcs=false -o . $upstream/cmd/{fission-bundle,fetcher}
		fi
		ln -sfn "$(go env GOMODCACHE)/$upstream@$1/charts/fission-all" chart
		ln -sfn "$(go env GOMODCACHE)/$upstream@$1/crds/v1" crds
	)
}

hack/install-tools.sh node
for scenario; do
	test=(-run TestInstall)
	if [[ $scenario != install ]]; then
		stock "$scenario"
		test=(-run TestUpgrade -stock "$PWD/.local/stock/$scenario")
	fi
	fission-local down
	fission-local up --no-chart
	(. .local/env && go test -vet=off -count=1 -timeout 30m -v -exec 'fission-local exec --' ./test/release "${test[@]}")
done
fission-local down
