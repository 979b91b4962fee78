package contract

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

const timeout = time.Minute

var credential = agentapi.Credential{Key: "the-pod's-kéy", Token: "token-7f3a9c51"}

// pod is a runtime's process, as one test sees it.
type pod struct {
	*testing.T
	*probe
	process *exec.Cmd
	// dir holds the log, and stands in for /userfunc, /tmp and /sys/fs/cgroup.
	dir     string
	address string
}

// start starts another runtime of the pod's language, which is not specialized.
func (p pod) start() pod {
	args := []string{}
	for _, arg := range p.command[1:] {
		if strings.HasPrefix(arg, "../") {
			absolute, err := filepath.Abs(arg)
			require.NoError(p, err)
			arg = absolute
		}
		args = append(args, arg)
	}
	p.process = exec.Command(p.command[0], args...)
	p.dir = p.TempDir()
	p.countMemoryKills("0")
	log, err := os.OpenFile(p.dir+"/log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	require.NoError(p, err)
	defer func() { _ = log.Close() }()
	p.process.Stdout = log
	p.process.Stderr = log
	p.process.Dir = p.TempDir()
	p.process.Env = []string{
		"LISTEN_HOST=127.0.0.1", "PORT=0", "V1_CODE_PATH=" + p.dir + "/user", "TMPDIR=" + p.dir, "CGROUP_PATH=" + p.dir,
		"OVERRIDDEN=the container's", "INHERITED=the container's",
	}
	for _, name := range []string{"PATH", "PHP_LIBRARIES", "RUBYLIB"} {
		p.process.Env = append(p.process.Env, name+"="+os.Getenv(name))
	}
	require.NoError(p, p.process.Start())
	p.Cleanup(func() {
		_ = p.process.Process.Kill()
		_ = p.process.Wait()
		if p.Failed() {
			p.Logf("the runtime's log:\n%.20000s", p.log())
		}
	})
	p.address = "127.0.0.1:" + p.logged(`listening on (?:port |\S+:)(\d+)\n`)[1]
	return p
}

// serve starts another runtime, and has it load the probe with the credential.
func (p pod) serve(variables map[string]string) pod {
	p = p.start()
	p.specialize(load{Filepath: p.asPackage(p.T), Credential: &credential, Variables: variables}).is(http.StatusAccepted, "")
	return p
}

// load is the body of a specialize call.
type load struct {
	Filepath         string               `json:"filepath,omitempty"`
	FunctionName     string               `json:"functionName"`
	FunctionMetadata map[string]string    `json:"FunctionMetadata,omitempty"`
	Credential       *agentapi.Credential `json:"credential,omitempty"`
	Variables        map[string]string    `json:"variables,omitempty"`
}

func (p pod) specialize(l load) reply {
	return p.send(request{method: "POST", target: "/v2/specialize", headers: []string{jsonType}, body: p.encode(l), stranger: true})
}

func (p pod) encode(value any) string {
	text, err := json.Marshal(value)
	require.NoError(p, err)
	return string(text)
}

func (p pod) memoryEventsFile() string { return p.dir + "/memory.events" }

func memoryEvents(kills string) string { return "oom 0\noom_kill " + kills + "\noom_group_kill 0\n" }

func (p pod) countMemoryKills(count string) {
	require.NoError(p, os.WriteFile(p.memoryEventsFile(), []byte(memoryEvents(count)), 0o600))
}

func (p pod) await(what string, condition func() bool) {
	p.Helper()
	require.Eventually(p, condition, timeout/3, 2*time.Millisecond, what)
}

func (p pod) log() string {
	text, err := os.ReadFile(p.dir + "/log")
	assert.NoError(p, err)
	return string(text)
}

// logged waits until the log matches the pattern, in which ^ and $ are a line's ends.
func (p pod) logged(pattern string) []string {
	p.Helper()
	expression := regexp.MustCompile("(?m)" + pattern)
	p.await("the log matches "+pattern, func() bool { return expression.MatchString(p.log()) })
	return expression.FindStringSubmatch(p.log())
}

// loggedLines waits until the log has these whole lines, one after the other.
func (p pod) loggedLines(lines ...string) {
	p.Helper()
	p.logged("^" + regexp.QuoteMeta(strings.Join(lines, "\n")) + "\n")
}

// gate is a file that the probe waits for.
type gate struct {
	pod  pod
	path string
}

func (p pod) newGate() gate { return gate{p, p.TempDir() + "/gate"} }

func (g gate) header() string { return "X-Probe-File: " + g.path }

func (g gate) open() { require.NoError(g.pod, os.WriteFile(g.path, nil, 0o600)) }

// hold starts a call, and returns once the probe has printed the text and waits at the gate.
func (p pod) hold(id, text string) (*connection, gate) {
	g := p.newGate()
	c := p.dial("127.0.0.1")
	c.write(request{method: "POST", probe: "hold", headers: []string{g.header(), textType, requestID + id}, body: text})
	p.await("the call is held", func() bool {
		_, err := os.Stat(g.path + ".held")
		return err == nil
	})
	return c, g
}
