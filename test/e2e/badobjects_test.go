package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABadObjectCostsOnlyItselfAndSaysWhy(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.nodeEnv(noPool)
	good := n.function("good", "node", says("good"))
	served(t, good)
	refused := func(url, fragment string) {
		t.Helper()
		answer := firstAnswer(t, url)
		assert.Equal(t, http.StatusInternalServerError, answer.status)
		assert.Contains(t, answer.body, fragment)
	}

	refused(n.function("syntax", "node", "module.exports = ("), "did not load")
	assert.Contains(t, n.awaitCondition("functions/syntax", "Ready", "SpecializationFailed"), "SyntaxError")

	n.nodeEnv("--name=picky")
	n.patch("environment/picky", `{"spec": {"runtime": {"podspec": {"containers": [], "nodeSelector": {"disk": "none"}}}}}`)
	assert.Contains(t, n.awaitCondition("environments/picky", "Ready", "Unschedulable"), "selector")
	n.patch("environment/picky", `{"spec": {"runtime": {"podspec": {"nodeSelector": null, "initContainers": [{"name": "first", "image": "fission.local/none:1"}]}}}}`)
	assert.Contains(t, n.awaitCondition("environments/picky", "Ready", "ImagePullFailed"), "container first")

	homeless := n.function("homeless", "node", says(""))
	n.patch("function/homeless", `{"spec": {"environment": {"name": "nowhere"}}}`)
	assert.Contains(t, n.awaitCondition("functions/homeless", "Ready", "EnvironmentNotFound"), `"nowhere"`)
	refused(homeless, "Environment does not exist")

	refused(n.function("secretive", "node", says("let in"), "--secret=late"), "Secret does not exist")
	n.awaitCondition("functions/secretive", "Ready", "SecretNotFound")

	n.nodeEnv("--name=imageless", "--image=fission.local/none:1")
	refused(n.function("stranded", "imageless", says("")), "cannot start")
	assert.Contains(t, n.awaitCondition("environments/imageless", "Ready", "ImagePullFailed"), "fission.local/none:1")
	n.awaitCondition("functions/stranded", "Ready", "ImagePullFailed")

	n.patch("environment/imageless", `{"spec": {"runtime": {"container": {"name": "", "volumeMounts": [{"name": "absent", "mountPath": "/x"}]}}}}`)
	assert.Contains(t, n.awaitCondition("environments/imageless", "Ready", "InvalidSpec"), "absent")

	n.patch("httptrigger/syntax", `{"spec": {"relativeurl": "/`+n.name+`/{open"}}`)
	n.awaitCondition("httptriggers/syntax", "RouteAdmitted", "InvalidRouteTemplate")

	n.patch("function/homeless", `{"spec": {"resources": {"limits": {"cpu": "1"}}}}`)
	assert.Contains(t, n.awaitCondition("functions/homeless", "FieldsHonoured", "FieldsIgnored"), "spec.resources")

	output, err := n.try("kubectl", "patch", "function/good", "--type=merge", `--patch={"spec": {"environment": {"namespace": "default"}}}`)
	require.Error(t, err, "the webhook refuses a reference into another namespace")
	assert.Contains(t, output, "namespace")

	assert.Equal(t, "good", served(t, good))
	n.awaitCondition("functions/good", "Ready", "Available")
	n.kubectl("wait", "--for=condition=FissionReady", "namespace/"+n.name, "--timeout=0")

	n.kubectl("create", "secret", "generic", "late")
	n.awaitCondition("functions/secretive", "Ready", "Available")
	assert.Equal(t, "let in", served(t, routerURL+"/"+n.name+"/secretive"))
}
