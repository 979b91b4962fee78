"""The probe, which ../../doc.go describes."""

import base64
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from flask import request


def fail():
    raise ValueError("secret")  # throws here


VARIABLES_AT_LOAD = dict(os.environ)
DATA_AT_LOAD = Path("d.txt").read_text()
print("probe loaded")
if os.environ.get("PROBE_LOAD") == "throw":
    fail()
if os.environ.get("PROBE_LOAD") == "exit":
    sys.exit(3)


def wait_for(file):
    while not Path(file).exists():
        time.sleep(0.01)


def parts(file, is_cut):
    yield "first"
    wait_for(file)
    if is_cut:
        fail()
    yield "last"


def linger(file):
    while Path(file).exists():
        time.sleep(0.02)
        print("lingering")


def print_to(to, text):
    if to == "logger":
        logging.getLogger(__name__).info(text)
    elif to == "elsewhere":
        thread = threading.Thread(target=lambda: print(text, end=""))
        thread.start()
        thread.join()
    else:
        print(text, end="", file=getattr(sys, to))


def echo(event):
    scheme, _, host, *_ = request.url.split("/")
    name = request.headers.get("X-Probe-Lookup", "none")
    return {
        "method": event["method"],
        "target": event["raw_path"] + ("?" + event["raw_query"] if event["raw_query"] else ""),
        "path": request.path,
        "scheme": scheme.removesuffix(":"),
        "host": host,
        "link": request.url,
        "headers": event["headers"],
        "lookup": request.headers.get(name),
        "params": event["params"],
        "body": base64.b64encode(event["raw_body"]).decode(),
        "proxy": os.environ.get("HTTP_PROXY"),
        "everything": repr(request.environ),
    }


def main(event):
    file = request.headers.get("X-Probe-File")
    match action := request.headers.get("X-Probe"):
        case "form":
            return {"a": request.form["a"], "body": base64.b64encode(request.get_data()).decode()}
        case "state":
            return {
                "variablesAtLoad": VARIABLES_AT_LOAD,
                "variables": dict(os.environ),
                "child": subprocess.check_output(["/usr/bin/env", "-0"]).decode(),
                "dataAtLoad": DATA_AT_LOAD,
                "data": Path("d.txt").read_text(),
            }
        case "reply":
            order = event["body"]
            return base64.b64decode(order["body"]), order["status"], order["headers"]
        case "text":
            return "é✓"
        case "stream" | "cut":
            return parts(file, action == "cut")
        case "throw":
            return fail()
        case "print":
            print_to(request.headers["X-Probe-To"], event["body"])
            return "printed"
        case "hold":
            print(event["body"], end="")
            Path(f"{file}.held").touch()
            wait_for(file)
            print(event["body"], end="", flush=True)
            return "held"
        case "linger":
            threading.Thread(target=linger, args=[file]).start()
            return "started"
        case "kill":
            Path(file).write_text(event["body"])
            return os.kill(os.getpid(), signal.SIGKILL)
    return echo(event)
