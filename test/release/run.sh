#!/usr/bin/env bash
# Tests dist/, each scenario on a new local cluster: `install`, or what to upgrade from, which is a version of
# stock Fission or a commit of this repository. Add each release's commit to the list.
# With COMMIT/ROLE, that role is replaced only after the others.
set -euo pipefail
cd "$(dirname "$0")/../.."
(($#)) || set -- install 88aaf3e 88aaf3e/executor 88aaf3e/router v1.27.0 v1.22.0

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

# earlier COMMIT builds that commit's release with its own Makefile, once, and leaves it in .local/earlier/COMMIT.
earlier() (
	[[ ! -d .local/earlier/$1 ]] || exit 0
	git cat-file -e "$1^{commit}" || { echo "The history lacks the commit $1: run git fetch --unshallow" >&2 && exit 1; }
	source=$(mktemp -d)
	trap 'rm -rf "$source"' EXIT
	git archive "$1" | tar -x -C "$source"
	# Nodes keep what they have pulled, so its images need a tag that the present ones cannot have.
	sed -i "s/^appVersion: .*/&-$1/" "$source/charts/fission-all/Chart.yaml"
	make -C "$source" dist ARCHITECTURES="$(go env GOARCH)"
	mkdir -p .local/earlier
	mv "$source/dist" ".local/earlier/$1"
)

for scenario; do
	case $scenario in
	install)
		test=(-run '^TestInstall$')
		;;
	v*)
		stock "$scenario"
		test=(-run '^TestUpgrade$' -stock "$PWD/.local/stock/$scenario")
		;;
	*)
		IFS=/ read -r commit late <<<"$scenario"
		earlier "$commit"
		test=(-run '^TestUpgradeFromAnEarlierRelease$' -earlier "$PWD/.local/earlier/$commit" -late "$late")
		;;
	esac
	# This comes last, since an earlier commit may have put other versions into the tools' cache.
	hack/install-tools.sh node
	fission-local down
	fission-local up --no-chart
	(. .local/env && go test -vet=off -count=1 -timeout 30m -v -exec 'fission-local exec --' ./test/release "${test[@]}")
done
fission-local down
