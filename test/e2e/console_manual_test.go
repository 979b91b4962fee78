package e2e

import (
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const examples = "../../deploy/examples/"

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// A comment that follows a command shows what it prints. An ellipsis stands for any text.
	printedComment = regexp.MustCompile(`(?m)^# (.*)$`)
)

// follow runs the shell blocks of a page as one script, in a copy of the folder if there is one.
func (u *user) follow(page string, folder fs.FS, variables ...string) {
	u.t.Helper()
	var script strings.Builder
	for _, block := range shellBlock.FindAllStringSubmatch(readFile(u.t, page), -1) {
		script.WriteString(block[1])
	}
	comments := printedComment.FindAllStringSubmatch(script.String(), -1)
	require.NotEmpty(u.t, comments, page)

	command := exec.CommandContext(u.t.Context(), "bash", "-eu", "-o", "pipefail", "-c", printedComment.ReplaceAllString(script.String(), "echo ----"))
	command.Dir, command.Env = u.t.TempDir(), append(append(command.Environ(), "TOKEN="+u.token, "no_proxy=127.0.0.1"), variables...)
	if folder != nil {
		require.NoError(u.t, os.CopyFS(command.Dir, folder))
	}
	output, err := command.CombinedOutput()
	require.NoError(u.t, err, string(output))
	printed := strings.Split(string(output), "----\n")
	require.Len(u.t, printed, len(comments)+1, string(output))
	for i, comment := range comments {
		for part := range strings.SplitSeq(comment[1], "…") {
			require.Contains(u.t, printed[i], part, "%s says: %s", page, comment[0])
		}
	}
	assert.Empty(u.t, printed[len(comments)], "%s does not say what its last command prints", page)
}

// deployExample follows the README of a folder in deploy/examples.
func (u *user) deployExample(name string, variables ...string) {
	u.t.Helper()
	u.follow(examples+name+"/README.md", os.DirFS(examples+name), variables...)
}

func TestConsoleExamplesInTheManualWork(t *testing.T) {
	t.Parallel()
	newUser(t).follow("../../doc/console.md", nil)
}

func TestTheTenantsGuideWorksWithAToken(t *testing.T) {
	t.Parallel()
	newUser(t).follow("../../doc/tenant-guide.md", os.DirFS(examples+"webhook"))
}

func TestTheScheduledExampleChecksItsSite(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	// Pods reach the node at the address that the tests' registry has.
	node, _, err := net.SplitHostPort(os.Getenv("BUILD_REGISTRY_ADDRESS"))
	require.NoError(t, err)
	require.NoError(t, site.Listener.Close())
	site.Listener, err = new(net.ListenConfig).Listen(t.Context(), "tcp", node+":0")
	require.NoError(t, err)
	site.Start()
	t.Cleanup(site.Close)

	u := newUser(t)
	u.deployExample("uptime-check", "SITE_URL="+site.URL)
	down.Store(true)
	u.expect(http.StatusOK, "PUT /timetriggers/uptime-check", object{"cron": "@every 1s"})
	eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, u.do("GET /functions/uptime-check/logs", nil).body, site.Listener.Addr().String()+" is down: status 502")
	})
}
