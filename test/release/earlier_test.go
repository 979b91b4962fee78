package release_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	earlier = flag.String("earlier", "", "the dist folder of an earlier commit of this repository")
	late    = flag.String("late", "", "a role that is replaced only after the others: executor or router")
)

// strained has a script for each role that can be late. It succeeds once the role has met the others' new objects.
var strained = map[string]string{
	"executor": `logs=$(kubectl logs --namespace fission --selector svc=executor --tail -1); [[ $logs == *"must have the agent"* ]]`,
	// Any new executor holds functions back for 10 s. After that, it does so only because it hears the earlier router.
	"router": `since=$(kubectl get functions --all-namespaces --output jsonpath='{..conditions[?(@.reason=="Upgrading")].lastTransitionTime}')
		[[ -n $since ]] && (($(date +%s) - $(date +%s --date "${since%% *}") > 20))`,
}

// A fixture stores something under the earlier release, and returns what to check of it. To cover a further kind
// of stored state, add one to the list in TestUpgradeFromAnEarlierRelease.
type fixture func(o *operator, answers map[string]string) checks

type checks struct {
	// always must pass under both releases, and change nothing.
	always func()
	// afterwards, if set, runs last and only under the present release. It may change things.
	afterwards func()
}

// storedState prints what only a migration may change. The Environments that the console made follow its images.
const storedState = `
	kubectl get --all-namespaces packages,functions,httptriggers,timetriggers \
		--output jsonpath='{range .items[*]}{.metadata.uid} {.spec}{"\n"}{end}'
	kubectl get --namespace fission persistentvolumeclaim/fission-storage-pvc --output jsonpath='{.metadata.uid} {.spec}{"\n"}'
	kubectl get --all-namespaces namespaces,environments --output jsonpath='{range .items[*]}{.metadata.uid}{"\n"}{end}'
	kubectl get --all-namespaces httptriggers \
		--output jsonpath='{range .items[*]}{.status.conditions[?(@.reason=="Claimed")].message}{"\n"}{end}'`

func TestUpgradeFromAnEarlierRelease(t *testing.T) {
	require.NotEmpty(t, *earlier, "run `make test-release`")
	o := newOperator(t)
	o.installEarlier()

	// answers has the body for each public path, and for each URL of the console's.
	answers := map[string]string{}
	var all []checks
	for _, store := range []fixture{labelledTenant, consoleTenant, routeClaims} {
		all = append(all, store(o, answers))
	}
	check := func() {
		o.awaitAnswers(answers)
		for _, c := range all {
			c.always()
		}
	}
	check()
	before := o.run(storedState)

	stop := o.keepCalling(answers)
	o.upgrade()
	// The calls go on through the rollouts, in which the agent takes the fetcher's place.
	o.await(`images=$(kubectl get pods --all-namespaces --selector managed!=false --output jsonpath={..image}); [[ $images != *fetcher:$VERSION* ]]
		images=$(kubectl get pods --all-namespaces --selector functionName=zipped --output jsonpath={..image}); [[ $images != *$VERSION* ]]`)
	// The one migration: the console's Functions lose their own bound on pods, which is now the profile's.
	o.await(`bounds=$(kubectl get functions --all-namespaces --output jsonpath={..concurrency}); [[ " $bounds " != *" 10 "* ]]`)
	o.awaitAnswers(answers)
	assert.Zero(o, stop(), "warm calls failed")
	assert.NotContains(o, o.run("kubectl get rolebindings --all-namespaces --output name"), "fission-tenant-fetcher")
	// The console is on, so the upgrade has added a database, in which the recorder has found the earlier tenants.
	o.await(`[[ $(kubectl exec --namespace fission deployment/database -- psql --tuples-only --no-align --command 'SELECT count(*) FROM records.tenants') -gt 0 ]]`)
	// Every function now has to start again from what is stored.
	o.run("kubectl delete pods --all-namespaces --selector functionUid --grace-period 2")
	check()
	assert.Equal(t, strings.ReplaceAll(before, `"concurrency":10,`, ""), o.run(storedState))

	for _, c := range all {
		if c.afterwards != nil {
			c.afterwards()
		}
	}
}

// installEarlier also sets $VERSION to the earlier release's, whose runtimes the tenants go on using.
func (o *operator) installEarlier() {
	o.Setenv("EARLIER", *earlier)
	o.Setenv("VERSION", o.run(`helm show chart "$EARLIER"/fission-all-*.tgz | sed -n 's/^appVersion: //p'`))
	// The console's usual archives are too small to reach the storage service.
	o.run(`"$EARLIER"/fission-release-v*-linux-$(go env GOARCH) push "$EARLIER/images" $REGISTRY
		helm install fission "$EARLIER"/fission-all-*.tgz --namespace fission --create-namespace --wait --timeout 10m \
			--set repository=$REGISTRY,routerServiceType=ClusterIP,console.demo=true,console.maxArchiveSize=1Mi`)
	o.awaitFission()
	require.Contains(o, o.run("kubectl exec --namespace fission deployment/router -- /fission-bundle --version"), os.Getenv("VERSION"))
}

// upgrade is that of doc/install.md. It returns once nothing of the earlier control plane runs.
func (o *operator) upgrade() {
	root, err := filepath.Abs(checkout)
	require.NoError(o, err)
	o.Setenv("CHECKOUT", root)
	// The release is built already.
	const install = `make -C "$CHECKOUT" --assume-old=dist install REGISTRY=$REGISTRY `
	if *late == "" {
		o.run(install + "HELM_ARGS=--timeout=10m")
	} else {
		// Kubernetes replaces the roles in any order, and one of them may have to wait for a node.
		require.Contains(o, strained, *late)
		o.Setenv("LATE", *late)
		o.run("kubectl rollout pause --namespace fission deployment/$LATE")
		o.run(install + "HELM_ARGS=--wait=hookOnly")
		o.await(`images=$(kubectl get pods --namespace fission --selector "svc,svc!=$LATE" --output jsonpath={..image}); [[ $images != *$VERSION* ]]`)
		o.await(strained[*late])
		o.run("kubectl rollout resume --namespace fission deployment/$LATE")
	}
	o.await(`images=$(kubectl get pods --namespace fission --output jsonpath={..image}); [[ $images != *$VERSION* ]]`)
	o.run("kubectl wait --for=condition=FissionReady namespaces --selector fission.io/managed=true --timeout 3m")
}
