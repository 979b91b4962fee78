package test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRubyCalls(t *testing.T) {
	t.Parallel()
	checkCalls(serve(t, "ruby", lone(`
def handler(context)
  request = context.request
  case request.path
  when '/fail'
    context.logger.info('failing')
    abort 'secret'
  when '/cut'
    [200, {}, Enumerator.new { |body| body << 'x'; raise 'late' }]
  when '/hold'
    puts 'holding'
    sleep 0.02 until File.exist?("#{ENV['TEST_DIR']}/release")
    'held'
  else
    parts = ["#{request.request_method} #{request.GET['q']} #{request.headers['X-Forwarded-For']} ", request.body.read]
    Rack::Response.new(parts, 201).tap { it.set_cookie('a', '1'); it.set_cookie('b', '2') }
  end
end`).write(t), "handler"), 32)
}

func TestRubyEntryPoints(t *testing.T) {
	t.Parallel()
	const run = "def handler = 'wrong'\ndef run = 'right'\n"
	checkAnswers(t, "ruby", map[string]loadCase{
		"BOM and CRLF":    {lone(asOnWindows("def handler\n  'é'\nend\n")), "", "é"},
		"module.function": {tree{"a.rb": run, "b.rb": "raise 'unused'"}, "a.run", "right"},
		"JSON":            {lone("def run = { a: [1] }"), "any.run", `{"a":[1]}`},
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
		"a syntax error":    {lone("\ndef handler("), "", `(?s)deployarchive:2.*SyntaxError`},
		"a missing library": {tree{"a.rb": "\nrequire 'absent'"}, "", `(?s)absent.*a.rb:2`},
		"an exception":      {lone("\n1 / 0"), "", `(?s)ZeroDivisionError.*deployarchive:2`},
		"exit":              {lone("\nexit 3"), "", `(?s)SystemExit.*deployarchive:2`},
		"a missing file":    {tree{"a.rb": ""}, "b.handler", `"b"; the package holds: a.rb`},
		"a missing method":  {lone("def a = 1"), "run", `no method "run"; it defines: a\n`},
		"a built-in method": {lone("def a = 1"), "exit", `no method "exit"`},
		"many parameters":   {lone("def two(a, b) = 1"), "two", `takes \(a, b\)`},
	})
}

func TestRubyMergesTheRoutesParameters(t *testing.T) {
	t.Parallel()
	r := serve(t, "ruby", lone("def handler(context) = context.request.params").write(t), "")
	request := r.request(http.MethodGet, "/?a=1", nil)
	request.Header.Set("X-Fission-Params-User_id", "é")
	answer, _ := r.send(request)
	assert.Equal(t, reply{http.StatusOK, `{"a":"1","user_id":"é"}`}, answer)
}

func TestTheRuntimeEndsWithItsWorker(t *testing.T) {
	t.Parallel()
	r := serve(t, "ruby", lone("def handler = exit!(3)").write(t), "")
	assert.Equal(t, http.StatusInternalServerError, r.get("/").status)
	assert.Error(t, r.process.Wait())
	assert.Contains(t, r.log(), "exit status 3")
}
