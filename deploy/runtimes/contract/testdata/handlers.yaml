# Packages without an entry point, by language. The runtimes and the console's lint must give each the same verdict, which is one of:
#
#   found       The function loads and answers "right". The lint passes it, and its output has this text.
#   candidates  Both refuse it, and offer these entry points. The first of them answers "right".
#   refusal     Both refuse it, with this text in the message.
#
# With "lone", the runtime gets the one file as code, without an archive. No file that prints "must not run" may run.
nodejs:
  the default export comes first:
    files: {index.js: "module.exports = () => 'right'; module.exports.handler = () => 'wrong'", app.js: "exports.handler = () => 'wrong'"}
    found: index.js
  index.js with only exports.handler:
    files: {index.js: "exports.handler = async () => 'right'"}
    found: index.handler
  handler beside other exports, in the main of package.json:
    files:
      package.json: '{"main": "lib/app.mjs"}'
      lib/app.mjs: "export const handler = () => 'right'; export function parse() {}"
      seed.js: "exports.main = () => 'wrong'"
    found: lib/app.handler
  the only function of a lone file:
    lone: true
    files: {index.js: "const limits = {}; class Cart {} function run() { return 'right' } module.exports = { run, limits, Cart }"}
    found: index.run
  the file with a handler, among dependencies, helpers, scripts, tests and data:
    files:
      app/package.json: '{"main": "index.js", "dependencies": {"word": "1"}}'
      app/hook.js: "const util = require('./util'); exports.handler = () => util()"
      app/util.js: "module.exports = () => require('word')"
      app/seed.js: "console.log('must not run')"
      app/hook.test.js: "require('./hook'); exports.main = () => console.log('must not run')"
      app/node_modules/word/index.js: "module.exports = 'right'"
      app/public/main.js: "console.log('must not run')"
      app/d.json: "{}"
    found: hook.handler
  the file with a default export:
    files: {hello.js: "module.exports = () => require('./word.js')()", word.js: "module.exports = () => 'right'", unused.js: "exports.add = () => 1"}
    found: hello.js
  the file that no other imports, in src:
    files:
      eslint.config.js: "module.exports = []"
      src/job.mjs: "import { word } from './word.mjs'; export const run = () => word()"
      src/word.mjs: "export const word = () => 'right'"
    found: src/job.run
  a handler that a call makes:
    files: {index.js: "const wrap = (f) => f; exports.handler = wrap(() => 'right')"}
    found: only running
  two functions:
    lone: true
    files: {index.js: "exports.get = () => 'right'; exports.put = () => 'wrong'"}
    candidates: [index.get, index.put]
  two files:
    files: {a.js: "module.exports = () => 'right'", b.js: "exports.handler = () => 'wrong'"}
    candidates: [a.js, b.handler]
  a helper's main:
    files: {app.js: "require('./util'); exports.run = () => 'right'", util.js: "exports.main = () => 'wrong'"}
    candidates: [app.run, util.main]
  index.js exports nothing:
    files: {index.js: "function handler() {}", other.js: "exports.run = () => 'right'"}
    candidates: [other.run]
  a handler that is no function:
    files: {index.js: "exports.handler = 5; exports.other = () => 'right'"}
    candidates: [index.other]
  a class:
    files: {index.js: "module.exports = class {}"}
    refusal: found no handler
  a syntax error where the handler may be:
    files: {app.js: "exports.handler = (", seed.js: "exports.main = () => 'wrong'"}
    refusal: "app.js:"

python:
  main.main comes first:
    files: {main.py: "def main(): return 'right'\ndef handler(): pass", app.py: "def handler(): pass"}
    found: main.main
  only app.py, with the default that the console stores:
    entrypoint: main.main
    files: {app.py: "def main(): return 'right'\ndef parse(): pass"}
    found: app.main
  handler in main.py:
    files: {main.py: "def handler(event): return 'right'\ndef parse(): pass", cli.py: "def main(): pass"}
    found: main.handler
  the only public function of a lone file:
    lone: true
    entrypoint: main.main
    files: {main.py: "from json import dumps\nclass Cart: pass\ndef _word(): return 'right'\ndef lambda_handler(event, context): return _word()"}
    found: main.lambda_handler
  the file with a handler, among dependencies, helpers, scripts, tests and data:
    files:
      fn/requirements.txt: word
      fn/app.py: "import util\ndef handler(): return util.get()"
      fn/util.py: "import word\ndef get(): return word.WORD"
      fn/seed.py: "print('must not run')"
      fn/test_app.py: "import app\ndef main(): pass"
      fn/word.py: "WORD = 'right'\ndef main(): pass"
      fn/word-1.dist-info/RECORD: "word.py,sha256=x,1\r\nword-1.dist-info/RECORD,,\r\n"
      fn/bin/word.py: "def main(): pass"
      fn/d.json: "{}"
    found: app.handler
  the file that no other imports, in src:
    files:
      setup.py: "print('must not run')"
      src/__init__.py: ""
      src/job.py: "from .word import get\ndef run(): return get()"
      src/word.py: "def get(): return 'right'"
    found: src.job.run
  a handler of logging is none:
    files: {app.py: "import logging\nhandler = logging.StreamHandler()\ndef main(): return 'right'"}
    found: only running
  handler and main:
    files: {app.py: "def handler(): return 'right'\ndef main(): pass"}
    candidates: [app.handler, app.main]
  two files:
    files: {a.py: "def main(): return 'right'", b.py: "def handler(): pass"}
    candidates: [a.main, b.handler]
  a helper's main:
    files: {app.py: "import util\ndef run(): return 'right'", util.py: "def main(): pass"}
    candidates: [app.run, util.main]
  a main that is no function:
    lone: true
    files: {main.py: "main = 5\ndef other(): return 'right'"}
    candidates: [main.other]
  no function:
    files: {app.py: "x = 1"}
    refusal: found no handler
  a syntax error where the handler may be:
    files: {app.py: "def handler(:", seed.py: "def main(): pass"}
    refusal: "app.py:"

ruby:
  handler comes first:
    files: {a.rb: "def main = 'wrong'", b.rb: "def handler = 'right'"}
    found: handler handler
  main, among helpers, tests and gems:
    files:
      app.rb: "def main(context) = word"
      lib/word.rb: "def word = 'right'"
      app_test.rb: "require 'minitest/autorun'\nputs 'must not run'"
      vendor/other.rb: "def handler = 'wrong'"
    found: handler main
  the only method of a lone file:
    lone: true
    files: {main.rb: "class Word; def get = 'right'; end\ndef run = Word.new.get"}
    found: handler run
  a file that is only named like a test:
    files: {ab_test.rb: "def handler = 'right'", util.rb: ""}
    found: handler handler
  two methods:
    files: {app.rb: "def get = 'right'\ndef put = 'wrong'"}
    candidates: [get, put]
  the only method, in the only file at the top:
    files: {app.rb: "def run = Word::TEXT", lib/word.rb: "module Word; TEXT = 'right'; end"}
    found: handler run
  the only method, which may be a helper's:
    files: {app.rb: "", util.rb: "def word = 'right'"}
    candidates: [word]
  a handler that is no method:
    files: {app.rb: "handler = 5"}
    refusal: found no handler

php:
  handler comes first:
    files: {index.php: "<?php function main() {}", lib/a.php: "<?php function handler() { return 'right'; }"}
    found: lib/a.php::handler
  a script comes next:
    files: {index.php: "<?php function main() { echo 'right'; } main();", a.php: "<?php function run() {}"}
    found: index.php, which runs as a script
  main beside another function:
    files: {index.php: "<?php function main() { return word(); } function word() { return 'right'; }"}
    found: index.php::main
  the only function of a lone file:
    lone: true
    files: {index.php: "<?php function run($context) { return 'right'; }"}
    found: index.php::run
  the file with main, among helpers, tests and libraries:
    files:
      app.php: "<?php namespace App; require 'util.php'; function main() { return word(); }"
      util.php: "<?php function word() { return 'right'; }"
      tests/a.php: "<?php function main() {}"
      vendor/b.php: "<?php function handler() {}"
    found: app.php::App\main
  two functions:
    lone: true
    files: {index.php: "<?php function get() { return 'right'; } function put() {}"}
    candidates: ["index.php::get", "index.php::put"]
  two files:
    files: {a.php: "right", b.php: "<?php function run() {}"}
    candidates: [a.php, "b.php::run"]
  a syntax error where the handler may be:
    files: {app.php: "<?php function (", seed.php: "<?php function main() {}"}
    refusal: "app.php:"

go:
  handler beside another, and a helper:
    files:
      app.go: |
        package main
        import "net/http"
        var Version = "1"
        func handler(w http.ResponseWriter, _ *http.Request) { w.Write(word()) }
        func notFound(http.ResponseWriter, *http.Request) {}
        func word() []byte { return []byte("right") }
    found: handler handler
  two handlers:
    files:
      app.go: |
        package main
        import ("context"; "net/http")
        func Get(_ context.Context, w http.ResponseWriter, _ *http.Request) { w.Write([]byte("right")) }
        func Put(http.ResponseWriter, *http.Request) {}
        func Handler() {}
    candidates: [Get, Put]
