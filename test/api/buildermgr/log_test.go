package buildermgr_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

// say is a line of a build script that prints as our builders do.
func say(text string) string { return fmt.Sprintf("printf '%s' | tee -a \"$SRC_PKG.log\"\n", text) }

func (t *tenant) awaitRunningLog(name, want string) {
	t.Helper()
	harness.Eventually(t, func(collect *assert.CollectT) {
		pkg, err := t.packages.Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(collect, err)
		assert.EqualValues(collect, fv1.BuildStatusRunning, pkg.Status.BuildStatus)
		assert.Equal(collect, want, pkg.Status.BuildLog)
	})
}

func growingLog(t *tenant) {
	t.createEnvironment()
	t.startPod()
	key := hmac.EncodeKeyForEnv(t.key(hmac.ServiceBuilder))
	first, goOn := t.pause()
	rest, finish := t.slowSource()
	script := say(`\033[1mone\033[0m\nkey=`+key[:9]) + first + say(key[9:]+`\n`) + rest
	t.createSource("app", script)
	t.createSource("other", say(`another build\n`)+rest)
	t.awaitRunningLog("app", "one\n")
	t.awaitRunningLog("other", "another build\n")

	goOn()
	const whole = "one\nkey=[redacted]\n"
	t.awaitRunningLog("app", whole)
	t.setStatus("app", fv1.BuildStatusPending)
	t.awaitRunningLog("app", whole)
	finish()
	assert.Equal(t, whole, t.awaitBuilt("app", script).Status.BuildLog)
}

func TestABuildOutlastsFailedWritesOfItsLog(t *testing.T) {
	m, proxy := newManager(t), cluster.Proxy(t)
	proxy.Intercept(m.Replica)
	m.start(t)
	tn := m.tenant(t)
	tn.createEnvironment()
	pod := tn.startPod()
	first, goOn := tn.pause()
	rest, finish := tn.slowSource()
	script := first + say(`news\n`) + rest
	tn.createSource("app", script)
	tn.awaitCount(&pod.builds, 1)

	var refused atomic.Int32
	proxy.Set(func(request faults.Request) (fault faults.Fault) {
		if request.Method == http.MethodPatch && request.Name == "app" && refused.Load() < 2 {
			refused.Add(1)
			return faults.Forbid
		}
		return fault
	})
	goOn()
	tn.awaitRunningLog("app", "news\n")
	finish()
	tn.awaitBuilt("app", script)
	assert.EqualValues(t, 2, refused.Load())
	assert.EqualValues(t, 1, pod.builds.Load())
}
