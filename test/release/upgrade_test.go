package release_test

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/internal/image"
)

var stock = flag.String("stock", "", "a folder with stock Fission's programs, chart and CRDs, named after its version")

// migration is that of doc/migration.md.
const migration = `
	fission-migrate check
	helm get values fission --namespace fission --output yaml | fission-migrate values >values.yaml
	helm template fission fission-all-*.tgz --namespace fission --values values.yaml >/dev/null

	helm show crds fission-all-*.tgz | kubectl apply --server-side --force-conflicts --filename -
	fission-migrate prepare
	helm upgrade fission fission-all-*.tgz --namespace fission --values values.yaml --set repository=$REGISTRY \
		--take-ownership --server-side=false --wait
	fission-migrate finish`

func TestUpgrade(t *testing.T) {
	require.NotEmpty(t, *stock, "run `make test-release`")
	o := newOperator(t)
	namespaces := o.installStock()
	answers := map[string]string{}
	for _, namespace := range namespaces {
		o.populate(namespace, answers)
	}
	o.awaitAnswers(answers)
	o.awaitTicks(namespaces)
	// A former tenant, in which no executor will ever release the finalizer.
	o.run(`kubectl create namespace former
		kubectl create --filename - <<<'{"apiVersion": "fission.io/v1", "kind": "Function",
			"metadata": {"name": "left", "namespace": "former", "finalizers": ["fission.io/function-cleanup"]},
			"spec": {"environment": {"name": "node", "namespace": "former"}, "package": {"packageref": {"name": "gone", "namespace": "former"}},
			"InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": {"ExecutorType": "poolmgr"}}}}'`)
	const stored = `kubectl get --all-namespaces environments,packages,functions,httptriggers,timetriggers,persistentvolumeclaims \
		--output jsonpath='{range .items[*]}{.metadata.uid} {.spec}{"\n"}{end}'`
	before := o.run(stored)

	stop := o.keepCalling(answers)
	began := time.Now()
	report := o.run(migration)
	t.Log(report)
	assert.NotContains(t, report, "has a pod spec", "the CLI's own pod specs are no cause for a warning")
	o.run("kubectl delete clusterrolebinding owners")
	t.Logf("The migration's commands took %.0f s", time.Since(began).Seconds())
	for _, namespace := range namespaces {
		o.run("kubectl wait --for=condition=FissionReady namespace/" + namespace)
	}
	// The end of the rollouts is the last chance of an interruption. Specialized pods stay for as long as they are called.
	o.await(`images=$(kubectl get pods --all-namespaces --selector managed!=false --output jsonpath={..image}); [[ $images != *stock/* ]]`)
	o.awaitAnswers(answers)
	stop()
	o.run("kubectl delete pods --all-namespaces --selector managed=false")
	o.awaitAnswers(answers)

	assert.Equal(t, before, o.run(stored))
	o.awaitTicks(namespaces)
	for _, namespace := range namespaces {
		o.run(fmt.Sprintf("fission pkg getdeploy -n %[1]s --name stored --output got.zip && cmp got.zip %[1]s.zip && rm got.zip", namespace))
	}
	o.run("kubectl delete namespaces --selector 'kubernetes.io/metadata.name in (listed,joined,former)' --timeout 3m")
}

// installStock returns the namespaces that it serves.
func (o *operator) installStock() []string {
	var images []image.Image
	for _, program := range []string{"fission-bundle", "fetcher"} {
		built, err := image.Sources{Programs: *stock}.Program(program, program)
		require.NoError(o, err)
		images = append(images, built)
	}
	packed := o.TempDir()
	require.NoError(o, errors.Join(image.Pack(packed, "stock", "old", images...), image.Push(o.Context(), packed, os.Getenv("REGISTRY"), io.Discard)))

	// Helm 3, which installed the older release in its day, has no server-side apply.
	namespaces, settings := []string{"default", "listed"}, "--server-side=false"
	runTimeTenants := filepath.Base(*stock) >= "v1.27"
	if runTimeTenants {
		settings = "--set tenancy.mode=dynamic"
	}
	o.Setenv("STOCK", *stock)
	// The local API server checks who may set an owner, and upstream's roles lack that right.
	o.run(`kubectl create namespace listed
		kubectl create --filename - <<<'{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "owners"},
			"rules": [{"apiGroups": ["fission.io"], "resources": ["*/finalizers"], "verbs": ["update"]},
				{"apiGroups": ["", "apps", "autoscaling"], "resources": ["services", "deployments", "horizontalpodautoscalers"], "verbs": ["delete"]}]}'
		kubectl create clusterrolebinding owners --clusterrole owners --group system:serviceaccounts:fission
		cat "$STOCK"/crds/fission.io_*.yaml | kubectl create --filename -
		helm install fission "$(realpath "$STOCK/chart")" --namespace fission --create-namespace --wait ` + settings + ` \
			--set repository=$REGISTRY,image=stock/fission-bundle,imageTag=old \
			--set fetcher.repository=$REGISTRY,fetcher.image=stock/fetcher,fetcher.imageTag=old \
			--set 'additionalFissionNamespaces={listed}' \
			--set routerServiceType=ClusterIP,analytics=false,preUpgradeChecks.enabled=false`)
	o.awaitFission()
	if runTimeTenants {
		o.run("kubectl create namespace joined && kubectl label namespace joined fission.io/enabled=true")
		o.await("kubectl get secret fission-internal-auth-keys --namespace joined")
		namespaces = append(namespaces, "joined")
	}
	return namespaces
}

// populate gives the namespace a function of each kind, one from a stored archive, and a timer.
func (o *operator) populate(namespace string, answers map[string]string) {
	ballast := make([]byte, 300<<10)
	_, _ = rand.Read(ballast)
	require.NoError(o, os.WriteFile(filepath.Join(o.dir, "ballast"), ballast, 0o600))
	o.Setenv("NS", namespace)
	o.run(`for name in pooled deployed index; do echo "module.exports = async () => '$NS/$name'" >$name.js; done
		echo 'let ticks = 0; module.exports = async ({request}) => String(ticks += request.method === "POST")' >ticks.js
		zip --quiet $NS.zip index.js ballast
		fission env create -n $NS --name node --version 3 --image $REGISTRY/fission-mt/node-env:$VERSION --poolsize 1 --graceperiod 10
		fission pkg create -n $NS --name stored --env node --deployarchive $NS.zip
		fission fn create -n $NS --name index --pkg stored --entrypoint index
		fission fn create -n $NS --name pooled --env node --code pooled.js
		fission fn create -n $NS --name deployed --env node --code deployed.js --executortype newdeploy --minscale 1 --maxscale 1
		fission fn create -n $NS --name ticks --env node --code ticks.js --executortype newdeploy --minscale 1 --maxscale 1
		for name in index pooled deployed ticks; do fission route create -n $NS --name $name --function $name --url /$NS/$name; done
		fission timer create -n $NS --name ticks --function ticks --cron '@every 2s'
		[[ $(kubectl get package stored --namespace $NS --output jsonpath={.spec.deployment.type}) == url ]]`)
	for _, name := range []string{"index", "pooled", "deployed"} {
		answers["/"+namespace+"/"+name] = namespace + "/" + name
	}
}

func (o *operator) awaitAnswers(answers map[string]string) {
	o.Helper()
	for path, want := range answers {
		o.awaitAnswer(path, want)
	}
}

func (o *operator) awaitTicks(namespaces []string) {
	for _, namespace := range namespaces {
		o.awaitRise("the timer of "+namespace, func() string { return o.call("/" + namespace + "/ticks") })
	}
}

// keepCalling calls each function ten times a second, and in the end logs the longest time that it gave no answer. stop
// returns how many calls failed.
func (o *operator) keepCalling(answers map[string]string) (stop func() (failed int64)) {
	ctx, cancel := context.WithCancel(o.Context())
	var callers sync.WaitGroup
	var failedInAll atomic.Int64
	o.Cleanup(callers.Wait)
	for path, want := range answers {
		callers.Go(func() {
			answered, longest, calls, failed := time.Now(), time.Duration(0), 0, int64(0)
			wait.Until(func() {
				calls++
				if got, err := o.tryCall(path); err != nil {
					if failed++; failed <= 10 {
						o.Logf("%s failed at %s: %v", path, time.Now().Format(time.StampMilli), err)
					}
				} else if assert.Equal(o, want, got) {
					answered, longest = time.Now(), max(longest, time.Since(answered))
				}
			}, 100*time.Millisecond, ctx.Done())
			failedInAll.Add(failed)
			o.Logf("%s: longest interruption %.1f s, %d of %d calls failed", path, max(longest, time.Since(answered)).Seconds(), failed, calls)
		})
	}
	return func() int64 {
		cancel()
		callers.Wait()
		return failedInAll.Load()
	}
}
