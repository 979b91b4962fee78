package test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPHPCalls(t *testing.T) {
	t.Parallel()
	checkCalls(serve(t, "php", lone(`<?php
function handler($context) {
    ['request' => $request, 'response' => $response, 'logger' => $logger] = $context;
    switch ($request->getUri()->getPath()) {
        case '/fail':
            $logger->info('failing');
            echo 'partial';
            throw new Exception('secret');
        case '/cut':
            return $response->withBody(GuzzleHttp\Psr7\Utils::streamFor((function () {
                yield str_repeat('x', 200000);
                yield 'more';
                throw new Exception('late');
            })()));
        case '/hold':
            $logger->info('holding');
            while (!file_exists(getenv('TEST_DIR') . '/release')) usleep(20000);
            return 'held';
    }
    $query = $request->getQueryParams()['q'] ?? '';
    $response->getBody()->write("{$request->getMethod()} $query {$request->getHeaderLine('X-Forwarded-For')} {$request->getBody()}");
    return $response->withStatus(201)->withHeader('Set-Cookie', ['a=1', 'b=2']);
}`).write(t), "main.php::handler"), 16)
}

func TestPHPEntryPoints(t *testing.T) {
	t.Parallel()
	const (
		right = "<?php\nfunction handler($context) { $context['response']->getBody()->write('right'); }\n"
		run   = "<?php\nfunction handler() { return 'wrong'; }\nfunction run() { return 'right'; }\n"
	)
	checkAnswers(t, "php", map[string]loadCase{
		"the default handler":         {lone(right + "?>\n\n"), "", "right"},
		"a script":                    {lone("<?php $a = 'right'; function f() { global $a; echo $a; } f();"), "", "right"},
		"a script under any name":     {lone("<?php echo 'right';"), "handler", "right"},
		"a method is no handler":      {lone("<?php class A { function handler() {} } echo 'right';"), "", "right"},
		"a named script":              {tree{"a.php": right + "echo 'script';", "b.php": ""}, "a.php", "script"},
		"a script by its bare name":   {tree{"a.php": "right", "b.php": ""}, "a", "right"},
		"the default script":          {tree{"a.php": "wrong", "index.php": "right"}, "", "right"},
		"a lone file ignores the one": {lone(run), "any.php::run", "right"},
		"module.function":             {tree{"lib/a.php": run, "index.php": right}, "lib.a.run", "right"},
		"a bare function":             {tree{"a.php": "wrong", "b.php": run}, "run", "right"},
		"a namespace":                 {lone("<?php namespace App; function handler() { echo 'right'; }"), "", "right"},
		"JSON":                        {lone("<?php function handler() { return ['a' => 'é']; }"), "", `{"a":"é"}`},
		"a handler that exits":        {lone("<?php function handler() { exit('right'); }"), "", "right"},
		"a #! line":                   {lone("#!/usr/bin/env php\n<?php echo 'right';"), "", "right"},
		"BOM and CRLF in a handler":   {lone(asOnWindows("<?php\ndeclare(strict_types=1);\nfunction handler() { return 'é'; }\n")), "", "é"},
		"BOM and CRLF in a script": {tree{
			"index.php": asOnWindows("<?php\nrequire 'lib.php';\necho WORD;\n?>\n"),
			"lib.php":   asOnWindows("<?php\nconst WORD = 'é';\n"),
		}, "", "é"},
		"an enclosing folder":       {tree{"app/a.php": right, "__MACOSX/app/._a.php": "\x00", ".DS_Store": "\x00"}, "a.php::handler", "right"},
		"a named enclosing folder":  {tree{"app/a.php": right}, "app/a.php::handler", "right"},
		"libraries are no handlers": {tree{"a.php": "right", "vendor/b.php": run}, "", "right"},
	})
}

func TestPHPLoadFailures(t *testing.T) {
	t.Parallel()
	checkFailures(t, "php", map[string]loadCase{
		"a script's syntax":   {lone("<?php\necho (;"), "", `syntax error.*deployarchive on line 2`},
		"a handler's syntax":  {tree{"a.php": "<?php\nfunction handler( {"}, "a.handler", `syntax error.*a.php on line 2`},
		"a compile error":     {lone("<?php\nbreak;"), "", `'break' not in.*on line 2`},
		"an exception":        {lone("<?php function handler() {}\nthrow new Exception('no');"), "", `Exception: no in .* on line 2`},
		"a missing include":   {lone("<?php function handler() {}\nrequire 'absent.php';"), "", `absent.php.* on line 2`},
		"exit":                {lone("<?php function handler() {}\nexit(3);"), "", `deployarchive exited`},
		"a missing file":      {tree{"a.php": ""}, "b.php::handler", `"b.php"; the package holds: a.php`},
		"a file outside":      {tree{"a.php": ""}, "../deployarchive/a.php", `no file matches`},
		"a missing function":  {lone("<?php function a() {}"), "run", `no function "run"; it defines: a`},
		"a built-in function": {lone("<?php function a() {}"), "phpinfo", `no function "phpinfo"`},
		"no default":          {tree{"a.php": "", "b.php": ""}, "", `set the entry point`},
		"many parameters":     {lone("<?php function handler($a, $b) {}"), "", `several parameters`},
		"UTF-16":              {lone("\xff\xfe<\x00"), "", `saved as UTF-16`},
	})
}

func TestAPHPScriptRunsOnlyWhenCalledAndSeesTheRequest(t *testing.T) {
	t.Parallel()
	r := serve(t, "php", lone(`<?php
file_put_contents(getenv('TEST_DIR') . '/runs', 'x', FILE_APPEND);
http_response_code((int) $_GET['status']);
header('X-Runs: ' . file_get_contents(getenv('TEST_DIR') . '/runs'));
echo $_POST['a'] ?? '', $_SERVER['HTTP_X_FISSION_PARAMS_USER_ID'] ?? '', $undefined;`).write(t), "")
	request := r.request(http.MethodPost, "/?status=418", strings.NewReader("a=form"))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("X-Fission-Params-User_id", "7")
	answer, header := r.send(request)
	assert.Equal(t, reply{http.StatusTeapot, "form7"}, answer)
	assert.Equal(t, "x", header.Get("X-Runs"))
	r.logged("Undefined variable")

	request = r.request(http.MethodGet, "/?status=204", nil)
	request.Header.Set("X-Fission-Params-User_id", "7")
	answer, _ = r.send(request)
	assert.Equal(t, reply{http.StatusNoContent, ""}, answer)
}
