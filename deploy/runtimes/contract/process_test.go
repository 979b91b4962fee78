package contract

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// exitCode waits for the runtime to end, and returns what the kubelet would report.
func (p pod) exitCode() int {
	overdue := time.AfterFunc(timeout, func() { _ = p.process.Process.Kill() })
	_ = p.process.Wait() // ProcessState tells the same.
	require.True(p, overdue.Stop(), "the runtime did not end")
	if status := p.process.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return p.process.ProcessState.ExitCode()
}

func (s state) childVariables() map[string]string {
	variables := map[string]string{}
	for pair := range strings.SplitSeq(s.Child, "\x00") {
		name, value, _ := strings.Cut(pair, "=")
		variables[name] = value
	}
	return variables
}

// assertHasVariables keeps large values out of the test's output.
func (p pod) assertHasVariables(want, got map[string]string, where string) {
	p.Helper()
	for name, value := range want {
		if seen, set := got[name]; !set || seen != value {
			p.Errorf("%s, %s is %.60q (set: %v); want %.60q", where, name, seen, set, value)
		}
	}
}

var processRows = []row{
	{"the working directory is the package", func(p pod) {
		seen := p.state()
		assert.Equal(p, []string{data, data}, []string{seen.DataAtLoad, seen.Data})
	}},
	{"variables are set before the code loads, and no name confuses the runtime", func(p pod) {
		want := map[string]string{
			"PLAIN": "value-4e1d", "EMPTY": "", "LINES": "é\r\n\"'$HOME=\\\n", "dotted.and-dashed": "1", "1ST": "1", "42": "1", "__proto__": "1",
			"OVERRIDDEN": "the function's", "PORT": "none", "HOME": "/absent", "TZ": "Asia/Tokyo", "PATH": "/absent",
		}
		for i := range 4 {
			want[fmt.Sprint("LARGE_", i)] = strings.Repeat("é", 63<<10)
		}
		given := maps.Clone(want)
		for _, name := range strings.Fields(`
			FISSION_LOAD FISSION_FUNCTION FISSION_ENTRY_POINT SCRIPT_FILENAME HTTP_HOST HTTPS REQUEST_METHOD CONTENT_LENGTH REDIRECT_STATUS
			HTTP_X_FISSION_REQUEST_ID LISTEN_HOST V1_CODE_PATH BODY_PARSER_LIMIT WSGI_THREADS RUBY_THREADS RUBYOPT RUBYLIB
			PHP_FCGI_CHILDREN PHP_FCGI_MAX_REQUESTS PHP_LIBRARIES PHPRC PYTHONHOME NODE_OPTIONS`) {
			given[name] = "-1"
		}
		p = p.serve(given)

		seen := p.state()
		want["INHERITED"] = "the container's"
		p.assertHasVariables(want, seen.VariablesAtLoad, "at load")
		p.assertHasVariables(want, seen.Variables, "in a call")
		delete(given, "FISSION_ENTRY_POINT") // Go's own.
		p.assertHasVariables(given, seen.childVariables(), "in a child process")

		call := p.echo(request{method: "POST", headers: []string{textType}, body: "body"})
		assert.Equal(p, "POST http://fn.example body", fmt.Sprintf("%s %s://%s %s", call.Method, call.Scheme, call.Host, call.Body))
		assert.NotContains(p, call.Headers, "x-fission-request-id")
		assert.NotContains(p, p.log(), want["PLAIN"])
	}},
	{"a caller that closes its half gets no reply while the handler runs", func(p pod) {
		c, g := p.hold("half-closed", "")
		require.NoError(p, c.CloseWrite())
		if p.hangsUp {
			_, err := c.reader.Peek(1)
			assert.ErrorIs(p, err, io.EOF)
			g.open()
			return
		}
		require.NoError(p, c.SetReadDeadline(time.Now().Add(300*time.Millisecond)))
		_, err := c.reader.Peek(1)
		require.ErrorIs(p, err, os.ErrDeadlineExceeded)
		require.NoError(p, c.SetReadDeadline(time.Now().Add(timeout)))
		g.open()
		c.read().is(http.StatusOK, "held")
	}},
	{"calls run at once, and SIGTERM lets them finish", func(p pod) {
		p = p.serve(nil)
		p.dial("127.0.0.1").send(hello).hasStatus(http.StatusOK) // An idle connection holds nothing up.
		calls := map[*connection]gate{}
		for i := range p.callsAtOnce {
			c, g := p.hold(fmt.Sprint(i), "x")
			calls[c] = g
		}
		require.NoError(p, p.process.Process.Signal(syscall.SIGTERM))
		p.await("the listener closes", func() bool {
			conn, err := net.Dial("tcp", p.address)
			if err == nil {
				_ = conn.Close()
			}
			return err != nil
		})
		for _, g := range calls {
			g.open()
		}
		for c := range calls {
			c.read().is(http.StatusOK, "held")
		}
		assert.Zero(p, p.exitCode())
		for i := range p.callsAtOnce {
			assert.Contains(p, p.log(), fmt.Sprintf("[%d] xx\n", i))
		}
	}},
	{"a kill for memory ends the container with 137 and no reply", func(p pod) {
		p = p.serve(nil)
		c := p.dial("127.0.0.1")
		// The kernel counts the kill, and then sends the signal.
		c.write(request{method: "POST", probe: "kill", headers: []string{textType, "X-Probe-File: " + p.memoryEventsFile()}, body: memoryEvents("1")})
		answer, _ := io.ReadAll(c) // A reset is as good as an end.
		assert.Empty(p, string(answer))
		assert.Equal(p, 137, p.exitCode())
	}},
	{"an earlier kill of a child does not make a failure or an exit one for memory", func(p pod) {
		p = p.serve(nil)
		p.countMemoryKills("1")
		p.send(request{probe: "throw"}).hasStatus(http.StatusInternalServerError)
		g := p.newGate()
		body := p.beginStream("cut", g)
		g.open()
		_, err := io.ReadAll(body)
		require.Error(p, err)
		p.send(hello).hasStatus(http.StatusOK)
		require.NoError(p, p.process.Process.Signal(syscall.SIGTERM))
		assert.Zero(p, p.exitCode())
		assert.NotContains(p, p.log(), "memory limit")
	}},
}
