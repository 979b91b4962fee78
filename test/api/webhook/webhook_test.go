package webhook_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

const (
	function = `{environment: {namespace: %s, name: node}, package: {packageref: {namespace: default, name: hello}},
		InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: poolmgr}}}`
	validPackage = `{environment: {namespace: default, name: node}, deployment: {type: literal, literal: aGk=}}`
	target       = `functionref: {type: name, name: hello}`
)

var validFunction, foreignEnvironment = fmt.Sprintf(function, "default"), fmt.Sprintf(function, "other")

func TestUpstreamsRulesHold(t *testing.T) {
	startWebhook(t)
	tooLarge := base64.StdEncoding.EncodeToString(make([]byte, fv1.ArchiveLiteralSizeLimit+1))
	for _, row := range []struct{ kind, good, bad, reason string }{
		{"Function", validFunction, foreignEnvironment, "cross-namespace Environment"},
		{"Package", validPackage, `{environment: {namespace: other, name: node}}`, "must equal Package namespace"},
		{"Package", validPackage, `{environment: {namespace: default, name: node}, source: {type: literal, literal: ` + tooLarge + `}}`, "literal larger"},
		{
			"Environment", `{version: 3, runtime: {image: node}}`,
			`{version: 3, runtime: {image: node, podspec: {containers: [], volumes: [{name: root, hostPath: {path: /}}]}}}`, "hostPath",
		},
		{
			"Environment", `{version: 3, runtime: {image: "1e-999999999"}, resources: {limits: {cpu: "1e-1"}}}`,
			`{version: 3, runtime: {image: node}, resources: {limits: {cpu: "1e-999999999"}}}`, "2 in its exponent",
		},
		{
			"KubernetesWatchTrigger", `{namespace: default, type: pod, ` + target + `}`,
			`{namespace: other, type: pod, ` + target + `}`, "must equal the trigger namespace",
		},
		{"TimeTrigger", `{cron: "0 3 * * fri-sun", ` + target + `}`, `{cron: "0 3 30 2 *", ` + target + `}`, "February has no day 30"},
		{
			"MessageQueueTrigger", `{mqtkind: keda, messageQueueType: kafka, topic: orders, ` + target + `}`,
			`{mqtkind: keda, messageQueueType: kafka, topic: orders, podspec: {containers: [], serviceAccountName: admin}, ` + target + `}`, "disallowed fields",
		},
		{"MessageQueueTrigger", `{mqtkind: fission, messageQueueType: kafka, topic: orders, ` + target + `}`,
			`{mqtkind: fission, messageQueueType: kafka, topic: "no spaces", ` + target + `}`, "topic"},
	} {
		t.Run(row.kind, func(t *testing.T) {
			require.NoError(t, try(t, row.kind, row.good))
			err := try(t, row.kind, row.bad)
			require.ErrorContains(t, err, "denied the request")
			assert.ErrorContains(t, err, row.reason)
		})
	}
}

type warnings []string

func (w *warnings) HandleWarningHeader(_ int, _, text string) { *w = append(*w, text) }

func TestMistypedAnnotationGetsAWarning(t *testing.T) {
	startWebhook(t)
	var seen warnings
	config := rest.CopyConfig(cluster.Admin)
	config.WarningHandler, config.WarningHandlerWithContext = &seen, nil
	mistyped := object(t, "Function", validFunction)
	mistyped.SetAnnotations(map[string]string{fv1.ConcurrencyEnforcementAnnotation: "stritc"})
	_, err := resourceOf(dynamic.NewForConfigOrDie(config), "Function").Create(t.Context(), mistyped, metav1.CreateOptions{})
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(seen), "stritc")
}

func TestOldInvalidObjectCanBeDeleted(t *testing.T) {
	ctx, functions := t.Context(), cluster.Fission.CoreV1().Functions("default")
	createOld := func() string {
		old := object(t, "Function", foreignEnvironment)
		old.SetFinalizers([]string{"fission.io/function-cleanup"})
		// An earlier test's webhook may still be in force.
		harness.Eventually(t, func(collect *assert.CollectT) {
			_, err := resourceOf(cluster.Dynamic, "Function").Create(ctx, old, metav1.CreateOptions{})
			assert.NoError(collect, err)
		})
		return old.GetName()
	}
	patch := func(name, patch string, subresource ...string) error {
		_, err := functions.Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
		return err
	}
	first, second := createOld(), createOld()
	running := startWebhook(t)
	require.ErrorContains(t, patch(first, `{"spec":{"functionTimeout":5}}`), "cross-namespace")

	// A Go client spells out empty fields, so the API server sees a change and the webhook must not.
	require.NoError(t, functions.Delete(ctx, first, metav1.DeleteOptions{}))
	typed, err := functions.Get(ctx, first, metav1.GetOptions{})
	require.NoError(t, err)
	typed.Finalizers = nil
	_, err = functions.Update(ctx, typed, metav1.UpdateOptions{})
	require.NoError(t, err)

	running.stop()
	require.ErrorContains(t, try(t, "Function", validFunction), "failed calling webhook")
	require.NoError(t, patch(second, `{"status":{"observedGeneration":1}}`, "status"))
	require.NoError(t, functions.Delete(ctx, second, metav1.DeleteOptions{}))
	require.NoError(t, patch(second, `{"metadata":{"finalizers":null}}`))

	for _, name := range []string{first, second} {
		_, err := functions.Get(ctx, name, metav1.GetOptions{})
		assert.True(t, apierrors.IsNotFound(err), "%s is still there: %v", name, err)
	}
}

func TestNewCertificateIsServedWithoutARestart(t *testing.T) {
	running := startWebhook(t)
	renewed := helmtest.Render(t)
	register(t, renewed, running.config.Addr)
	harness.Eventually(t, func(collect *assert.CollectT) {
		assert.ErrorContains(collect, try(t, "Function", validFunction), "unknown authority")
	})
	writeCertificate(t, renewed, running.config.CertDir)
	harness.Eventually(t, func(collect *assert.CollectT) { assert.NoError(collect, try(t, "Function", validFunction)) })
}
