package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
)

// Much of the stock CLI needs rights beyond the namespace, so commands that work for an administrator prove nothing.
func TestTheTenantsGuideWorksWithADevelopersRights(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.kubectl("create", "rolebinding", "developer", "--clusterrole=fission-developer", "--user=developer")
	kubeconfig, err := clientcmd.LoadFromFile(os.Getenv("KUBECONFIG"))
	require.NoError(t, err)
	kubeconfig.AuthInfos[kubeconfig.Contexts[kubeconfig.CurrentContext].AuthInfo].Impersonate = "developer"
	asDeveloper := filepath.Join(n.dir, "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(*kubeconfig, asDeveloper))

	_, section, found := strings.Cut(readFile(t, "../../doc/tenant-guide.md"), "## With a namespace")
	require.True(t, found)
	var script strings.Builder
	for _, line := range regexp.MustCompile(`(?m)^    (.*\n)`).FindAllStringSubmatch(section, -1) {
		script.WriteString(strings.ReplaceAll(line[1], "team-a", n.name))
	}

	command := exec.CommandContext(t.Context(), "bash", "-eu", "-c", script.String())
	command.Dir, command.Env = n.dir, append(command.Environ(), "KUBECONFIG="+asDeveloper, "no_proxy=127.0.0.1")
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.Output()
	require.NoError(t, err, "%s\n%s", output, &stderr)
	assert.Contains(t, string(output), "condition met\nhello", "curl prints the function's reply")
}
