#!/usr/bin/env bash
# Fails if a promise in the docs names a Go test that does not exist. A name that ends in … stands for the tests that begin with it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

tests=$(grep --recursive --no-filename --only-matching --include='*_test.go' -E '^func Test\w+\(' cmd deploy internal pkg test)
status=0
while IFS=: read -r page name; do
	start="func $name("
	[[ $name != *… ]] || start="func ${name%…}"
	if [[ $tests != *"$start"* ]]; then
		echo "$page names $name, which does not exist" >&2
		status=1
	fi
done < <(grep --only-matching -E '`Test[A-Z]\w*(…)?`' doc/security.md doc/reliability.md | tr -d '`')
exit $status
