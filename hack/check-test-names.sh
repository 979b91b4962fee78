#!/usr/bin/env bash
# Fails if a promise in the docs names a Go test that does not exist. A name that ends in … stands for the tests that begin with it.
# It also fails if an argument is part of no test's name. The Makefile passes those by which it chooses tests.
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
for part; do
	if [[ $tests != *"$part"* ]]; then
		echo "No test has $part in its name" >&2
		status=1
	fi
done
exit $status
