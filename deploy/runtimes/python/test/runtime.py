"""Starts the real server and talks to it as the agent and the router do."""

import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
import unittest
from contextlib import closing
from pathlib import Path

SOURCE = Path(__file__).parent.parent


def write(target, code):
    """The code is one file's contents, or a dict of them by path."""
    for name, contents in (code if isinstance(code, dict) else {"": code}).items():
        file = target / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return target


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.01)
    return result


class Runtime:
    def __init__(self, directory, process):
        self.directory = directory
        self.process = process
        self.port = int(self.logged(r"listening on port (\d+)")[1])

    def logged(self, pattern):
        return wait_for(lambda: re.search(pattern, (self.directory / "log").read_text()))

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, 60))

    def call(self, method="GET", path="/", body=None, headers=None):
        with self.connect() as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode()

    def specialize(self, code, entry_point="", shared_uid=None):
        name = f"{shared_uid}-revision" if shared_uid else "deployarchive"
        request = {
            "filepath": str(write(self.directory / name, code)),
            "functionName": entry_point,
            "FunctionMetadata": {"uid": shared_uid or "uid"},
        }
        return self.call("POST", "/v2/specialize", json.dumps(request))


class RuntimeTest(unittest.TestCase):
    def scratch(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(self, **variables):
        directory = self.scratch()
        with (directory / "log").open("w") as log:
            env = {"PORT": "0", **variables}
            process = subprocess.Popen([sys.executable, SOURCE / "server.py"], env=env, stdout=log)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return Runtime(directory, process)

    def serve(self, code, entry_point=""):
        runtime = self.start()
        self.assertEqual(runtime.specialize(code, entry_point), (202, ""))
        return runtime
