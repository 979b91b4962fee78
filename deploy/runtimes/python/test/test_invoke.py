import json
import re
from pathlib import Path

from runtime import RuntimeTest, wait_for

MIB = 1024 * 1024

DECORATOR = """
import functools
def supply(*first):
    return lambda f: functools.wraps(f)(lambda *args: f(*first, *args))
"""

SIGNATURES = {
    DECORATOR + "@supply('db')\ndef main(db): return db": (200, "db"),
    DECORATOR + "@supply()\ndef main(event, context): return event['path']": (200, "/"),
    'def main(event, context): return "hello world"': (200, "hello world"),
    "def main(event=None, context=None): return context.function_name": (200, "f"),
    "def main(event): return event['method'], 201": (201, "GET"),
    "def main(name='default'): return name": (200, "default"),
    "import flask\nasync def main(): return flask.request.path": (200, "/"),
}

ECHO_STREAM = """
from flask import Response, request
def main(event, context):
    stream = request.stream
    return Response(iter(lambda: stream.read(65536), b""))
"""

TWO_PARTS = """
import pathlib, threading, time
threading.Thread(target=time.sleep, args=[3600], daemon=False).start()
def main():
    yield "first"
    while not pathlib.Path(__file__).with_name("go").exists():
        time.sleep(0.01)
    yield "last"
"""


class InvokeTest(RuntimeTest):
    def test_signatures(self):
        for code, expected in SIGNATURES.items():
            with self.subTest(code):
                reply = self.serve(code).call(headers={"X-Fission-Function-Name": "f"})
                self.assertEqual(reply, expected)

    def test_event(self):
        runtime = self.serve("def main(event, context): return event")
        headers = {
            "Content-Type": "application/json",
            "X-Fission-Params-User_id": "a_7",
            "X-Forwarded-For": "192.0.2.1",
        }
        event = json.loads(runtime.call("PUT", "/a?b=c", '{"d":1}', headers)[1])
        self.assertEqual(event.pop("headers")["x-forwarded-for"], "192.0.2.1")
        self.assertEqual(
            event,
            {
                "method": "PUT",
                "path": "/a",
                "query": {"b": "c"},
                "params": {"user_id": "a_7"},
                "body": {"d": 1},
            },
        )
        self.assertEqual(runtime.call("PUT", "/", "{", headers)[0], 400)

    def test_event_body_of_any_size(self):
        runtime = self.serve("def main(event): return str(len(event.get('body')))")
        for size in (0, MIB, MIB + 1):
            self.assertEqual(runtime.call("POST", body="a" * size), (200, str(size)))

    def test_every_method_and_path_reaches_the_function(self):
        runtime = self.serve("from flask import request\ndef main(): return request.method")
        for line in (
            "GET /healthz",
            "PATCH /a//b/",
            "OPTIONS /",
            "PURGE /static/a",
            "GET /specialize",
            "POST //specialize",
        ):
            method, path = line.split()
            self.assertEqual(runtime.call(method, path), (200, method))

    def test_logs_at_once(self):
        runtime = self.serve(
            "import flask\ndef main(): print('é'); flask.current_app.logger.info('Hi'); return ''"
        )
        self.assertEqual(runtime.call()[0], 200)
        runtime.logged("é\nINFO Hi\n")

    def test_an_exception_is_logged_and_gives_a_bare_500(self):
        for statement in ("raise ValueError('secret')", "raise SystemExit('secret')"):
            with self.subTest(statement):
                runtime = self.serve(f"def main(): {statement}")
                for _ in range(2):
                    status, body = runtime.call()
                    self.assertEqual(status, 500)
                    self.assertNotIn("secret", body)
                runtime.logged(r'(?s)deployarchive", line 1.*secret')

    def test_echoes_300_mib_in_constant_memory(self):
        runtime = self.serve(ECHO_STREAM)
        self.assertEqual(runtime.call("POST", body="small"), (200, "small"))
        with runtime.connect() as connection:
            connection.request("POST", "/", (bytes(MIB) for _ in range(300)))
            response = connection.getresponse()
            self.assertEqual(sum(map(len, iter(lambda: response.read(MIB), b""))), 300 * MIB)
        status = Path(f"/proc/{runtime.process.pid}/status").read_text()
        self.assertLess(int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]), 100 * 1024)

    def test_streams_a_response_and_finishes_it_after_sigterm(self):
        runtime = self.serve(TWO_PARTS)

        def refuses_connections():
            with runtime.connect() as probe:
                try:
                    probe.connect()
                except ConnectionError:
                    return True
            return False

        with runtime.connect() as idle, runtime.connect() as busy:
            idle.connect()
            busy.request("GET", "/")
            response = busy.getresponse()
            self.assertEqual(response.read(5), b"first")
            runtime.process.terminate()
            wait_for(refuses_connections)
            (runtime.directory / "go").touch()
            self.assertEqual(response.read(), b"last")
            self.assertEqual(runtime.process.wait(30), 0)
