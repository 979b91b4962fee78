from runtime import RuntimeTest

RIGHT = "def main(): return 'right'\n"
WRONG = "def main(): return 'wrong'\n"
RUN = WRONG + "def run(): return 'right'\n"
WITH_HELPER = "import helper\ndef main(): return helper.WORD"

ENTRY_POINTS = {
    "a lone file ignores the module": (RUN, "anything.run"),
    "BOM, #! and CRLF": ("\ufeff#!/usr/bin/env python3\r\ndef main():\r\n\treturn 'right'\r\n", ""),
    "the default": ({"main.py": RIGHT, "__init__.py": ""}, ""),
    "a bare name": ({"main.py": RUN}, "run"),
    "a package": ({"a/b.py": "from .c import run", "a/c.py": RUN}, "a.b.run"),
    "a name of the runtime's": ({"server.py": RIGHT}, "server.main"),
    "a name of the library's": (
        {"email.py": WITH_HELPER, "helper.py": "WORD='right'"},
        "email.main",
    ),
    "an enclosing folder": (
        {
            "main/main.py": WITH_HELPER,
            "main/helper.py": "WORD='right'",
            "__MACOSX/._main": "\0",
            ".DS_Store": "\0",
        },
        "main.main",
    ),
}

FAILURES = {
    "a syntax error": (
        "\ndef main(:",
        "",
        r"^the function's file:2: SyntaxError.*\n.*\n +def main",
    ),
    "an imported syntax error": (
        {"main.py": "import a.b", "a/b.py": "\n("},
        "",
        r"^a/b.py:2: Syntax",
    ),
    "a missing import": ({"main.py": "\nimport absent"}, "", r"^main.py:2: ModuleNotFound.*absent"),
    "a library's exception": ("import json\njson.loads('')", "", r"^the function's file:2: json"),
    "an installed library's exception": (
        {
            "main.py": "\nimport word",
            "word.py": "1 / 0",
            "word-1.dist-info/METADATA": "Name: word\nVersion: 1",
            "word-1.dist-info/RECORD": "word.py,,",
        },
        "",
        r'(?s)^main.py:2: ZeroDivisionError.*"word.py", line 1',
    ),
    "sys.exit": ("import sys\nsys.exit(3)", "", r"^the function's file:2: SystemExit: 3"),
    "a missing module": ({"a.py": RIGHT}, "b.main", r'module "b"; the package holds: a.py'),
    "a missing function": (RIGHT, "run", r'no function "run"; it defines: main'),
    "too many parameters": (
        "def main(a, b, c): pass",
        "",
        r"^the function's file:1: .*takes \(a, b, c\)",
    ),
    "UTF-16": (RIGHT.encode("utf-16"), "", "^the function's file is saved as UTF-16"),
    "UTF-16 without a BOM": (RIGHT.encode("utf-16-le"), "", "^the function's file holds null"),
    "Latin-1": ("\n'é'".encode("latin-1"), "", r"^the function's file:2: .*utf-8"),
}


class SpecializeTest(RuntimeTest):
    def test_entry_points(self):
        for name, (code, entry_point) in ENTRY_POINTS.items():
            with self.subTest(name):
                self.assertEqual(self.serve(code, entry_point).call(), (200, "right"))

    def test_reports_a_load_failure_each_time_the_agent_asks(self):
        for name, (code, entry_point, message) in FAILURES.items():
            with self.subTest(name):
                runtime = self.start()
                for _ in range(2):
                    status, body = runtime.specialize(code, entry_point)
                    self.assertEqual(status, 500)
                    self.assertRegex(body, message)
                    self.assertNotRegex(body, r"deployarchive|importlib|fission_\w+\.py")
                self.assertEqual(runtime.call()[0], 503)

    def test_the_stock_images_libraries_need_no_bundling_and_the_functions_own_win(self):
        stock = "chardet, dateutil.parser, gevent, hiredis, httplib2, redis, requests, sentry_sdk"
        self.serve(f"import {stock}, six, zope.event, zope.interface\n{RIGHT}")
        installed = {
            "main.py": "import requests\ndef main(): return requests.WORD",
            "requests.py": "WORD = 'own'",
            "requests-1.dist-info/METADATA": "Name: requests\nVersion: 1",
            "requests-1.dist-info/RECORD": "requests.py,,",
        }
        for uid in (None, "a"):
            runtime = self.start()
            self.assertEqual(runtime.specialize(installed, shared_uid=uid), (202, ""))
            self.assertEqual(runtime.call(headers={"X-Fission-Function-Uid": "a"}), (200, "own"))

    def test_flask_can_be_set_up_at_load_and_finds_the_packages_templates(self):
        main = """
from flask import current_app, render_template
current_app.add_template_filter(str.upper, "loud")
def main(): return render_template("a.html")
"""
        runtime = self.serve({"main.py": main, "templates/a.html": "{{ 'a' | loud }}"})
        self.assertEqual(runtime.call(), (200, "A"))

    def test_functions_in_a_shared_pod_keep_their_own_modules(self):
        runtime = self.start()

        def load(uid, word):
            main = "import lib.a\ndef main():\n from late import WORD\n return lib.a.WORD + WORD"
            code = {"main.py": main, "lib/a.py": f"WORD = {word}", "late.py": f"WORD = {word}"}
            return runtime.specialize(code, shared_uid=uid)[0]

        def call(uid):
            return runtime.call(headers={"X-Fission-Function-Uid": uid})

        self.assertEqual([load("a", "'a'"), load("b", "'b'")], [202, 202])
        self.assertEqual([call("a"), call("b")], [(200, "aa"), (200, "bb")])
        self.assertEqual(load("a", "="), 500)
        self.assertEqual(call("a"), (200, "aa"))
        self.assertEqual(load("a", "'c'"), 202)
        self.assertEqual([call("a"), call("b")], [(200, "cc"), (200, "bb")])
        self.assertEqual(call("c")[0], 503)
        self.assertEqual(runtime.specialize(RIGHT)[0], 400)
