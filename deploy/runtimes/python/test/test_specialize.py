from runtime import RuntimeTest, write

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
    "a syntax error": ("\ndef main(:", "", r'(?s)deployarchive", line 2.*SyntaxError'),
    "a missing import": ({"main.py": "\nimport absent"}, "", r'(?s)main.py", line 2.*absent'),
    "an exception": ("\n1 / 0", "", r"(?s)line 2.*ZeroDivisionError"),
    "sys.exit": ("import sys\nsys.exit(3)", "", r"(?s)line 2.*SystemExit: 3"),
    "a missing module": ({"a.py": RIGHT}, "b.main", r'module "b"; the package holds: a.py'),
    "a missing function": (RIGHT, "run", r'no function "run"; it defines: main'),
    "too many parameters": ("def main(a, b, c): pass", "", r"takes \(a, b, c\)"),
    "UTF-16": (RIGHT.encode("utf-16"), "", "saved as UTF-16"),
}


class SpecializeTest(RuntimeTest):
    def test_entry_points(self):
        for name, (code, entry_point) in ENTRY_POINTS.items():
            with self.subTest(name):
                self.assertEqual(self.serve(code, entry_point).call(), (200, "right"))

    def test_reports_a_load_failure_each_time_the_fetcher_asks(self):
        for name, (code, entry_point, message) in FAILURES.items():
            with self.subTest(name):
                runtime = self.start()
                for _ in range(2):
                    status, body = runtime.specialize(code, entry_point)
                    self.assertEqual(status, 500)
                    self.assertRegex(body, message)
                    self.assertNotRegex(body, r"importlib|fission_\w+\.py")
                self.assertEqual(runtime.call()[0], 503)

    def test_version_1_specializes_once(self):
        runtime = self.start()
        self.assertIn("not specialized", runtime.call()[1])
        write(runtime.directory / "user", RIGHT)
        self.assertEqual(runtime.call("POST", "/specialize")[0], 202)
        self.assertEqual(runtime.specialize(WRONG)[0], 400)
        self.assertEqual(runtime.specialize(WRONG, shared_uid="a")[0], 400)
        self.assertEqual(runtime.call(), (200, "right"))

    def test_refuses_a_call_that_is_malformed_or_not_the_fetchers(self):
        runtime = self.start()
        for body in ("", "{", "[]", '{"filepath":1}'):
            self.assertEqual(runtime.call("POST", "/v2/specialize", body)[0], 400, body)
        for path in ("/specialize", "/v2/specialize"):
            self.assertEqual(runtime.call("POST", path, source="127.0.0.6")[0], 403)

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
