#!/usr/bin/env bash
# Renders the chart's accounts, roles, bindings and admission policies for an install without Helm.
# Usage: hack/generate-rbac.sh [FILE [HELM ARGUMENTS...]]
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
target=${1:-$root/deploy/multitenant/rbac.yaml}
PATH=$root/.local/bin:$PATH

show=()
for template in "$root"/charts/fission-all/templates/rbac/*.yaml; do
	show+=(--show-only "templates/rbac/${template##*/}")
done
# Demo mode only brings in the accounts of the console and the recorder, whose rights are the same in every mode.
manifest=$(helm template fission "$root/charts/fission-all" --namespace fission --set console.demo=true "${show[@]}" "${@:2}")

mkdir -p "$(dirname "$target")"
{
	echo "# Generated from charts/fission-all by hack/generate-rbac.sh. Do not edit; see doc/install.md."
	sed -e 's/ *$//' -e '/^$/d' -e '/^# Source: /d' <<<"$manifest"
} >"$target"
