package test

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPHPEntryPoints(t *testing.T) {
	t.Parallel()
	const (
		right = "<?php\nfunction handler($context) { $context['response']->getBody()->write('right'); }\n"
		run   = "<?php\nfunction handler() { return 'wrong'; }\nfunction run() { return 'right'; }\n"
	)
	checkAnswers(t, "php", map[string]loadCase{
		"the default handler":           {lone(right + "?>\n\n"), "", "right"},
		"a script":                      {lone("<?php $a = 'right'; function f() { global $a; echo $a; } f();"), "", "right"},
		"a script that ends in text":    {lone("<?php function f() {} ?>right"), "", "right"},
		"a script under any name":       {lone("<?php echo 'right';"), "handler", "right"},
		"a method is no handler":        {lone("<?php class A { function handler() {} } echo 'right';"), "", "right"},
		"a require that is not reached": {lone("<?php exit('right'); require 'absent.php';"), "", "right"},
		"files that require each other": {tree{"index.php": "<?php require_once 'a.php'; echo f();", "a.php": "<?php require_once 'index.php'; function f() { return 'right'; }"}, "", "right"},
		"a named script":                {tree{"a.php": right + "echo 'script';", "b.php": ""}, "a.php", "script"},
		"a script by its bare name":     {tree{"a.php": "right", "b.php": ""}, "a", "right"},
		"the default script":            {tree{"a.php": "wrong", "index.php": "right"}, "", "right"},
		"a lone file ignores the one":   {lone(run), "any.php::run", "right"},
		"module.function":               {tree{"lib/a.php": run, "index.php": right}, "lib.a.run", "right"},
		"a bare function":               {tree{"a.php": "wrong", "b.php": run}, "run", "right"},
		"a namespace":                   {lone("<?php namespace App; function handler() { echo 'right'; }"), "", "right"},
		"JSON":                          {lone("<?php function handler() { return ['a' => 'é']; }"), "", `{"a":"é"}`},
		"a handler that exits":          {lone("<?php function handler() { exit('right'); }"), "", "right"},
		"a #! line":                     {lone("#!/usr/bin/env php\n<?php echo 'right';"), "", "right"},
		"BOM and CRLF in a handler":     {lone(asOnWindows("<?php\ndeclare(strict_types=1);\nfunction handler() { return 'é'; }\n")), "", "é"},
		"BOM and CRLF in a script": {tree{
			"index.php": asOnWindows("<?php\nrequire 'lib.php';\necho WORD;\n?>\n"),
			"lib.php":   asOnWindows("<?php\nconst WORD = 'é';\n"),
		}, "", "é"},
		"an enclosing folder":                   {tree{"app/a.php": right, "__MACOSX/app/._a.php": "\x00", ".DS_Store": "\x00"}, "a.php::handler", "right"},
		"a named enclosing folder":              {tree{"app/a.php": right}, "app/a.php::handler", "right"},
		"the stock globals in a script":         {lone("<?php (fn (Psr\\Log\\LoggerInterface $l) => $l->info('x'))($logger); echo $request->getMethod();"), "", "GET"},
		"a stock global in a handler":           {lone("<?php function handler() { global $logger; return $logger->getName(); }"), "", "function"},
		"a stock global in an included file":    {tree{"index.php": "<?php require 'lib/b.php';", "lib/b.php": "<?php echo $logger->getName();"}, "index.php", "function"},
		"no globals for code that sets its own": {lone("<?php $logger = 1; echo $logger, (int) class_exists('Monolog\\Logger', false);"), "", "10"},
		"a stock global that the code changes":  {lone("<?php $logger = $logger->withName('right'); echo $logger->getName();"), "", "right"},
		"no globals for code that names none":   {lone("<?php function f($logger) { $request = 1; } echo (int) class_exists('Monolog\\Logger', false);"), "", "0"},
		"the package's own Monolog wins": {tree{
			"index.php":           "<?php require 'vendor/autoload.php'; echo $logger::WORD;",
			"vendor/autoload.php": "<?php spl_autoload_register(fn () => require_once __DIR__ . '/Monolog.php', true, true);",
			"vendor/Monolog.php":  "<?php namespace Monolog; class Logger { const WORD = 'right'; } namespace Monolog\\Handler; class StreamHandler {}",
		}, "", "right"},
		"a copy of the response shares its body":  {lone("<?php function handler($c) { $c['response']->withStatus(500)->getBody()->write('right'); }"), "", "right"},
		"the stock libraries":                     {lone("<?php echo new PhpParser\\Node\\Name('right');"), "", "right"},
		"a file in a folder works in the package": {tree{"lib/a.php": "<?php readfile('d.txt');", "d.txt": "right"}, "lib/a.php", "right"},
		"libraries are no handlers":               {tree{"a.php": "right", "vendor/b.php": run}, "", "right"},
	})
}

func TestPHPLoadFailures(t *testing.T) {
	t.Parallel()
	checkFailures(t, "php", map[string]loadCase{
		"a script's syntax":      {lone("<?php\necho (;"), "", `^the function's file, line 2: .*syntax error`},
		"a handler's syntax":     {tree{"a.php": "<?php\nfunction handler( {"}, "a.handler", `^a.php:2: .*syntax error`},
		"a compile error":        {lone("<?php\nbreak;"), "", `^the function's file, line 2: 'break' not in`},
		"a missing neighbour":    {lone("<?php require __DIR__ . '/absent.php';"), "", `^the function's file, line 1: .* 'absent.php'`},
		"an exception":           {lone("<?php function handler() {}\nthrow new Exception('no');"), "", `^the function's file, line 2: Exception: no`},
		"a missing include":      {lone("<?php function handler() {}\nrequire 'absent.php';"), "", `^the function's file, line 2: .*absent.php`},
		"exit":                   {lone("<?php function handler() {}\nexit(3);"), "", `^the function's file exited`},
		"a missing file":         {tree{"a.php": ""}, "b.php::handler", `"b.php"; the package holds: a.php`},
		"a file outside":         {tree{"a.php": ""}, "../deployarchive/a.php", `no file matches`},
		"a missing function":     {lone("<?php function a() {}"), "run", `no function "run"; it defines: a`},
		"what a script requires": {tree{"index.php": "<?php\nrequire_once(__DIR__ . '/vendor/autoload.php');"}, "", `^index.php:2: .*'vendor/autoload.php' does not exist`},
		"a script's library":     {tree{"index.php": "<?php use A\\B; require 'lib/a.php';", "lib/a.php": "<?php require 'b.php';", "lib/b.php": "<?php\n("}, "", `^lib/b.php:2: `},
		"a built-in function":    {lone("<?php function a() {}"), "phpinfo", `no function "phpinfo"`},
		"a function of ours":     {lone("<?php function a() {}"), "getallheaders", `no function "getallheaders"`},
		"many parameters":        {lone("<?php function handler($a, $b) {}"), "", `^the function's file, line 1: handler takes several parameters`},
		"UTF-16":                 {lone("\xff\xfe<\x00"), "", `^the function's file is saved as UTF-16`},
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

func TestPHPParsesAMultipartFormAndKeepsItsBytes(t *testing.T) {
	t.Parallel()
	r := serve(t, "php", lone(`<?php
$stored = tempnam(getenv('TEST_DIR'), 'upload');
move_uploaded_file($_FILES['f']['tmp_name'] ?? '', $stored);
echo md5_file('php://input'), " $_SERVER[CONTENT_LENGTH] ", $_POST['a'][0] ?? '', $_REQUEST['a'][0] ?? '', filter_input(INPUT_POST, 'b'), ' ', md5_file($stored);`).write(t), "")
	post := func(contentType string, body []byte) string {
		request := r.request(http.MethodPost, "/", bytes.NewReader(body))
		request.Header.Set("Content-Type", contentType)
		answer, _ := r.send(request)
		return answer.body
	}
	// Around the sizes of PHP's buffers and FastCGI's records, and one that is kept in a file.
	for _, size := range []int{400, 8 << 10, 8<<10 + 1, 32 << 10, 64 << 10, 64<<10 + 1, 2 << 20} {
		build := func(file []byte) ([]byte, string) {
			var body bytes.Buffer
			form := multipart.NewWriter(&body)
			require.NoError(t, form.SetBoundary("B"))
			require.NoError(t, form.WriteField("a[]", "é"))
			require.NoError(t, form.WriteField("b", "!"))
			part, err := form.CreateFormFile("f", "f.bin")
			require.NoError(t, err)
			_, err = part.Write(file)
			require.NoError(t, err)
			require.NoError(t, form.Close())
			return body.Bytes(), form.FormDataContentType()
		}
		empty, _ := build(nil)
		file := bytes.Repeat([]byte("\x00\xff\r\n-"), size)[:size-len(empty)]
		body, contentType := build(file)
		assert.Equal(t, fmt.Sprintf("%x %d éé! %x", md5.Sum(body), size, md5.Sum(file)), post(contentType, body))
		assert.Equal(t, fmt.Sprintf("%x %d  %x", md5.Sum(body), size, md5.Sum(nil)), post("multipart/form-data", body), "without a boundary")
	}
	r.logged("cannot parse the form: Missing boundary")
}

func TestAPHPScriptSeesVariablesAndTheCallersSchemeInSERVER(t *testing.T) {
	t.Parallel()
	r := start(t, "php")
	script := lone(`<?php echo "$_SERVER[A] $_SERVER[HTTPS] $_SERVER[HTTP_HOST] $_SERVER[HTTP_TIMEOUT] ", getenv('HTTP_TIMEOUT'), ' ', implode(preg_grep('/^FISSION/', array_keys($_SERVER)));`)
	load := fmt.Sprintf(`{"filepath": %q, "variables": {"A": "1", "HTTP_HOST": "mine", "HTTP_TIMEOUT": "5"}}`, script.write(t))
	require.Equal(t, http.StatusAccepted, r.post("/v2/specialize", load).status)
	assert.Equal(t, reply{http.StatusOK, "1 on " + r.address + " 5 5 "}, r.call("/", "X-Forwarded-Proto", "https", "Timeout", "the caller's"))
}

func TestPHPLogsErrorsAndChildrenWithTheirCall(t *testing.T) {
	t.Parallel()
	r := serve(t, "php", lone(`<?php
if (isset($_GET['hold'])) {
    error_log('holding');
    while (!file_exists('release')) usleep(10000);
    exit;
}
system('echo from a child >&2; until grep -q "from a child" "$TEST_DIR/log"; do sleep 0.01; done');
touch('release');
echo $undefined;
str_repeat('x', 1 << 30);`).write(t), "")
	held := make(chan reply)
	go func() { held <- r.call("/?hold", requestID, "held") }()
	r.logged(`\[held\] holding`)
	assert.Equal(t, failed, r.call("/", requestID, "second"))
	assert.Equal(t, reply{http.StatusOK, ""}, <-held)
	r.logged(`\[second\] from a child\n\[second\] PHP Warning: +Undefined variable.* in the function's file on line 9\n` +
		`\[second\] PHP Fatal error: +Allowed memory.* in the function's file on line 10\n`)
}

func TestAPHPProcessThatHasGrownEndsAfterItsCall(t *testing.T) {
	t.Parallel()
	r := serve(t, "php", lone(`<?php
register_shutdown_function(fn () => print(getmypid()));
for ($all = []; count($all) < $_GET['kib']; ) $all[] = str_repeat('x', 1000);`).write(t), "")
	processes := func(kib string) int {
		seen := map[string]bool{}
		for range 40 {
			pid := r.get("/?kib=" + kib).body
			require.Regexp(t, `^\d+$`, pid)
			seen[pid] = true
		}
		return len(seen)
	}
	assert.LessOrEqual(t, processes("100"), 16)
	assert.Equal(t, 40, processes("10000"))
}

func TestAPHPReplyWithoutATypeIsHTML(t *testing.T) {
	t.Parallel()
	for name, code := range map[string]string{
		"a script":              "echo 'a';",
		"a handler that prints": "function handler() { echo 'a'; }",
		"a returned response":   "function handler($c) { echo 'a'; return $c['response']->withStatus(201); }",
	} {
		r := serve(t, "php", lone("<?php "+code).write(t), "")
		_, header := r.send(r.request(http.MethodGet, "/", nil))
		assert.Equal(t, "text/html; charset=UTF-8", header.Get("Content-Type"), name)
	}
}

func TestAPHPScriptSeesTheRoutesPrefix(t *testing.T) {
	t.Parallel()
	r := serve(t, "php", lone(`<?php echo "$_SERVER[SCRIPT_NAME] $_SERVER[PATH_INFO] $_SERVER[REQUEST_URI] $_SERVER[PHP_SELF]";`).write(t), "")
	assert.Equal(t, "/api /sub /sub?a=1 /api/sub", r.call("/sub?a=1", "X-Forwarded-Prefix", "/api", "X-Fission-Full-Url", "/api/sub?a=1").body)
	assert.Equal(t, " /sub /sub?a=1 /sub", r.get("/sub?a=1").body)
}

func TestPHPDoesNotShowThatAMultipartFormIsSentTwice(t *testing.T) {
	t.Parallel()
	r := serve(t, "php", lone(`<?php
echo "$_SERVER[CONTENT_LENGTH] $_ENV[CONTENT_LENGTH] ", $request->getServerParams()['CONTENT_LENGTH'], ' ', file_get_contents('php://input'),
    implode(preg_grep('/^FISSION_FORM/', array_keys($_SERVER + $_ENV)));`).write(t), "")
	for _, contentType := range []string{"multipart/form-data; boundary=B", "multipart/form-database"} {
		request := r.request(http.MethodPost, "/", strings.NewReader("--B--"))
		request.Header.Set("Content-Type", contentType)
		answer, _ := r.send(request)
		assert.Equal(t, reply{http.StatusOK, "5 5 5 --B--"}, answer, contentType)
	}
}
