"""Calls a function with the arguments that its signature asks for."""

import codecs
import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from flask import abort, request
from flask.typing import ResponseReturnValue

from fission_package import LoadError
from fission_response import text

Handler = Callable[[], ResponseReturnValue]

EAGER_BODY_LIMIT = 1024 * 1024
# As in a browser, these count for more than the stated charset. UTF-32's begins with UTF-16's.
BYTE_ORDER_MARKS = {
    (codecs.BOM_UTF8,): "utf-8-sig",
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}


class Params(dict[str, str]):
    """The route's parameters. A name is also found in lower case, with "_" for "-"."""

    def __missing__(self, key: str) -> str:
        for name, value in self.items():
            if name.lower().replace("-", "_") == key:
                return value
        raise KeyError(key)

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and self.get(key) is not None

    def get(self, key: str, default: Any = None, /) -> Any:
        try:
            return self[key]
        except KeyError:
            return default


class Event(dict[str, Any]):
    """The request as a dict.

    A large body is read only if asked for, so that it can be streamed. raw_body is never an item:
    bytes would keep a function from returning its event, or logging it, as JSON.
    """

    def __init__(self) -> None:
        raw_path, _, raw_query = request.environ["REQUEST_URI"].partition("?")
        super().__init__(
            method=request.method,
            path=request.path,
            query=request.args.to_dict(),
            raw_path=raw_path,
            raw_query=raw_query,
            headers={name.lower(): value for name, value in request.headers},
            params=Params(request.view_args or {}),
        )
        if (request.content_length or 0) <= EAGER_BODY_LIMIT:
            self["body"] = read_body()

    def __missing__(self, key: str) -> Any:
        if key == "raw_body":
            return request.get_data()
        if key == "body":
            return self.setdefault(key, read_body())
        raise KeyError(key)

    def __contains__(self, key: object) -> bool:
        return key in ("body", "raw_body") or super().__contains__(key)

    def get(self, key: str, default: Any = None, /) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


def read_body() -> Any:
    if not request.content_length:
        return ""
    data = request.get_data()
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        return data
    charset = request.mimetype_params.get("charset", "utf-8")
    if request.is_json or request.mimetype.startswith("text/"):
        marked = (name for marks, name in BYTE_ORDER_MARKS.items() if data.startswith(marks))
        charset = next(marked, charset)
    try:
        content = data.decode(charset)
        return json.loads(content) if request.is_json else content
    except (LookupError, ValueError, RecursionError) as error:
        if request.is_json:
            abort(text(400, f"the request body is not valid JSON: {error}"))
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
        result = function(*(make() for make in argument_makers))
        if inspect.iscoroutine(result):
            import asyncio  # slow to import, and seldom needed

            result = asyncio.run(result)
        if result is None:
            raise TypeError("the function returned nothing")
        return result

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
    code = getattr(inspect.unwrap(function), "__code__", None)
    place = f"{code.co_filename}:{code.co_firstlineno}: " if code else ""
    raise LoadError(
        f"{place}the function takes {signature}, but must take (), (event) or (event, context)"
    )
