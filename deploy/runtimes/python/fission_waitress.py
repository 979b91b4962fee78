"""Changes to waitress: it screens a request by its headers, and drops or invents none of them."""

import re
from typing import Any
from urllib.parse import quote_from_bytes
from wsgiref.types import WSGIEnvironment

from waitress.channel import ClientDisconnected, HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import ErrorTask, WSGITask

from fission_output import Call
from fission_request import PARAM_KEY, UNDERSCORED, decode_utf8
from fission_response import Answer

# waitress drops the first kind, and would join the second with a comma.
SPECIAL_HEADER = re.compile(rb"\r\n([^_:\s]*+_[^:\s]*+|cookie):([^\r]*+)", re.IGNORECASE)
ASCII = bytes(range(128))
PARAM_NAME = PARAM_KEY.removeprefix("HTTP_")


class Parser(HTTPRequestParser):  # type: ignore[misc]
    underscored: dict[str, str] | None = None
    has_unread_body = False
    body_rcv: object

    def __init__(self, adjustments: Any, runtime: Any, peer: str) -> None:
        super().__init__(adjustments)
        self._runtime = runtime
        self._peer = peer

    def parse_header(self, header_plus: bytes) -> None:
        line, separator, rest = header_plus.partition(b"\r\n")
        if line.isascii():
            super().parse_header(header_plus)
        else:
            # waitress refuses a URL with bytes beyond ASCII, which curl sends as they are typed.
            super().parse_header(quote_from_bytes(line, ASCII).encode() + separator + rest)
            self.request_uri = line.split(b" ")[1].decode("latin-1")
            self.query = decode_utf8(self.request_uri.partition("?")[2]).encode().decode("latin-1")

        self.error = self._runtime.screen(self.command, self.request_uri, self.headers, self._peer)
        if self.error:
            self.has_unread_body = self.body_rcv is not None
            self.body_rcv = None
            self.content_length = 0
            self.expect_continue = False
            return
        self._restore_headers(header_plus)
        if not rest.isascii():
            self._decode_params()

    def _restore_headers(self, header_plus: bytes) -> None:
        found: dict[str, list[str]] = {}
        for name, value in SPECIAL_HEADER.findall(header_plus):
            found.setdefault(name.decode().lower(), []).append(value.strip().decode("latin-1"))
        if cookies := found.pop("cookie", None):
            self.headers["COOKIE"] = "; ".join(cookies)
        self.underscored = {name: ", ".join(values) for name, values in found.items()}
        for name, value in self.underscored.items():
            # A route parameter such as {user_id} can be asked for with "-" too.
            if name.startswith("x-fission-params-"):
                self.headers.setdefault(name.upper().replace("-", "_"), value)
                self.underscored[name] = decode_utf8(value)

    def _decode_params(self) -> None:
        for name, value in self.headers.items():
            if name.startswith(PARAM_NAME):
                self.headers[name] = decode_utf8(value)


class AnswerTask(ErrorTask):  # type: ignore[misc]
    """Sends an Answer, or one of waitress's errors."""

    def set_close_on_finish(self) -> None:
        # The router sends its calls on the connection on which it said hello.
        request = self.request
        is_welcome = isinstance(request.error, Answer) and request.error.status == 200
        if not is_welcome or request.has_unread_body or request.connection_close:
            super().set_close_on_finish()

    def write(self, data: bytes) -> None:
        super().write(b"" if getattr(self.request, "command", "") == "HEAD" else data)


class CallTask(WSGITask):  # type: ignore[misc]
    """Runs the application, up to the last part of a streamed response."""

    def get_environment(self) -> WSGIEnvironment:
        environ: WSGIEnvironment = super().get_environment()
        if self.request.underscored:
            environ[UNDERSCORED] = self.request.underscored
        return environ

    def execute(self) -> None:
        with Call(self.request.headers.get("X_FISSION_REQUEST_ID", "")):
            try:
                super().execute()
            except ClientDisconnected:
                raise
            except BaseException as error:  # sys.exit() in a handler is a failure like any other
                self.channel.server.runtime.log_failure(error, self.get_environment())
                self._fail()

    def _fail(self) -> None:
        if self.wrote_header:
            # The last chunk would pass a partial body off as whole.
            self.chunked_response = False
            self.close_on_finish = True
            return
        self.status, self.response_headers, body = Answer(
            500, "Internal Server Error"
        ).to_response()
        self.content_length = len(body)
        self.chunked_response = False
        self.complete = True
        self.write(b"" if self.request.command == "HEAD" else body)

    def build_response_header(self) -> bytes:
        # waitress closes the connection after a response of no stated length, unless it is already
        # going to. HTTP/1.1 does not need that, and each new connection costs the router a hello.
        keep_open = self.version == "1.1" and not (
            self.request.connection_close or self.close_on_finish
        )
        if keep_open:
            self.close_on_finish = True
        header: bytes = super().build_response_header()
        if keep_open:
            self.close_on_finish = False
        if self.request.command == "HEAD":
            self.chunked_response = False
        # waitress adds this to a response that names its Server.
        return header.replace(b"\r\nVia: waitress\r\n", b"\r\n")


class Channel(HTTPChannel):  # type: ignore[misc]
    task_class = CallTask
    error_task_class = AnswerTask

    def parser_class(self, adjustments: Any) -> Parser:
        return Parser(adjustments, self.server.runtime, self.addr[0])
