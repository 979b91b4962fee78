"""Calls a function with the arguments that its signature asks for."""

import inspect
import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from flask import request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest

from fission_loader import LoadError

Handler = Callable[[], ResponseReturnValue]

EAGER_BODY_LIMIT = 1024 * 1024
PARAM_PREFIX = "x-fission-params-"


class Event(dict[str, Any]):
    """The request as a dict. A large body is read only if asked for, so that it can be streamed."""

    def __init__(self) -> None:
        headers = {name.lower(): value for name, value in request.headers}
        super().__init__(
            method=request.method,
            path=request.path,
            query=request.args.to_dict(),
            headers=headers,
            params={
                name.removeprefix(PARAM_PREFIX).replace("-", "_"): value
                for name, value in headers.items()
                if name.startswith(PARAM_PREFIX)
            },
        )
        if (request.content_length or 0) <= EAGER_BODY_LIMIT:
            self["body"] = read_body()

    def __missing__(self, key: str) -> Any:
        if key != "body":
            raise KeyError(key)
        return self.setdefault(key, read_body())

    def get(self, key: str, default: Any = None, /) -> Any:
        return self[key] if key == "body" else super().get(key, default)


def read_body() -> Any:
    data = request.get_data()
    request.stream = io.BytesIO(data)
    if data and request.is_json:
        try:
            return request.json_module.loads(data)
        except ValueError as error:
            raise BadRequest(f"The request body is not valid JSON: {error}") from None
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


@dataclass(frozen=True)
class Context:
    function_name: str
    namespace: str
    request_id: str


def current_context() -> Context:
    return Context(
        function_name=request.headers.get("X-Fission-Function-Name", ""),
        namespace=request.headers.get("X-Fission-Function-Namespace", ""),
        request_id=request.headers.get("X-Fission-Request-ID", ""),
    )


def adapt(function: Callable[..., Any]) -> Handler:
    argument_makers = (Event, current_context)[: count_arguments(function)]

    def handler() -> Any:
        try:
            result = function(*(make() for make in argument_makers))
            if inspect.iscoroutine(result):
                import asyncio  # slow to import, and seldom needed

                return asyncio.run(result)
            return result
        except Exception:
            raise
        except BaseException as error:  # Flask answers only an Exception with a 500
            raise RuntimeError(f"the function raised {error!r}") from error

    return handler


def count_arguments(function: Callable[..., Any]) -> int:
    """The fewest arguments that the function takes, but an optional `event` or `context` counts."""
    names = list(inspect.signature(function).parameters)
    least = 2 if names[1:2] == ["context"] else 1 if names[:1] == ["event"] else 0
    # The outermost signature decides the rest, since a decorator may supply arguments itself.
    signature = inspect.signature(function, follow_wrapped=False)
    for count in sorted(range(3), key=lambda n: n < least):
        try:
            signature.bind(*[None] * count)
        except TypeError:
            continue
        return count
    raise LoadError(
        f"the function takes {signature}, but must take (), (event) or (event, context)"
    )
