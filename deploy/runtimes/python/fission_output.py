"""Marks each line on stdout and stderr with the ID of the request that printed it."""

import contextlib
import functools
import io
import json
import os
import re
import select
import sys
import threading
from collections.abc import Buffer, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any
from urllib.parse import quote

# An unfinished line is ended at this length, which bounds what a call can hold back.
MAX_PARTIAL_LINE = 1024 * 1024
OBJECT_START = re.compile(rb'\s*\{\s*["}]')

# Keeps a long line, which takes several writes, in one piece. A finalizer may print meanwhile.
lock = threading.RLock()
running: ContextVar["Call | None"] = ContextVar("running", default=None)


class Call:
    """The output of one request, or of a load, for as long as it is entered.

    A line is held back until it is whole, so that it cannot mix with another.
    """

    def __init__(self, request_id: str = "") -> None:
        """The ID is a header's value, whose characters are its bytes."""
        self._id = request_id.encode("latin-1")
        # By descriptor and thread.
        self._partial: dict[tuple[int, int], bytes] = {}

    def __enter__(self) -> None:
        self._token = running.set(self)

    def __exit__(self, *_error: object) -> None:
        running.reset(self._token)
        with lock:
            self.end_lines()
            self.forget()

    def forget(self) -> None:
        """Drops the ID and the unfinished lines. What goes on printing may work for later calls."""
        self._id = b""
        self._partial.clear()

    def write(self, descriptor: int, data: bytes) -> None:
        key = (descriptor, threading.get_ident())
        with lock:
            lines = (self._partial.pop(key, b"") + data).split(b"\n")
            if len(lines[-1]) <= MAX_PARTIAL_LINE and (rest := lines.pop()):
                self._partial[key] = rest
            write_all(descriptor, b"".join(self._tag(line) + b"\n" for line in lines))

    def end_lines(self, thread: int | None = None) -> None:
        """Ends the unfinished lines of one thread, or of all."""
        if not self._partial:
            return
        with lock:
            for key in [key for key in self._partial if thread in (None, key[1])]:
                write_all(key[0], self._tag(self._partial.pop(key)) + b"\n")

    def _tag(self, line: bytes) -> bytes:
        if not self._id:
            return line
        members = parse_object(line)
        if members is None:
            escaped = quote(self._id, safe=":/+=@").replace("~", "%7E")
            return b"[%s] %s" % (escaped.encode(), line)
        if "requestId" in members:
            return line
        request_id = json.dumps(self._id.decode(errors="replace"), ensure_ascii=False).encode()
        return line.replace(b"{", b'{"requestId":%s%s' % (request_id, b"," if members else b""), 1)


# Stands for whatever runs outside all calls.
background = Call()


def parse_object(line: bytes) -> dict[str, object] | None:
    if OBJECT_START.match(line):
        with contextlib.suppress(ValueError, RecursionError):
            return dict(json.loads(line))
    return None


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:  # a child process can make the descriptor non-blocking
            select.select([], [descriptor], [])


def current_call() -> Call:
    return running.get() or background


class TaggedStream(io.RawIOBase):
    def __init__(self, descriptor: int, name: str) -> None:
        self._descriptor = descriptor
        self.name = name

    def fileno(self) -> int:
        return self._descriptor

    def writable(self) -> bool:
        return True

    def write(self, data: Buffer, /) -> int:
        content = bytes(data)
        current_call().write(self._descriptor, content)
        return len(content)

    def close(self) -> None:
        """Stays open: a function's own wrapper around sys.stdout.buffer closes it when it goes."""


def text_stream(descriptor: int, name: str) -> io.TextIOWrapper:
    stream: Any = TaggedStream(descriptor, name)
    return io.TextIOWrapper(stream, "utf-8", "backslashreplace", write_through=True)


def tag_output() -> None:
    """Replaces sys.stdout and sys.stderr, and has a call's threads belong to it."""
    sys.stdout = text_stream(1, "<stdout>")
    sys.stderr = text_stream(2, "<stderr>")
    os.register_at_fork(after_in_child=reset_after_fork)
    start = threading.Thread.start
    submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @functools.wraps(start)
    def start_in_call(thread: Any) -> None:
        call, run = current_call(), thread.run

        def run_for_call() -> None:
            del thread.run
            # Never reset, so that the trace of an exception that ends the thread is tagged too.
            running.set(call)
            run_in(call, run)

        thread.run = run_for_call
        start(thread)

    # A pool's threads outlast the call that started them, and work for later ones.
    @functools.wraps(submit)
    def submit_in_call(pool: Any, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        return submit(pool, run_in, current_call(), functools.partial(work, *args, **kwargs))

    threading.Thread.start = start_in_call  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit_in_call  # type: ignore[method-assign]


def run_in(call: Call, work: Callable[[], object]) -> object:
    token = running.set(call)
    try:
        return work()
    finally:
        running.reset(token)
        # The call may be over, and then nothing else would end the thread's last line.
        call.end_lines(threading.get_ident())


def reset_after_fork() -> None:
    """A forked process lacks the thread that held the lock, and the one that would end the call."""
    global lock
    lock = threading.RLock()
    current_call().forget()
