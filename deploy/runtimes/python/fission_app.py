"""The environment protocol: the hello, specialization, and all else for the function."""

import contextlib
import os
import sys
import threading
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from wsgiref.types import StartResponse, WSGIEnvironment

import flask
from flask.typing import ResponseReturnValue
from werkzeug.routing import MapAdapter

from fission_handler import Handler, adapt
from fission_loader import load
from fission_output import current_call
from fission_package import Package
from fission_request import Request, apply_route, route_params
from fission_response import Answer, Response, text
from fission_specialize import (
    Credential,
    LoadRequest,
    MalformedError,
    read_load_request,
    variables_set,
)

# Not all of 127/8: sidecar proxies hand outside traffic over from 127.0.0.6.
AGENT_ADDRESSES = ("127.0.0.1", "::ffff:127.0.0.1", "::1")
SPECIALIZE_PATHS = ("/specialize", "/v2/specialize")
FEATURES = ("X-Fission-Runtime-Features", "credential, variables")
# The key in the WSGI environment of the Function that a request is for.
FUNCTION = "fission.function"


@dataclass(frozen=True)
class Function:
    handler: Handler
    package: Package


class Application(flask.Flask):
    """Has no routes, so that every method and path reaches the function."""

    request_class = Request
    response_class = Response

    def __init__(self) -> None:
        super().__init__(__name__, static_folder=None)
        # The server answers for them, as it must for those of a stream.
        self.config["PROPAGATE_EXCEPTIONS"] = True

    def create_url_adapter(self, request: flask.Request | None) -> MapAdapter | None:
        """Saves each call a search of no routes. A function may add some, for url_for."""
        if not self.view_functions:
            return None
        adapter = super().create_url_adapter(request)
        if adapter is not None and request is not None and not adapter.server_name:
            # Flask has passed over Request.host, and stored Werkzeug's in its place.
            adapter.server_name = request.host = request.headers.get("Host", "")
        return adapter

    def preprocess_request(self) -> ResponseReturnValue | None:
        flask.request.view_args = route_params(flask.request.environ)
        return super().preprocess_request()

    def dispatch_request(self) -> ResponseReturnValue:
        function: Function = flask.request.environ[FUNCTION]
        return function.handler()


class Runtime:
    """A WSGI application, for the requests that `screen` lets through."""

    def __init__(self, v1_code_path: str) -> None:
        self._application = Application()
        self._v1_code_path = Path(v1_code_path).absolute()
        self._loading = threading.Lock()
        self._credential: Credential | None = None
        self._sole: Function | None = None
        self._shared: dict[str, Function] = {}

    def screen(self, method: str, uri: str, headers: dict[str, str], peer: str) -> Answer | None:
        """Answers a request whose body is not to be read, and takes the token out of any other.

        The headers are named as in waitress: X_FISSION_AUTH_TOKEN.
        """
        # The path as sent: a decoded one would also match encoded and doubled-slash spellings.
        path = uri.partition("?")[0]
        token = headers.pop("X_FISSION_AUTH_TOKEN", "")
        # A load sets the credential first, so whoever sees its function sees the credential too.
        function = self._find(headers.get("X_FISSION_FUNCTION_UID", ""))
        credential = self._credential

        if method == "OPTIONS" and path == "/fission-runtime":
            challenge = headers.get("X_FISSION_AUTH_CHALLENGE")
            if challenge is not None:
                return hello(challenge, credential)
        if method == "POST" and path in SPECIALIZE_PATHS:
            if peer in AGENT_ADDRESSES:
                return None
            return Answer(403, "only the pod's own agent may specialize it")
        if credential and not credential.admits(token):
            if method == "GET" and path == "/healthz":
                return Answer(200)
            return Answer(401, "this pod takes calls only from Fission's router")
        if function:
            return None
        if self._shared:
            return Answer(
                503, "this pod is not specialized for the function in X-Fission-Function-Uid"
            )
        return Answer(503, "this pod is not specialized: no function is loaded")

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["REQUEST_URI"].partition("?")[0]
        if environ["REQUEST_METHOD"] == "POST" and path in SPECIALIZE_PATHS:
            v1_code_path = self._v1_code_path if path == "/specialize" else None
            response = self._specialize(environ["wsgi.input"].read(), v1_code_path)
            return response(environ, start_response)
        environ[FUNCTION] = self._find(environ.get("HTTP_X_FISSION_FUNCTION_UID", ""))
        apply_route(environ)
        return self._application(environ, start_response)

    def log_failure(self, error: BaseException, environ: WSGIEnvironment) -> None:
        if function := environ.get(FUNCTION):
            log(f"the function failed: {function.package.describe_error(error)}")
        else:
            log(f"the runtime failed: {''.join(traceback.format_exception(error)).rstrip()}")

    def _find(self, uid: str) -> Function | None:
        return self._sole or self._shared.get(uid)

    def _specialize(self, content: bytes, v1_code_path: Path | None) -> Response:
        try:
            request = read_load_request(content, v1_code_path)
        except MalformedError as error:
            return text(400, str(error))
        with self._loading:
            if self._sole or (self._shared and not request.shared_uid):
                return text(400, "this pod is already specialized")
            # A load without a credential must not open a shared pod's functions to everyone.
            if request.credential or not self._shared:
                self._credential = request.credential
            package = Package(request.path)
            try:
                function = self._load(package, request)
            except BaseException as error:  # sys.exit() at import is a load failure too
                message = package.describe_load_error(error)
                log(f"cannot load the function: {message}")
                return text(500, message)
            if request.shared_uid:
                self._shared[request.shared_uid] = function
            else:
                self._sole = function
        return Response(status=202)

    def _load(self, package: Package, request: LoadRequest) -> Function:
        shared = bool(request.shared_uid)
        # A process has one working directory, so functions that share it have theirs only to load.
        if not shared:
            os.chdir(package.folder)
            # Where render_template and send_file look.
            self._application.root_path = str(package.folder)
        with (
            contextlib.chdir(package.folder) if shared else contextlib.nullcontext(),
            variables_set(request.variables),
            self._application.app_context(),
        ):
            handler = adapt(load(package, request.entry_point, shared))
        return Function(handler, package)


def hello(challenge: str, credential: Credential | None) -> Answer:
    if credential is None:
        return Answer(200, headers=(FEATURES,))
    return Answer(200, headers=(FEATURES, ("X-Fission-Auth-Proof", credential.proof(challenge))))


def log(message: str) -> None:
    """Does without the logging module, whose settings are the function's to change."""
    current_call().end_lines()
    sys.stdout.write(f"{message}\n")
