package chart_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/caarlos0/env/v11"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-mt/fission-mt/pkg/console"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

const (
	notItsOwn  = "only its own namespaces"
	noLabel    = "may set no label"
	noGrant    = "nothing but its own profile"
	noFinalize = "no finalizer and no owner"
)

// startConsole runs the real one, under its account, with that QUOTA_PODS. No other role runs.
func startConsole(t *testing.T, pods string) (call func(method, path, token string), stop func()) {
	cfg, err := env.ParseAsWithOptions[console.Config](env.Options{Environment: map[string]string{"CONSOLE_DEMO": "true", "QUOTA_PODS": pods}})
	require.NoError(t, err)
	stub := harness.Serve(t, harness.LoopbackIP(), 0, http.NotFoundHandler()).URL
	cfg.Addr, cfg.RouterURL, cfg.StorageURL = harness.FreeAddress(t), stub, stub
	stop = cluster.Replica(t, "console").Run(t, func(ctx context.Context, common role.Config) error { return console.Run(ctx, common, cfg) })
	return func(method, path, token string) {
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+cfg.Addr+"/console/api"+path, nil)
		require.NoError(t, err)
		request.Header.Set("X-Auth-Token", token)
		request.Close = true
		var status int
		var body []byte
		harness.Eventually(t, func(c *assert.CollectT) {
			response, err := http.DefaultClient.Do(request)
			require.NoError(c, err)
			defer response.Body.Close()
			status = response.StatusCode
			body, err = io.ReadAll(response.Body)
			require.NoError(c, err)
			require.NotEqual(c, http.StatusServiceUnavailable, status, "it is not ready yet")
		})
		require.Equal(t, http.StatusOK, status, "%s %s: %s", method, path, body)
	}, stop
}

func namespaceOf(token string) string {
	sum := sha256.Sum256([]byte(token))
	return fmt.Sprintf("fission-%x", sum[:8])
}

func TestThePoliciesAcceptWhatTheConsoleWrites(t *testing.T) {
	ctx, namespaces := t.Context(), cluster.Kube.CoreV1().Namespaces()
	awaitAnnotations := func(name, stand, quota string) {
		want := map[string]string{
			"fission.io/profile": "console", "fission.io/route-prefixes": "/" + name[8:20], "fission.io/quota": quota, "fission-console/quota": quota,
		}
		if stand != "" {
			want["fission-console/stand"], want["fission.io/owner"] = stand, stand+":"+name
		}
		harness.Eventually(t, func(c *assert.CollectT) {
			namespace, err := namespaces.Get(ctx, name, metav1.GetOptions{})
			require.NoError(c, err)
			assert.Equal(c, want, namespace.Annotations)
		})
	}
	token, olderToken := rand.String(8), rand.String(8)
	older := cluster.NamedNamespace(t, namespaceOf(olderToken)).Name
	cluster.SetLabel(t, older, "managed-by", "fission-console")
	cluster.Grant(t, older, "console")
	cluster.Label(t, older)
	_, err := namespaces.Patch(ctx, older, types.MergePatchType,
		[]byte(`{"status": {"conditions": [{"type": "fission.io/executor", "status": "True"}]}}`), metav1.PatchOptions{}, "status")
	require.NoError(t, err)

	call, stop := startConsole(t, "5")
	call(http.MethodGet, "/ns/status", token)
	awaitAnnotations(namespaceOf(token), "demo", "pods=5")
	call(http.MethodDelete, "/ns", token)
	deleted, err := namespaces.Get(ctx, namespaceOf(token), metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, corev1.NamespaceTerminating, deleted.Status.Phase)

	// The leader adopts the older one, and takes and releases its lock to tidy it.
	awaitAnnotations(older, "", "pods=5")
	harness.Eventually(t, func(c *assert.CollectT) {
		lock, err := cluster.Kube.CoordinationV1().Leases(harness.InstallNamespace).
			Get(ctx, strings.Replace(older, "fission-", "fission-console-tenant-", 1), metav1.GetOptions{})
		require.NoError(c, err)
		assert.Len(c, lock.OwnerReferences, 1)
		assert.Nil(c, lock.Spec.HolderIdentity)
	})

	harness.Eventually(t, func(c *assert.CollectT) {
		// The console leaves a conflict to the next request.
		call(http.MethodGet, "/ns/status", olderToken)
		namespace, err := namespaces.Get(ctx, older, metav1.GetOptions{})
		require.NoError(c, err)
		assert.Contains(c, namespace.Annotations, "fission-console/stand")
	})

	for pods, quota := range map[string]string{"7": "pods=7", "": ""} {
		stop()
		_, stop = startConsole(t, pods)
		awaitAnnotations(older, "demo", quota)
	}
}

func TestTheConsoleCreatesOnlyPlainTenantsOfItsOwn(t *testing.T) {
	const (
		name    = "fission-0123456789abcdef"
		profile = "fission.io/profile: console, "
		prefix  = "fission.io/route-prefixes: /0123456789ab, "
		labels  = `labels: {managed-by: fission-console, `
		tenant  = `{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `, ` + labels + `fission.io/managed: "true"},
			annotations: {` + profile + prefix + `fission-console/stand: prod}}}`
	)
	newWriter(t, "").assertAttempts([]attempt{
		{"console", tenant, "", "", accepted},
		{"console", tenant, name, "team", notItsOwn},
		{"console", tenant, name, name + "0", notItsOwn},
		{"console", tenant, name, "a-" + name, notItsOwn},
		{"console", tenant, "name: " + name, "generateName: fission-0123456789ab", notItsOwn},
		{"console", tenant, labels, "labels: {", notItsOwn},
		{"console", tenant, labels, labels + "pod-security.kubernetes.io/enforce: privileged, ", noLabel},

		{"console", tenant, profile, "", noGrant},
		{"console", tenant, profile, "fission.io/profile: default, ", noGrant},
		{"console", tenant, prefix, "", noGrant},
		{"console", tenant, prefix, "fission.io/route-prefixes: /, ", noGrant},
		{"console", tenant, prefix, "fission.io/route-prefixes: '/0123456789ab,/api', ", noGrant},
		{"console", tenant, prefix, prefix + "fission.io/hosts: '*', ", noGrant},
		{"console", tenant, prefix, prefix + "scheduler.alpha.kubernetes.io/node-selector: pool=system, ", noGrant},

		{"console", tenant, labels, "finalizers: [example.test/hold], " + labels, noFinalize},
		{"console", tenant, "metadata: {", "spec: {finalizers: [example.test/hold]}, metadata: {", noFinalize},
		{"console", tenant, labels, "ownerReferences: [{apiVersion: v1, kind: Namespace, name: default, uid: u}], " + labels, noFinalize},
	})
}

func namespaceManifest(name string) string {
	return `{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `}}`
}

func TestTheConsoleLeavesOtherNamespacesAlone(t *testing.T) {
	w := newWriter(t, "")
	onlyLabelled, onlyNamed := cluster.Tenant(t).Name, cluster.NamedNamespace(t, namespaceOf(rand.String(8))).Name
	cluster.SetLabel(t, onlyLabelled, "managed-by", "fission-console")
	for _, name := range []string{harness.InstallNamespace, "kube-node-lease", cluster.Tenant(t).Name, onlyLabelled, onlyNamed} {
		other := namespaceManifest(name)
		assertRefused(t, w.patch("console", other, `{"metadata": {"annotations": {"fission.io/quota": "pods=0"}}}`), notItsOwn)
		assertRefused(t, w.patch("console", other, `{"metadata": {"labels": {"managed-by": "fission-console"}}}`), notItsOwn)
		assertRefused(t, w.patch("console", other, `{"metadata": {"labels": {"fission.io/managed": "false"}}}`), notItsOwn)
		assertRefused(t, w.delete("console", other), notItsOwn)
	}
}

func TestTheConsoleCannotUndoWhatAnOperatorSet(t *testing.T) {
	w, name := newWriter(t, ""), cluster.ConsoleTenant(t).Name
	patch := func(metadata string) error {
		return w.patch("console", namespaceManifest(name), `{"metadata": `+metadata+`}`)
	}
	annotate := func(entries string) error { return patch(`{"annotations": {` + entries + `}}`) }

	prefix := `"fission.io/route-prefixes": "/` + name[8:20] + `"`
	adoption := prefix + `, "fission.io/profile": "console", "fission-console/stand": "prod"`
	require.NoError(t, annotate(adoption))
	cluster.Annotate(t, name, "fission-console/stand", "")
	require.NoError(t, annotate(adoption), "an empty record is none")
	assertRefused(t, annotate(prefix+`, "fission.io/profile": "default"`), noGrant)
	assertRefused(t, annotate(`"fission.io/route-prefixes": "/", "fission.io/profile": "console"`), noGrant)

	cluster.Annotate(t, name, "fission.io/profile", "console")
	cluster.Annotate(t, name, "fission.io/route-prefixes", "/"+name[8:20])
	require.NoError(t, annotate(`"fission.io/owner": "ada"`))
	require.NoError(t, annotate(`"fission.io/profile": "gold"`))
	require.NoError(t, annotate(`"fission.io/profile": "console"`))
	for _, lessConfined := range []string{"default", "open", "privileged", "unknown", ""} {
		assertRefused(t, annotate(`"fission.io/profile": "`+lessConfined+`"`), noGrant)
	}

	cluster.SetLabel(t, name, "pod-security.kubernetes.io/enforce", "restricted")
	for key, value := range map[string]string{
		"fission-console/stand": "prod", "fission.io/profile": "probation", "fission.io/route-prefixes": "/shop", "example.test/note": "n",
		"fission.io/owner": "ada", "fission.io/quota": "pods=1",
	} {
		cluster.Annotate(t, name, key, value)
	}
	require.NoError(t, annotate(`"fission.io/quota": "pods=5", "fission-console/quota": "pods=5"`))
	require.NoError(t, annotate(`"fission.io/quota": null, "fission-console/quota": null`))
	for _, entries := range []string{
		`"fission-console/stand": "demo"`, `"fission-console/stand": null`, `"fission.io/profile": "console"`, `"fission.io/profile": null`,
		`"fission.io/owner": "eve"`, `"fission.io/owner": null`,
		prefix, `"fission.io/hosts": "*"`, `"example.test/note": null`,
	} {
		assertRefused(t, annotate(entries), noGrant)
	}
	for _, entry := range []string{
		`"pod-security.kubernetes.io/enforce": "privileged"`, `"pod-security.kubernetes.io/enforce": null`, `"fission.io/managed": null`, `"team": "a"`,
		`"fission.io/managed": "maybe"`, `"fission.io/managed": "false", "team": "a"`,
	} {
		assertRefused(t, patch(`{"labels": {`+entry+`}}`), noLabel)
	}
	assertRefused(t, patch(`{"labels": {"managed-by": null}}`), notItsOwn)
	assertRefused(t, patch(`{"finalizers": ["example.test/hold"]}`), noFinalize)
	require.NoError(t, w.delete("console", namespaceManifest(name)))

	require.NoError(t, patch(`{"labels": {"fission.io/managed": "false"}}`))
	cluster.Unlabel(t, name)
	require.NoError(t, patch(`{"labels": {"fission.io/managed": "true"}}`))
	// A deletion is judged first by the API server's cache.
	harness.Eventually(t, func(c *assert.CollectT) {
		assertRefused(c, w.delete("console", namespaceManifest(name)), "a suspended tenant")
	})
}

func TestTheConsoleWritesOnlyItsOwnLeases(t *testing.T) {
	const refusal = "no Lease but its own"
	w := newWriter(t, harness.InstallNamespace)
	named := func(prefix string) string {
		return strings.Replace(lease, "fission-mt-timer", prefix+rand.String(8), 1)
	}

	claim := named("fission-console-route-")
	require.NoError(t, w.create("console", claim))
	assertRefused(t, w.create("router", claim), refusal)
	w.plant(claim)
	assert.NoError(t, w.update("console", claim))
	assert.NoError(t, w.delete("console", claim))

	assertRefused(t, w.create("console", lease), refusal)
	for _, theirs := range []string{named("fission-mt-"), named("fission-mt-console-"), named("fission-console")} {
		assertRefused(t, w.create("console", theirs), refusal)
		w.plant(theirs)
		assertRefused(t, w.update("console", theirs), refusal)
		assertRefused(t, w.delete("console", theirs), refusal)
	}
}

func TestTheConsoleWritesOnlyItsOwnSecrets(t *testing.T) {
	const (
		name    = "name: console-secret-a"
		label   = "managed-by: fission-console"
		opaque  = "}}, type: Opaque"
		token   = "}, annotations: {kubernetes.io/service-account.name: default}}, type: kubernetes.io/service-account-token"
		own     = `{apiVersion: v1, kind: Secret, metadata: {` + name + `, labels: {` + label + opaque + `}`
		refusal = "no Secret but its own"
	)
	w := newWriter(t, cluster.ConsoleTenant(t, "console").Name)
	harness.Eventually(t, func(c *assert.CollectT) { assert.NoError(c, w.create("console", own)) })
	w.assertAttempts([]attempt{
		{"console", own, ", type: Opaque", "", accepted},
		{"console", own, name, "name: fission-internal-auth-keys", refusal},
		{"console", own, name, "name: a-console-secret-a", refusal},
		{"console", own, label, "", refusal},
		{"console", own, label, "managed-by: terraform", refusal},
		{"console", own, opaque, token, "of type Opaque"},
	})

	w.plant(own)
	assert.NoError(t, w.patch("console", own, `{"stringData": {"A": "b"}}`))
	assertRefused(t, w.patch("console", own, `{"metadata": {"labels": null}}`), refusal)
	assert.NoError(t, w.delete("console", own))

	for theirs, reason := range map[string]string{
		strings.Replace(own, name, "name: database", 1):                    refusal,
		strings.NewReplacer(name, name+"-bare", label, "").Replace(own):    refusal,
		strings.NewReplacer(name, name+"-tok", opaque, token).Replace(own): "of type Opaque",
	} {
		w.plant(theirs)
		assertRefused(t, w.patch("console", theirs, `{"metadata": {"labels": {"managed-by": "fission-console"}}}`), reason)
		assertRefused(t, w.delete("console", theirs), reason)
	}
}
