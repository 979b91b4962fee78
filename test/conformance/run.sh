#!/usr/bin/env bash
# Runs upstream's integration suite on the local cluster, with `default` as a labelled tenant.
# Arguments go to the runner: -run PATTERN, -parallel N.
set -euo pipefail
cd "$(dirname "$0")/../.."

out=$PWD/.local/conformance
rm -rf "$out" && mkdir -p "$out"
HELM_ARGS="--values=test/conformance/values.yaml ${HELM_ARGS:-}" make up
. .local/env
go test -c -vet=off -tags integration -o "$out/suite" github.com/fission/fission/test/integration/suites/common
go build -buildvcs=false -o "$out/runner" ./test/conformance

trap 'kubectl label namespace default fission.io/managed-' EXIT
kubectl label --overwrite namespace default fission.io/managed=true
kubectl wait --for=condition=FissionReady --timeout=2m namespace/default
FISSION_INTERNAL_AUTH_SECRET=$(kubectl get secret fission-internal-auth --namespace="$FISSION_NAMESPACE" \
	--output=go-template='{{.data.secret | base64decode}}')
export FISSION_INTERNAL_AUTH_SECRET

# The cluster's network has no route out, so no test can reach the internet.
fission-local exec -- "$out/runner" -dir "$out" "$@"
