package test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRubyEntryPoints(t *testing.T) {
	t.Parallel()
	const run = "def handler = 'wrong'\ndef run = 'right'\n"
	checkAnswers(t, "ruby", map[string]loadCase{
		"BOM and CRLF":                    {lone(asOnWindows("def handler\n  'é'\nend\n")), "", "é"},
		"module.function":                 {tree{"a.rb": run, "b.rb": "raise 'unused'"}, "a.run", "right"},
		"what the stock image has loaded": {lone("def handler = [Benchmark.realtime {}.class, JSON, URI, Time.at(0).httpdate.size].join(' ')"), "", "Float JSON URI 29"},
		"JSON":                            {lone("def run = { a: [1] }"), "any.run", `{"a":[1]}`},
		"a bare name loads each file once, in an enclosing folder, with vendored gems": {tree{
			"app/a.rb":         "require_relative 'lib/b'\nrequire 'word'\ndef run = [200, {}, [WORD, $loads.to_s]]",
			"app/lib/b.rb":     "$loads = $loads.to_i + 1",
			"app/spec/spec.rb": "raise 'a test'",
			"app/vendor/bundle/ruby/4.0.0/gems/word-1/lib/word.rb": "WORD = 'right'",
			"__MACOSX/app/._a.rb": "(",
		}, "run", "right1"},
	})
}

func TestRubyLoadFailures(t *testing.T) {
	t.Parallel()
	checkFailures(t, "ruby", map[string]loadCase{
		"a syntax error":      {lone("\ndef handler("), "", `(?s)^the function's file, line 2: .*SyntaxError`},
		"a missing library":   {tree{"a.rb": "\nrequire 'absent'"}, "", `^a.rb:2: .*absent`},
		"a missing neighbour": {lone("require_relative 'absent'"), "", `^the function's file, line 1: .* -- absent `},
		"an exception":        {lone("\n1 / 0"), "", `^the function's file, line 2: .*ZeroDivisionError`},
		"exit":                {lone("\nexit 3"), "", `^the function's file, line 2: .*SystemExit`},
		"a missing file":      {tree{"a.rb": ""}, "b.handler", `"b"; the package holds: a.rb`},
		"a missing method":    {lone("def a = 1"), "run", `no method "run"; it defines: a\n`},
		"a built-in method":   {lone("def a = 1"), "exit", `no method "exit"`},
		"many parameters":     {lone("def two(a, b) = 1"), "two", `^the function's file, line 1: two takes \(a, b\)`},
	})
}

func TestRubyMergesTheRoutesParameters(t *testing.T) {
	t.Parallel()
	r := serve(t, "ruby", lone("def handler(context) = context.request.params").write(t), "")
	assert.Equal(t, reply{http.StatusOK, `{"a":"1","user_id":"é"}`}, r.call("/?a=1", "X-Fission-Params-User_id", "é"))
	assert.Equal(t, reply{http.StatusOK, `{"userid":"é","userId":"é"}`}, r.call("/?userid=other", "X-Fission-Route-Params", "userId=%C3%A9"))
}

func TestRubyFindsAHeaderByAnyOfItsNames(t *testing.T) {
	t.Parallel()
	r := serve(t, "ruby", lone("def handler(context) = context.request.headers.values_at('api_key', 'Api-Key', 'X-Name', 'absent')").write(t), "")
	assert.Equal(t, reply{http.StatusOK, `["1","1",null,null]`}, r.call("/", "api_key", "1", "X_Name", "2"))
}

func TestRubyTiesEachWayToPrintWhileCallsOverlap(t *testing.T) {
	t.Parallel()
	r := serve(t, "ruby", lone(`
$gate = Queue.new
def handler(context)
  return $gate.pop if context.request.path == '/hold' && !puts('holding')
  p :inspected
  warn 'warned'
  printf("%s\n", 'long' * 5000)
  original = STDOUT.dup
  STDOUT.reopen("#{ENV['TEST_DIR']}/file", 'w')
  print 'redirected'
  STDOUT.reopen(original)
  puts File.read("#{ENV['TEST_DIR']}/file")
  $gate << 'released'
  abort 'aborted'
end`).write(t), "")
	held := make(chan reply)
	go func() { held <- r.call("/hold", requestID, "held") }()
	r.logged(`\[held\] holding`)
	assert.Equal(t, failed, r.call("/", requestID, "second"))
	assert.Equal(t, reply{http.StatusOK, "released"}, <-held)
	for _, line := range []string{":inspected", "warned", strings.Repeat("long", 5000), "redirected", "aborted"} {
		assert.Contains(t, r.log(), "[second] "+line+"\n")
	}
}

func TestTheRuntimeEndsWithItsWorker(t *testing.T) {
	t.Parallel()
	r := serve(t, "ruby", lone("def handler = exit!(3)").write(t), "")
	assert.Equal(t, http.StatusInternalServerError, r.get("/").status)
	assert.Error(t, r.process.Wait())
	assert.Contains(t, r.log(), "exit status 3")
}

func TestARackApplicationIsMountedAtTheRoutesPrefix(t *testing.T) {
	t.Parallel()
	r := serve(t, "ruby", lone("def handler(context) = [context.request.path, *context.env.values_at('SCRIPT_NAME', 'PATH_INFO'), Rack::Request.new(context.env).fullpath]").write(t), "")
	assert.Equal(t, reply{http.StatusOK, `["/sub","/api","/sub","/api/sub?a=1"]`}, r.call("/sub?a=1", "X-Forwarded-Prefix", "/api"))
}

func TestAForkedRubyProcessDoesNotKeepItsCallsID(t *testing.T) {
	t.Parallel()
	r := serve(t, "ruby", lone(`
def handler
  fork do
    sleep 0.01 until File.exist?("#{ENV['TEST_DIR']}/gate") || !File.exist?(ENV['TEST_DIR'])
    puts 'forked'
    exit!
  end
  'started'
end`).write(t), "")
	assert.Equal(t, reply{http.StatusOK, "started"}, r.call("/", requestID, "first"))
	require.NoError(t, os.WriteFile(r.dir+"/gate", nil, 0o600))
	assert.Equal(t, "forked", r.logged(`.*forked`)[0])
}
