import json
import re
import socket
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


THREADS = """
import asyncio, concurrent.futures, sys, threading
pool = concurrent.futures.ThreadPoolExecutor(1)
async def main():
    pool.submit(print, "pool").result()
    await asyncio.to_thread(sys.stdout.buffer.write, b"bytes\\n")
    timer = threading.Timer(0.01, lambda: print("timer", end=""))
    timer.start()
    timer.join()
    return ""
"""

PROCESS_POOL = """
import flask, functools, multiprocessing
pool = functools.cache(lambda: multiprocessing.get_context("fork").Pool(1))
def main():
    pool().apply(print, [flask.request.path])
    if flask.request.path == "/second":
        pool().terminate()
    return ""
"""

TERMINATED_CHILD = """
import multiprocessing, time
def main():
    fork = multiprocessing.get_context("fork")
    started = fork.Event()
    child = fork.Process(target=lambda: (started.set(), time.sleep(30)))
    child.start()
    started.wait()
    child.terminate()
    child.join()
    return str(child.exitcode)
"""


class InvokeTest(RuntimeTest):
    def test_signatures(self):
        for code, expected in SIGNATURES.items():
            with self.subTest(code):
                reply = self.serve(code).call(headers={"X-Fission-Function-Name": "f"})
                self.assertEqual(reply, expected)

    def test_event(self):
        runtime = self.serve("def main(event, context): return event")
        headers = {"Content-Type": "application/json", "X-Fission-Params-User_id": "a_7"}
        event = json.loads(runtime.call("PUT", "//a%20b?c=d+e", '{"f":1}', headers)[1])
        self.assertEqual(event.pop("headers")["content-type"], "application/json")
        self.assertEqual(
            event,
            {
                "method": "PUT",
                "path": "//a b",
                "query": {"c": "d e"},
                "raw_path": "//a%20b",
                "raw_query": "c=d+e",
                "params": {"user_id": "a_7"},
                "body": {"f": 1},
            },
        )

    def test_params_are_also_found_in_lower_case(self):
        runtime = self.serve(
            "import flask\ndef main(event):\n p = event['params']\n"
            " return [p['user_id'], p.get('user_id'), 'user_id' in p, flask.request.view_args]"
        )
        _, body = runtime.call(headers={"X-Fission-Route-Params": "User-Id=7"})
        self.assertEqual(json.loads(body), ["7", "7", True, {"User-Id": "7"}])

    def test_parses_bodies(self):
        runtime = self.serve(
            "import flask\ndef main(event): return repr(flask.request.form.get('a', event['body']))"
        )
        form = "application/x-www-form-urlencoded"
        for content_type, body, expected in (
            ("application/json", '\ufeff"é"'.encode(), "é"),
            ("application/json", '"é"'.encode("utf-16"), "é"),
            ("application/geo+json; charset=ISO-8859-1", b'["\xe9"]', ["é"]),
            ("application/json", b"", ""),
            ("text/csv", "\ufeffé".encode(), "é"),
            ("text/plain; charset=windows-1252", b"\x80", "€"),
            ("text/plain; charset=unknown", b"a", b"a"),
            ("image/png", b"\xff\xfe", b"\xff\xfe"),
            (f"{form}; charset=ISO-8859-1", b"a=%E9", "é"),
            (form, b"a=" + b"b" * 600_000, "b" * 600_000),
        ):
            with self.subTest(content_type):
                reply = runtime.call("POST", "/", body, {"Content-Type": content_type})
                self.assertEqual(reply, (200, repr(expected)))
        for body in (b"{", b'"\xe9"', b"[" * 100_000):
            status, message = runtime.call("POST", "/", body, {"Content-Type": "application/json"})
            self.assertEqual(status, 400)
            self.assertRegex(message, "^the request body is not valid JSON: ")

    def test_the_request_knows_the_callers_url(self):
        runtime = self.serve(
            "from flask import request as r\n"
            "def main(): return f'{r.url} {r.base_url} {r.root_url} {r.path}'"
        )
        headers = {
            "Host": "a",
            "X-Forwarded-Proto": "https",
            "X-Forwarded-Prefix": "/b",
            "X-Fission-Full-Url": "/b?c=%2F",
        }
        expected = "https://a/b?c=%2F https://a/b https://a/b/ /"
        self.assertEqual(runtime.call("GET", "/?c=%2F", headers=headers), (200, expected))

    def test_a_query_may_hold_utf8_that_is_not_escaped(self):
        runtime = self.serve("def main(event): return event['query']['a']")
        with socket.create_connection(("127.0.0.1", runtime.port), 60) as connection:
            connection.sendall("GET /?a=café HTTP/1.0\r\n\r\n".encode())
            self.assertRegex(connection.makefile(encoding="utf-8").read(), "\n\ncafé$")

    def test_a_stream_keeps_its_headers_and_its_connection(self):
        runtime = self.serve(
            "def main(): return iter('ab'), {'Connection': 'keep-alive', 'X-Name': 'é✓'}"
        )
        with runtime.connect() as connection:
            for method, body in (("GET", b"ab"), ("HEAD", b""), ("GET", b"ab")):
                connection.request(method, "/")
                response = connection.getresponse()
                self.assertEqual((response.read(), response.will_close), (body, False))
                self.assertEqual(response.headers["X-Name"].encode("latin-1").decode(), "é✓")

    def test_event_body_of_any_size(self):
        runtime = self.serve("def main(event): return str(len(event.get('body')))")
        for size in (0, MIB, MIB + 1):
            self.assertEqual(runtime.call("POST", body="a" * size), (200, str(size)))

    def test_threads_print_for_the_call_that_they_work_for(self):
        runtime = self.serve(THREADS)
        for name in "ab":
            runtime.call(headers={"X-Fission-Request-Id": name})
            runtime.logged(re.escape(f"[{name}] pool\n[{name}] bytes\n[{name}] timer\n"))

    def test_a_forked_process_does_not_keep_its_calls_id(self):
        runtime = self.serve(PROCESS_POOL)
        for name in ("first", "second"):
            runtime.call(path=f"/{name}", headers={"X-Fission-Request-Id": name})
        self.assertEqual(runtime.logged(".*/second")[0], "/second")

    def test_a_forked_process_can_be_terminated(self):
        self.assertEqual(self.serve(TERMINATED_CHILD).call(), (200, "-15"))

    def test_a_location_beyond_ascii_is_percent_encoded(self):
        runtime = self.serve(
            "import flask\ndef main():\n to = flask.request.headers.get('To', '/é?✓=%2F')\n"
            " return flask.redirect(to), {'Content-Location': '//bücher.example/é'}"
        )
        for headers, expected in (({}, "/%C3%A9?%E2%9C%93=%2F"), ({"To": "é".encode()}, "%C3%A9")):
            with runtime.connect() as connection:
                connection.request("GET", "/", headers=headers)
                sent = connection.getresponse().headers
            self.assertEqual(sent["Location"], expected)
            self.assertEqual(sent["Content-Location"], "//xn--bcher-kva.example/%C3%A9")

    def test_url_for_names_a_host_with_an_underscore(self):
        runtime = self.serve(
            "import flask\nflask.current_app.add_url_rule('/b', 'b', print)\n"
            "def main(): return flask.url_for('b', _external=True) + ' ' + flask.request.host_url"
        )
        reply = runtime.call(path="/b", headers={"Host": "a_1:81", "X-Forwarded-Prefix": "/p"})
        self.assertEqual(reply, (200, "http://a_1:81/p/b http://a_1:81/"))

    def test_any_failure_is_logged_and_gives_a_bare_500(self):
        for statement, log in (
            ("raise SystemExit('secret')", r'(?s)"the function\'s file", line 1.*secret'),
            ("yield 1 / 0", r'(?s)"the function\'s file", line 1.*ZeroDivisionError'),
            ("pass", "the function returned nothing"),
            ("return 1", "return type must be"),
        ):
            with self.subTest(statement):
                runtime = self.serve(f"def main(): {statement}")
                for _ in range(2):
                    self.assertEqual(runtime.call(), (500, "Internal Server Error\n"))
                runtime.logged(log)

    def test_survives_gevents_monkey_patches(self):
        runtime = self.start(WSGI_THREADS="1")
        code = "import gevent.monkey\ngevent.monkey.patch_all()\ndef main(): return 'right'"
        self.assertEqual(runtime.specialize(code), (202, ""))
        for _ in range(3):
            self.assertEqual(runtime.call(), (200, "right"))

    def test_a_hello_does_not_wait_for_a_thread(self):
        runtime = self.start(WSGI_THREADS="1")
        runtime.specialize(TWO_PARTS)
        with runtime.connect() as busy:
            busy.request("GET", "/")
            response = busy.getresponse()
            self.assertEqual(response.read(5), b"first")
            hello = {"X-Fission-Auth-Challenge": "a"}
            self.assertEqual(runtime.call("OPTIONS", "/fission-runtime", headers=hello), (200, ""))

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
