"""Runs a WSGI application under waitress, and drains it on SIGTERM."""

import logging
import re
import signal
import socket
from typing import Any
from wsgiref.types import WSGIApplication

from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server

MIB = 1024 * 1024
PARAM_HEADER_NAME = re.compile(rb"\r\nX-Fission-Params-[\w-]+:", re.IGNORECASE)


class ParamKeepingParser(HTTPRequestParser):  # type: ignore[misc]
    """Keeps the header of a route parameter like {user_id}: waitress drops names with a "_"."""

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(PARAM_HEADER_NAME.sub(lambda m: m[0].replace(b"_", b"-"), header_plus))


class Channel(HTTPChannel):  # type: ignore[misc]
    parser_class = ParamKeepingParser


def serve(app: WSGIApplication, port: int, threads: int) -> None:
    """Returns after SIGTERM or SIGINT, once the calls in progress are answered."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    dual_stack = socket.has_dualstack_ipv6()
    listener = socket.create_server(
        ("", port),
        family=socket.AF_INET6 if dual_stack else socket.AF_INET,
        dualstack_ipv6=dual_stack,
    )
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    dispatchers: dict[int, Any] = {}
    server = create_server(
        app,
        map=dispatchers,
        sockets=[listener],
        threads=threads,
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

    stopping = False

    def stop(_signal: int, _frame: object) -> None:
        nonlocal stopping
        stopping = True
        server.pull_trigger()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    print(f"listening on port {listener.getsockname()[1]}")

    while not stopping:
        wasyncore.poll2(1.0, dispatchers)
    # The server's own close() would also close the trigger that wakes this loop.
    wasyncore.dispatcher.close(server)
    while any(is_busy(channel) for channel in server.active_channels.values()):
        wasyncore.poll2(0.02, dispatchers)


def is_busy(channel: Channel) -> bool:
    return bool(channel.request or channel.requests or channel.total_outbufs_len)
