package release_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// labelledTenant has a function of each kind, a timer, and a scoped and an unscoped archive.
func labelledTenant(o *operator, answers map[string]string) checks {
	o.newTenant("team-a")
	o.populate("team-a", answers)
	o.largeZip("unscoped")
	o.run(`id=$(fission archive upload --name unscoped.zip | sed -n 's/.*ID: //p')
		[[ $id == /* && $id != *_tenant_* ]]
		echo "$id" >unscoped.id
		[[ $(kubectl get package stored --namespace team-a --output jsonpath={.spec.deployment.url}) == *_tenant_* ]]
		fission pkg create -n team-a --name unscoped --env node --insecure --deployarchive "http://storagesvc.fission/v1/archive?id=$id"
		fission fn create -n team-a --name unscoped --pkg unscoped --entrypoint index
		fission route create -n team-a --name unscoped --function unscoped --url /team-a/unscoped`)
	answers["/team-a/unscoped"] = "unscoped"

	return checks{always: func() {
		o.awaitTicks([]string{"team-a"})
		o.run(`fission pkg getdeploy -n team-a --name stored --output got.zip && cmp got.zip team-a.zip && rm got.zip`)
		o.run(`fission archive download --id "$(<unscoped.id)" --output got.zip && cmp got.zip unscoped.zip && rm got.zip`)
	}}
}

const consoleToken = "a-console-tenant"

// consoleTenant has a function from a stored archive, and one with a chosen route and a schedule.
func consoleTenant(o *operator, answers map[string]string) checks {
	const token = consoleToken
	digest := sha256.Sum256([]byte(token))
	address := "http://" + o.run("kubectl get service console --namespace fission --output jsonpath={.spec.clusterIP}")
	curl := fmt.Sprintf("curl --silent --show-error --fail-with-body --max-time 120 --header 'X-Auth-Token: %s' %s", token, address)
	api := curl + "/console/api"

	o.await(api + `/auth --data '{"token": "` + token + `"}'`)
	o.largeZip("zipped")
	o.run(api + "/functions --form name=zipped --form language=nodejs --form entrypoint=index --form ttl=30d --form archive=@zipped.zip")
	o.run(api + `/functions --data '{"name": "ticks", "language": "nodejs", "route": "/chosen/ticks", "methods": ["GET", "POST"],
		"code": "let ticks = 0; module.exports = async ({request}) => String(ticks += request.method === \"POST\")"}'`)
	o.run(api + `/timetriggers --data '{"name": "ticks", "functionName": "ticks", "cron": "@every 2s"}'`)
	assert.Equal(o, "url", o.run(fmt.Sprintf("kubectl get package zipped-pkg --namespace fission-%x --output jsonpath={.spec.deployment.type}", digest[:8])))

	answers[fmt.Sprintf("%s/fn/%x/zipped", address, digest[:6])] = "zipped"
	awaitReply := func(want string) { o.await(fmt.Sprintf("[[ $(%s/fn/%x/zipped) == %s ]]", curl, digest[:6], want)) }
	routes := map[string]string{"zipped": fmt.Sprintf("/%x/zipped", digest[:6]), "ticks": "/chosen/ticks"}
	assertPrivate := func() {
		for _, route := range routes {
			for _, path := range []string{route, fmt.Sprintf("/%x%s", digest[:6], route)} {
				_, err := o.tryCall(path)
				assert.ErrorContains(o, err, "404 Not Found", "the router's %s", path)
			}
		}
	}
	// releases gives the number and state of each, the newest first.
	releases := func(function string) string {
		var listed []struct {
			Number int
			State  string
		}
		require.NoError(o, json.Unmarshal([]byte(o.run(api+"/functions/"+function+"/releases")), &listed))
		return fmt.Sprint(listed)
	}
	return checks{
		always: func() {
			awaitReply("zipped")
			assertPrivate()
			assert.Contains(o, o.run(api+"/functions/zipped"), `"expires_at":"`)
			o.awaitRise("the console's schedule", func() string {
				ticks, _ := o.try(curl + "/fn/chosen/ticks")
				return ticks
			})
		},
		afterwards: func() {
			for function := range routes {
				assert.Equal(o, "[{1 live}]", releases(function), function)
				assert.Contains(o, o.run(api+"/functions/"+function), `"access":"private"`)
			}
			o.largeZip("replaced")
			o.run(api + "/functions/zipped/archive --request PUT --form archive=@replaced.zip")
			assert.Equal(o, "replaced", o.run(curl+"/fn"+routes["zipped"]))
			assert.Equal(o, "[{2 live} {1 ready}]", releases("zipped"))

			o.run(api + "/functions/zipped/rollback --request POST")
			assert.Equal(o, "zipped", o.run(curl+"/fn"+routes["zipped"]))
			assert.Equal(o, "[{2 ready} {1 live}]", releases("zipped"))
			assertPrivate()
		},
	}
}

// routeClaims has a refused rival, a route under another tenant's name, and a suspended tenant with a stored archive.
func routeClaims(o *operator, answers map[string]string) checks {
	o.simpleTenant("rival")
	o.simpleTenant("paused")
	o.route("rival", "early", "/owner/early", "RouteAdmitted")
	o.simpleTenant("owner")
	o.run("kubectl annotate namespace owner fission.io/route-prefixes=/reserved")
	o.route("owner", "hook", "/hook", "RouteAdmitted")
	o.route("rival", "hook", "/hook", "RouteConflict")
	o.route("rival", "reserved", "/reserved/x", "RouteConflict")
	o.route("paused", "own", "/paused-hook", "RouteAdmitted")
	o.awaitAnswer("/paused-hook", "paused")
	o.suspend("paused")
	answers["/hook"], answers["/owner/early"] = "owner", "rival"

	return checks{
		always: func() {
			o.awaitReason("rival", "hook", "RouteConflict")
			o.awaitReason("rival", "reserved", "RouteConflict")
			assert.Empty(o, o.call("/paused-hook"))
		},
		afterwards: func() {
			o.run("kubectl label namespace paused fission.io/managed=true")
			o.awaitAnswer("/paused-hook", "paused")

			// A claim from before the upgrade holds through a suspension and a restart, until it is freed.
			o.suspend("owner")
			o.run("kubectl delete pods --namespace fission --selector svc=router")
			o.route("rival", "later", "/hook", "RouteConflict")
			o.awaitAnswer("/owner/early", "rival")
			assert.Empty(o, o.call("/hook"))
			o.run("kubectl delete configmap --namespace fission --selector fission.io/route-claims=owner")
			o.awaitAnswer("/hook", "rival")
		},
	}
}

func (o *operator) newTenant(namespace string) {
	o.Setenv("NS", namespace)
	o.run(`kubectl create namespace $NS
		kubectl label namespace $NS fission.io/managed=true
		kubectl wait --for=condition=FissionReady namespace/$NS --timeout 3m`)
}

// simpleTenant has the function "f", from a stored archive, which answers with the namespace's name.
func (o *operator) simpleTenant(namespace string) {
	o.newTenant(namespace)
	o.largeZip(namespace)
	o.run(`fission env create -n $NS --name node --version 3 --image $REGISTRY/fission-mt/node-env:$VERSION --poolsize 0 --graceperiod 10
		fission fn create -n $NS --name f --env node --deployarchive $NS.zip --entrypoint index`)
}

func (o *operator) suspend(namespace string) {
	o.run("kubectl label namespace " + namespace + " fission.io/managed-")
	o.await(`grants=$(kubectl get rolebindings --output name --namespace ` + namespace + `); [[ -z $grants ]]`)
}

// largeZip makes <name>.zip, which is too large for a literal, and whose function answers with the name.
func (o *operator) largeZip(name string) {
	o.run(fmt.Sprintf(`echo "module.exports = async () => '%[1]s'" >index.js
		head --bytes 300K /dev/urandom >ballast
		zip --quiet %[1]s.zip index.js ballast`, name))
}

// route makes a trigger for "f", and waits for its condition. The CLI would itself refuse a path that the namespace has.
func (o *operator) route(namespace, name, path, reason string) {
	o.run(fmt.Sprintf(`kubectl create --namespace %s --filename - <<<'{"apiVersion": "fission.io/v1", "kind": "HTTPTrigger", "metadata": {"name": %q},
		"spec": {"relativeurl": %q, "methods": ["GET"], "functionref": {"type": "name", "name": "f"}}}'`, namespace, name, path))
	o.awaitReason(namespace, name, reason)
}

func (o *operator) awaitReason(namespace, trigger, reason string) {
	o.run(fmt.Sprintf(`kubectl wait --namespace %s httptrigger/%s --timeout 3m --for 'jsonpath={.status.conditions[?(@.type=="RouteAdmitted")].reason}=%s'`,
		namespace, trigger, reason))
}

// awaitRise waits until read gives a higher number than the time before.
func (o *operator) awaitRise(what string, read func() string) {
	last := -1
	require.Eventually(o, func() bool {
		count, err := strconv.Atoi(read())
		if err != nil {
			return false
		}
		rose := last >= 0 && count > last
		last = count
		return rose
	}, waitTimeout, tick, what)
}
