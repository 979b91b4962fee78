package release_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInstall(t *testing.T) {
	o := newOperator(t)
	assert.Contains(t, o.run("fission-migrate --version"), "Fission MT "+os.Getenv("VERSION"))
	notes := o.run(`helm install fission fission-all-*.tgz --namespace fission --create-namespace --wait \
		--set repository=$REGISTRY,routerServiceType=ClusterIP,database.enabled=true`)
	assert.Contains(t, notes, "kubectl label namespace")
	// Helm keeps the whole chart in a Secret, which may hold 1 MiB.
	assert.Less(t, len(o.run("kubectl get secret sh.helm.release.v1.fission.v1 --namespace fission --output jsonpath={.data.release} | base64 --decode")), 950_000)
	o.awaitFission()
	o.run(`kubectl create namespace team-a
		kubectl label namespace team-a fission.io/managed=true
		kubectl wait --for=condition=FissionReady namespace/team-a
		echo 'module.exports = async () => "hello"' >hello.js
		fission env create -n team-a --name node --image $REGISTRY/fission-mt/node-env:$VERSION --poolsize 1
		fission fn create -n team-a --name hello --env node --code hello.js
		fission route create -n team-a --name hello --function hello --url /hello`)
	o.awaitAnswer("/hello", "hello")
	assert.Contains(t, o.run("kubectl exec --namespace fission deployment/router -- /fission-bundle --version"), os.Getenv("VERSION"))

	const stored = "kubectl get --all-namespaces functions,packages,persistentvolumeclaims --output jsonpath={..metadata.uid}"
	before := o.run(stored)
	const psql = "kubectl exec --namespace fission deployment/database -- psql --tuples-only --no-align --command "
	o.run(psql + `"CREATE TABLE note AS SELECT 'kept'"`)
	o.run("helm uninstall fission --namespace fission --wait")
	assert.Equal(t, before, o.run(stored))

	root, err := filepath.Abs(checkout)
	require.NoError(t, err)
	t.Setenv("CHECKOUT", root)
	// The release is built already.
	o.run(`make -C "$CHECKOUT" --assume-old=dist install REGISTRY=$REGISTRY/again HELM_ARGS=--set=routerServiceType=ClusterIP,database.enabled=true`)
	o.awaitFission()
	o.awaitAnswer("/hello", "hello")
	assert.Equal(t, before, o.run(stored))
	// The new install has another password, with which it opens the old claim.
	assert.Equal(t, "kept", o.run(`url=$(kubectl get secret fission-database --namespace fission --output jsonpath={.data.url} | base64 --decode)
		`+psql+`'TABLE note' "${url/@database.fission/@127.0.0.1}"`))

	// With default values there is no database and no stand. The kubeconfig has a client certificate.
	o.run(`helm upgrade fission fission-all-*.tgz --namespace fission --wait --reset-values --set repository=$REGISTRY/again,routerServiceType=ClusterIP
		install fission-mt-v*-linux-$(go env GOARCH) fission-mt
		./fission-mt init greet --language nodejs`)
	o.awaitFission()
	assert.Contains(t, o.run("./fission-mt deploy -C greet -n team-a && ./fission-mt invoke greet -n team-a --query name=Ada"), "Hello, Ada!")
	assert.Contains(t, o.run("./fission-mt logs greet -n team-a"), "greeting Ada")
}
