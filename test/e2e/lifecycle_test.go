package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

func TestTheLabelMakesAndUnmakesATenant(t *testing.T) {
	t.Parallel()
	before := identities(controlPlane(t).pods(t, ""))

	n := newNamespace(t)
	n.nodeEnv()
	early := n.function("early", "node", says("made before the label"))
	// Once a later trigger is routed, the router has had its chance to see this one.
	other := newTenant(t)
	other.cli("fn", "run-container", "--name=later", "--image="+containerImage, "--port=8080", "--graceperiod=2")
	served(t, other.route("later"))
	assert.Equal(t, http.StatusNotFound, call(t, early).status, "a namespace that was never labelled is not routed")
	assert.Empty(t, n.pods(t, ""))

	n.label()
	n.pythonEnv(noPool)
	plain := n.function("plain", "python", "def main():\n    return 'python'\n")
	lambda := n.function("lambda", "python", "def main(event, context):\n    return event['method'] + ' ' + context.function_name\n")
	assert.Equal(t, "made before the label", served(t, early))
	assert.Equal(t, "python", served(t, plain))
	assert.Equal(t, "GET lambda", served(t, lambda))
	n.cli("timer", "create", "--name=yearly", "--function=early", "--cron=@every 8760h")
	n.cli("watch", "create", "--name=jobs", "--function=early", "--type=job")
	reasons := map[string]string{
		"functions/early": "Available", "environments/node": "PoolConfigured", "httptriggers/early": "RouteAdmitted",
		"timetriggers/yearly": "CronRegistered", "kuberneteswatchtriggers/jobs": "Subscribed",
	}
	awaitReady := func() {
		for object, reason := range reasons {
			n.awaitCondition(object, "Ready", reason)
		}
	}
	awaitReady()

	n.unlabel()
	for _, url := range []string{early, plain, lambda} {
		awaitAnswer(t, url, http.StatusNotFound, "")
	}
	n.awaitPodsGone(metav1.ListOptions{})
	eventually(t, func(c *assert.CollectT) {
		assert.Empty(c, n.names(c, "", "pods", "deployments.apps", "rolebindings.rbac.authorization.k8s.io", "secrets"))
		assert.Equal(c, []string{"serviceaccounts/default"}, n.names(c, "", "serviceaccounts"))
		assert.Empty(c, n.conditions(c))
	})
	for object := range reasons {
		n.awaitCondition(object, "Ready", "Suspended")
	}

	n.label()
	awaitReady()
	assert.Equal(t, "made before the label", served(t, early))
	assert.Equal(t, "python", served(t, plain))

	assert.ElementsMatch(t, before, identities(controlPlane(t).pods(t, "")), "no control-plane pod restarted")
	for _, component := range []string{"executor", "router", "buildermgr"} {
		assertLogged(t, component, n.name, `"registered namespace"`, `"from":"registering"`, `"to":"active"`)
		assertLogged(t, component, n.name, `"deregistered namespace"`, `"from":"deregistering"`, `"to":"removed"`)
	}
}

func TestAStaticNamespaceNeedsNoLabel(t *testing.T) {
	t.Parallel()
	n, url := staticFunction(t)
	assert.NotContains(t, n.kubectl("get", "namespace", n.name, "--show-labels"), "fission.io/managed")
	n.kubectl("wait", "--for=condition=FissionReady", "namespace/"+n.name)
	assert.Equal(t, "static", served(t, url))
}

func TestOnboardingDisturbsNobody(t *testing.T) {
	t.Parallel()
	a := newTenant(t)
	a.nodeEnv(noPool)
	url := a.function("busy", "node", podName, "--requestsperpod=10")
	served(t, url)
	a.podOf("busy")
	bystanders := func() []string {
		return identities(append(a.pods(t, "functionName=busy"), controlPlane(t).pods(t, "")...))
	}
	before := bystanders()

	underLoad(t, url+"?wait=20", 2, func() {
		b := newTenant(t)
		b.nodeEnv()
		assert.Equal(t, "b", served(t, b.function("new", "node", says("b"))))
	})
	assert.ElementsMatch(t, before, bystanders())
}

// Both kinds of tenant have the same warm path, which is the router alone. BenchmarkWarmCall compares their speed.
// This test stops the executor, so it does not run beside the others.
func TestWarmCallsNeedNoExecutorInEitherKindOfTenant(t *testing.T) {
	_, static := staticFunction(t)
	labelled := labelledFunction(t)
	served(t, static)
	served(t, labelled)

	stop(t, "executor")
	underLoad(t, static, 2, func() { underLoad(t, labelled, 2, func() {}) })
}

func BenchmarkWarmCall(b *testing.B) {
	_, static := staticFunction(b)
	for name, url := range map[string]string{"static": static, "labelled": labelledFunction(b)} {
		served(b, url)
		b.Run(name, func(b *testing.B) {
			b.SetParallelism(8)
			b.RunParallel(func(calls *testing.PB) {
				for calls.Next() {
					answer, err := get(b.Context(), url)
					assert.NoError(b, err)
					assert.Equal(b, http.StatusOK, answer.status)
				}
			})
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
		})
	}
}

func labelledFunction(t testing.TB) (url string) {
	n := newTenant(t)
	n.nodeEnv(noPool)
	return n.function("warm", "node", says("tenant"), "--requestsperpod=100")
}

func staticFunction(t testing.TB) (n *tenant, url string) {
	n = &tenant{t: t, name: "default", dir: t.TempDir()}
	name := "static-" + rand.String(8)
	n.nodeEnv("--name=" + name)
	url = n.function(name, name, says("static"), "--requestsperpod=100")
	pkg := n.getFunction(name).Spec.Package.PackageRef.Name
	t.Cleanup(func() {
		n.kubectl("delete", "httptrigger/"+name, "function/"+name, "package/"+pkg, "environment/"+name)
	})
	return n, url
}

func assertLogged(t *testing.T, component, namespace string, fragments ...string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		var lines []string
		for _, pod := range controlPlane(t).pods(c, "svc="+component) {
			for line := range strings.Lines(controlPlane(t).logs(c, pod)) {
				if strings.Contains(line, `"namespace":"`+namespace+`"`) {
					lines = append(lines, line)
				}
			}
		}
		for _, line := range lines {
			if containsAll(line, fragments) {
				return
			}
		}
		assert.Fail(c, "no such line", "%s did not log %q in:\n%s", component, fragments, lines)
	})
}

func containsAll(text string, fragments []string) bool {
	for _, fragment := range fragments {
		if !strings.Contains(text, fragment) {
			return false
		}
	}
	return true
}

func TestADeletedNamespacesPodsEndInSecondsThoughTheExecutorIsDown(t *testing.T) {
	n := newTenant(t)
	n.nodeEnv("--graceperiod=3600")
	// Only SIGKILL ends it, so the namespace would stay for the whole hour.
	served(t, n.function("f", "node", `process.removeAllListeners("SIGTERM").on("SIGTERM", () => {}); `+says("here")))

	system := controlPlane(t)
	t.Cleanup(func() {
		system.kubectl("scale", "--replicas=1", "deployment/executor")
		awaitRollouts(t)
	})
	system.kubectl("scale", "--replicas=0", "deployment/executor")
	awaitRollouts(t)
	n.kubectl("delete", "namespace", n.name, "--wait=false")
	eventually(t, func(c *assert.CollectT) { assertNoNamespace(c, n.name) })
}
