#!/usr/bin/env bash
# Runs upstream's integration suite on the local cluster, with `default` as a labelled tenant.
# Arguments go to the runner: -run PATTERN, -parallel N.
set -euo pipefail
cd "$(dirname "$0")/../.."

out=$PWD/.local/conformance
rm -rf "$out" && mkdir -p "$out"
# The runner gives builders a registry of its own, which the local cluster's would outrank.
HELM_ARGS="--values=test/conformance/values.yaml --set-string=buildermgr.registries.npm=,buildermgr.registries.pip= ${HELM_ARGS:-}" make up
. .local/env
go test -c -vet=off -tags integration -o "$out/suite" github.com/fission/fission/test/integration/suites/common
go build -buildvcs=false -o "$out/runner" ./test/conformance

# What the suite's builds install. The runner serves it to the builder pods.
libraries=$out/libraries
mkdir "$libraries"
micromamba create --quiet --yes --no-deps --override-channels --channel conda-forge --prefix "$out/pyyaml" 'pyyaml=6.0.2=py313*'
.local/prefix/python/bin/python3 -m zipfile --create "$libraries/PyYAML-6.0.2-py3-none-any.whl" \
	"$out"/pyyaml/lib/python3.13/site-packages/{yaml,PyYAML-6.0.2.dist-info}
PATH=$PWD/.local/prefix/nodejs/bin:$PATH npm pack --silent --pack-destination="$libraries" moment@2.30.1
echo '{"name": "moment", "dist-tags": {"latest": "2.30.1"}, "versions": {"2.30.1": {"name": "moment", "version": "2.30.1",
	"dist": {"tarball": "http://10.200.0.1:5000/libraries/moment-2.30.1.tgz"}}}}' >"$libraries/moment"

# Some tests leave objects behind. What was there before stays.
objects() {
	kubectl get --namespace=default --output=name "$(kubectl api-resources --api-group=fission.io --namespaced --output=name | paste -sd,)" | sort
}
objects >"$out/objects-before"
clean_up() {
	objects | comm -13 "$out/objects-before" - | xargs --no-run-if-empty kubectl delete --namespace=default >/dev/null
	kubectl label namespace default fission.io/managed-
	kubectl annotate namespace default fission.io/{hosts,ingress-annotations,tls-secrets}-
}
trap clean_up EXIT
# The suite asks for an Ingress with no host, and then for one with an annotation and a certificate.
kubectl annotate --overwrite namespace default 'fission.io/hosts=*' fission.io/ingress-annotations=foo fission.io/tls-secrets=dummy
kubectl label --overwrite namespace default fission.io/managed=true
kubectl wait --for=condition=FissionReady --timeout=2m namespace/default
FISSION_INTERNAL_AUTH_SECRET=$(kubectl get secret fission-internal-auth --namespace="$FISSION_NAMESPACE" \
	--output=go-template='{{.data.secret | base64decode}}')
export FISSION_INTERNAL_AUTH_SECRET

# The cluster's network has no route out, so no test can reach the internet.
fission-local exec -- "$out/runner" -dir "$out" "$@"
