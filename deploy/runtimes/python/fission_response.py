"""The response that a handler's result becomes, and the runtime's own answers."""

from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus
from wsgiref.types import WSGIEnvironment

import flask
from werkzeug.http import is_hop_by_hop_header
from werkzeug.urls import iri_to_uri

URL_HEADERS = ("location", "content-location")
PLAIN_TEXT = "text/plain; charset=utf-8"
DEFAULT_TYPE = ("Content-Type", "text/html; charset=utf-8")


class Response(flask.Response):
    def get_wsgi_response(
        self, environ: WSGIEnvironment
    ) -> tuple[Iterable[bytes], str, list[tuple[str, str]]]:
        """Werkzeug's own would rewrite any Location, and strip a 304 of its Last-Modified."""
        # The connection is the server's affair, and waitress fails a response that speaks of it.
        headers = [
            (name, encode_url(value) if name.lower() in URL_HEADERS else encode(value))
            for name, value in self.headers
            if not is_hop_by_hop_header(name)
        ]
        if self.status_code in (204, 304):
            # Flask gives every response a type and a length, even one that has no body.
            headers = [h for h in headers if h != DEFAULT_TYPE and h[0].lower() != "content-length"]
        return self.get_app_iter(environ), self.status, headers


def encode(value: str) -> str:
    """WSGI sends each character of a header as one byte.

    Text becomes UTF-8, unless its characters already are the bytes of UTF-8, as in a header that
    was copied from the request.
    """
    if value.isascii():
        return value
    try:
        value.encode("latin-1").decode()
    except UnicodeError:
        return value.encode().decode("latin-1")
    return value


def encode_url(value: str) -> str:
    """A URL holds only ASCII. One that does already stays as it is."""
    return value if value.isascii() else iri_to_uri(encode(value).encode("latin-1").decode())


def text(status: int, message: str) -> Response:
    body = f"{message}\n".encode(errors="backslashreplace")
    return Response(body, status, content_type=PLAIN_TEXT)


@dataclass(frozen=True)
class Answer:
    """A response that is decided by a request's headers, and for which Flask is not needed."""

    status: int
    message: str = ""
    headers: tuple[tuple[str, str], ...] = ()

    def to_response(self, _ident: str = "") -> tuple[str, list[tuple[str, str]], bytes]:
        """As waitress asks of its own errors."""
        status = f"{self.status} {HTTPStatus(self.status).phrase}"
        if not self.message:
            return status, [*self.headers], b""
        return status, [*self.headers, ("Content-Type", PLAIN_TEXT)], f"{self.message}\n".encode()
