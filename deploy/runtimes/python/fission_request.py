"""The request that a handler gets: Flask's, filled in from the router's headers."""

import io
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, unquote
from wsgiref.types import WSGIEnvironment

import flask
from werkzeug.datastructures import EnvironHeaders, ImmutableMultiDict
from werkzeug.utils import cached_property

from fission_response import text

# The key in the WSGI environment of the headers with "_" in their names, which are in lower case.
# As HTTP_* keys they could not be told from the names with "-", which a proxy may vouch for.
UNDERSCORED = "fission.underscored_headers"
PARAM_KEY = "HTTP_X_FISSION_PARAMS_"


def decode_utf8(value: str) -> str:
    """WSGI gives each byte of a header as one character."""
    return value if value.isascii() else value.encode("latin-1").decode(errors="replace")


def apply_route(environ: WSGIEnvironment) -> None:
    """Sets what the router knows of the caller's URL."""
    if environ.get("HTTP_X_FORWARDED_PROTO", "").partition(",")[0].strip().lower() == "https":
        environ["wsgi.url_scheme"] = "https"
    environ["SCRIPT_NAME"] = unquote(environ.get("HTTP_X_FORWARDED_PREFIX", ""), "latin-1")


def route_params(environ: WSGIEnvironment) -> dict[str, str]:
    if exact := environ.get("HTTP_X_FISSION_ROUTE_PARAMS"):
        return dict(parse_qsl(exact, keep_blank_values=True))
    # Stock Fission's router sends only these, whose names have lost their case.
    return {
        key.removeprefix(PARAM_KEY).lower(): value
        for key, value in environ.items()
        if key.startswith(PARAM_KEY)
    }


class Headers(EnvironHeaders):
    """Adds the headers with "_" in their names, under those very names."""

    def _get_key(self, key: str) -> str:
        underscored: dict[str, str] | None = self.environ.get(UNDERSCORED)
        if underscored and key.lower() in underscored:
            return underscored[key.lower()]
        return super()._get_key(key)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        yield from super().__iter__()
        yield from self.environ.get(UNDERSCORED, {}).items()


class Request(flask.Request):
    # The server bounds a body already.
    max_form_memory_size = None
    max_form_parts = None

    def __init__(self, environ: WSGIEnvironment, *args: Any, **kwargs: Any) -> None:
        super().__init__(environ, *args, **kwargs)
        self.headers = Headers(environ)
        uri = environ["REQUEST_URI"]
        if uri.startswith("//"):  # waitress and Werkzeug each keep only one leading slash
            self.path = unquote(decode_utf8(uri.partition("?")[0]))

    @cached_property
    def host(self) -> str:
        """Werkzeug takes a name such as my_app for none. The router has checked it already."""
        return super().host or self.headers.get("Host", "")

    @cached_property
    def url(self) -> str:
        """From the prefix and the path, Werkzeug would make /hello into /hello/."""
        sent = self.environ.get("HTTP_X_FISSION_FULL_URL", "")
        if not sent.startswith("/"):
            return super().url
        return f"{self.scheme}://{self.host}{decode_utf8(sent)}"

    @cached_property
    def base_url(self) -> str:
        return self.url.partition("?")[0]

    def get_data(  # type: ignore[override]
        self, cache: bool = True, as_text: bool = False, parse_form_data: bool = False
    ) -> bytes | str:
        """Gives the whole body even after `form` or `stream` was read, and uses up neither."""
        data = self.__dict__.get("_body")
        if data is None:
            received: io.BufferedIOBase = self.environ["wsgi.input"]
            position = received.tell()
            received.seek(0)
            data = received.read()
            received.seek(position)
        if cache:
            self._body = data
        return data.decode(errors="replace") if as_text else data

    def _load_form_data(self) -> None:
        """Werkzeug reads every form as UTF-8."""
        if "form" not in self.__dict__ and self.mimetype == "application/x-www-form-urlencoded":
            charset = self.mimetype_params.get("charset", "utf-8")
            try:
                content = self.get_data().decode(charset).removeprefix("\ufeff")  # type: ignore[union-attr]
            except (LookupError, ValueError) as error:
                flask.abort(text(400, f"the request body is not a valid form: {error}"))
            pairs = parse_qsl(content, keep_blank_values=True, encoding=charset)
            self.__dict__.update(form=ImmutableMultiDict(pairs), files=ImmutableMultiDict())
        super()._load_form_data()
