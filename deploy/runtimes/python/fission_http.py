"""Runs the runtime under waitress, and drains it on SIGTERM."""

import os
import signal
import socket
import threading
import traceback
from queue import SimpleQueue
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from fission_app import Runtime
from fission_waitress import Channel

MIB = 1024 * 1024


class Workers:
    """The threads that serve requests.

    waitress's own wait on a Condition, and die of it if a function applies gevent's monkey patches.
    """

    def __init__(self, threads: int) -> None:
        self._calls: SimpleQueue[Channel] = SimpleQueue()
        # The runtime's own answers have a thread of their own, so a hello waits for no handler.
        self._answers: SimpleQueue[Channel] = SimpleQueue()
        for queue in [self._answers] + [self._calls] * threads:
            threading.Thread(target=self._work, args=[queue], daemon=True).start()

    def add_task(self, channel: Channel) -> None:
        (self._answers if channel.requests[0].error else self._calls).put(channel)

    def _work(self, queue: SimpleQueue[Channel]) -> None:
        while True:
            try:
                queue.get().service()
            except Exception:
                traceback.print_exc()


def serve(runtime: Runtime, port: int, threads: int) -> None:
    """Returns after SIGTERM or SIGINT, once the calls in progress are answered."""
    dual_stack = socket.has_dualstack_ipv6()
    listener = socket.create_server(
        ("", port),
        family=socket.AF_INET6 if dual_stack else socket.AF_INET,
        dualstack_ipv6=dual_stack,
    )
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    dispatchers: dict[int, Any] = {}
    server = create_server(
        runtime,
        map=dispatchers,
        sockets=[listener],
        _dispatcher=Workers(threads),
        ident="",
        connection_limit=10_000,
        # The router owns every deadline, and must be the one to close an idle connection.
        channel_timeout=2**31,
        # Functions read the router's X-Forwarded-* headers themselves.
        clear_untrusted_proxy_headers=False,
        recv_bytes=64 * 1024,
        # A streaming function waits for a slow reader instead of filling memory or /tmp.
        outbuf_high_watermark=MIB,
        outbuf_overflow=4 * MIB,
    )
    server.channel_class = Channel
    server.runtime = runtime

    stopping = False

    def stop(_signal: int, _frame: object) -> None:
        nonlocal stopping
        stopping = True
        server.pull_trigger()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    # A forked process would inherit the handler, and multiprocessing could not terminate it.
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    print(f"listening on port {listener.getsockname()[1]}")

    while not stopping:
        wasyncore.poll2(1.0, dispatchers)
    # The server's own close() would also close the trigger that wakes this loop.
    wasyncore.dispatcher.close(server)
    while any(is_busy(channel) for channel in server.active_channels.values()):
        wasyncore.poll2(0.02, dispatchers)


def is_busy(channel: Channel) -> bool:
    return bool(channel.request or channel.requests or channel.total_outbufs_len)
