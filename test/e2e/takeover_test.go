package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAFunctionTakesThePodOfItsStandInWithItsVariables(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.nodeEnv(noPool)
	n.kubectl("create", "secret", "generic", "word", "--from-literal=WORD=secret")
	const variables = `"fission.io/env-from": "secret/word", "fission.io/env": "{\"MODE\": \"$(naïve)\", \"WORD\": \"overridden\"}"`
	const counter = "let calls = 0; module.exports = async () => ({body: `${process.env.MODE} ${process.env.WORD} ${++calls}`});"
	url := n.function("shop", "node", `module.exports = async () => ({body: "old"});`)
	proofURL := n.function("proof", "node", counter)
	n.patch("function/proof", `{"metadata": {"labels": {"fission.io/stand-in-for": "shop"}, "annotations": {`+variables+`}}, "spec": {"functionTimeout": 30}}`)
	n.awaitCondition("functions/proof", "Ready", "Available")
	assert.Equal(t, "$(naïve) secret 1", served(t, proofURL))
	proof, pod := n.getFunction("proof"), n.podOf("proof")

	n.patch("function/shop", fmt.Sprintf(`{"metadata": {"annotations": {%s, "fission.io/take-pods-of": %q}}, "spec": {"package": {"packageref": {"name": %q}}}}`,
		variables, proof.UID, proof.Spec.Package.PackageRef.Name))
	n.awaitCondition("functions/shop", "Ready", "Available")
	assert.Equal(t, "$(naïve) secret 2", served(t, url))

	// It is gone only once the garbage collector has deleted all that it owns.
	foreground := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}
	require.NoError(t, fission.CoreV1().Functions(n.name).Delete(t.Context(), "proof", foreground))
	n.kubectl("wait", "--for=delete", "function/proof", "--timeout=2m")
	assert.Equal(t, "$(naïve) secret 3", served(t, url))
	assert.Equal(t, pod.UID, n.podOf("shop").UID)

	n.patch("function/shop", `{"metadata": {"annotations": {"fission.io/env": "{\"MODE\": \"new\"}"}}}`)
	awaitAnswer(t, url, http.StatusOK, "new secret 1")
	n.patch("function/shop", `{"metadata": {"annotations": {"fission.io/env": "{\"A B\": \"\"}"}}}`)
	assert.Contains(t, n.awaitCondition("functions/shop", "Ready", "InvalidVariable"), `"A B"`)
}
