"""The HTTP side of the environment protocol: specialization, and all else for the function."""

import threading
from pathlib import Path

from flask import Flask, Response, abort, request
from flask.typing import ResponseReturnValue

from fission_handler import Handler, adapt
from fission_loader import describe_load_error, load

# Not all of 127/8: sidecar proxies hand outside traffic over from 127.0.0.6.
FETCHER_ADDRESSES = ("127.0.0.1", "::ffff:127.0.0.1", "::1")


def text(status: int, message: str) -> Response:
    return Response(f"{message}\n".encode(errors="backslashreplace"), status, mimetype="text/plain")


class Runtime(Flask):
    """A Flask application without routes, so that every method and path reaches the function."""

    def __init__(self, v1_code_path: str) -> None:
        super().__init__(__name__, static_folder=None)
        self._v1_code_path = Path(v1_code_path)
        self._loading = threading.Lock()
        self._sole: Handler | None = None
        self._shared: dict[str, Handler] = {}

    def dispatch_request(self) -> ResponseReturnValue:
        # The path as sent: request.path would also match encoded and doubled-slash spellings.
        path = request.environ["REQUEST_URI"].partition("?")[0]
        if request.method == "POST" and path in ("/specialize", "/v2/specialize"):
            if request.remote_addr not in FETCHER_ADDRESSES:
                return text(403, "only the pod's own fetcher may specialize it")
            if path == "/specialize":
                return self._specialize(self._v1_code_path, "", None)
            return self._specialize(*read_load_request())

        if not self._sole and not self._shared:
            return text(503, "this pod is not specialized: no function is loaded")
        handler = self._sole or self._shared.get(request.headers.get("X-Fission-Function-Uid", ""))
        if not handler:
            return text(
                503, "this pod is not specialized for the function in X-Fission-Function-Uid"
            )
        return handler()

    def _specialize(self, filepath: Path, entry_point: str, shared_uid: str | None) -> Response:
        with self._loading:
            if self._sole or (self._shared and not shared_uid):
                return text(400, "this pod is already specialized")
            try:
                handler = adapt(load(filepath, entry_point, shared=bool(shared_uid)))
            except BaseException as error:  # sys.exit() at import is a load failure too
                message = f"cannot load the function: {describe_load_error(error)}"
                self.logger.error("%s", message)
                return text(500, message)
            if shared_uid:
                self._shared[shared_uid] = handler
            else:
                self._sole = handler
        return Response(status=202)


def read_load_request() -> tuple[Path, str, str | None]:
    """Returns the code's path, the entry point and, if functions share the pod, this one's UID."""
    parsed = request.get_json(force=True, silent=True)
    body = parsed if isinstance(parsed, dict) else {}
    match {"functionName": "", **body}:
        case {"filepath": str(filepath), "functionName": str(entry_point)} if filepath:
            path = Path(filepath).absolute()
            metadata = body.get("FunctionMetadata")
            uid = metadata.get("uid") if isinstance(metadata, dict) else None
            shared = isinstance(uid, str) and uid and path.name.startswith(uid)
            return path, entry_point, uid if shared else None
    abort(text(400, "a specialize request is JSON with the strings filepath and functionName"))
