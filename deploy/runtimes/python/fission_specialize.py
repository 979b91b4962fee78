"""What the agent's specialize request holds: the code, a credential and variables."""

import contextlib
import hmac
import json
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

VARIABLE_NAME = re.compile(r"[-._a-zA-Z0-9]+")


class MalformedError(Exception):
    """Its message never quotes the request, which holds secrets."""


@dataclass(frozen=True, repr=False)
class Credential:
    """Lets the router and this pod prove themselves to each other.

    The methods take a header's value, whose characters are its bytes.
    """

    key: bytes
    token: bytes

    def proof(self, challenge: str) -> str:
        return hmac.digest(self.key, challenge.encode("latin-1"), "sha256").hex()

    def admits(self, token: str) -> bool:
        return hmac.compare_digest(token.encode("latin-1"), self.token)


@dataclass(frozen=True)
class LoadRequest:
    path: Path
    entry_point: str
    # Set when the environment lets functions share a pod.
    shared_uid: str | None
    credential: Credential | None
    variables: dict[str, str] = field(repr=False)


def read_load_request(content: bytes, v1_code_path: Path | None) -> LoadRequest:
    """The path is given for version 1, whose request names no code and may be empty."""
    try:
        body = json.loads(content) if content or not v1_code_path else {}
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise MalformedError("a specialize request must be a JSON object")
    credential = read_credential(body.get("credential"))
    variables = read_variables(body.get("variables"))
    if v1_code_path:
        return LoadRequest(v1_code_path, "", None, credential, variables)

    filepath, entry_point = body.get("filepath"), body.get("functionName", "")
    if not (filepath and isinstance(filepath, str) and isinstance(entry_point, str)):
        raise MalformedError("a specialize request needs the strings filepath and functionName")
    path = Path(filepath).absolute()
    metadata = body.get("FunctionMetadata")
    uid = metadata.get("uid") if isinstance(metadata, dict) else None
    shared = isinstance(uid, str) and uid and path.name.startswith(uid)
    if shared and variables:
        raise MalformedError("functions that share a pod cannot have variables")
    return LoadRequest(path, entry_point, uid if shared else None, credential, variables)


def read_credential(value: object) -> Credential | None:
    match value:
        case None:
            return None
        case {"key": str(key), "token": str(token)} if key and token:
            return Credential(key.encode(), token.encode())
    raise MalformedError("a credential needs the strings key and token")


def read_variables(variables: object) -> dict[str, str]:
    if variables is None:
        return {}
    if isinstance(variables, dict) and all(
        VARIABLE_NAME.fullmatch(name) and isinstance(value, str) and "\0" not in value
        for name, value in variables.items()
    ):
        return variables
    raise MalformedError(
        "variables must map names of letters, digits, '-', '.' and '_' to strings without NUL"
    )


@contextlib.contextmanager
def variables_set(variables: dict[str, str]) -> Iterator[None]:
    """Sets the variables for good, unless the block fails."""
    before = {name: os.environ.get(name) for name in variables}
    try:
        os.environ.update(variables)
        time.tzset()  # the C library reads TZ only when told to
        yield
    except BaseException:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        time.tzset()
        raise
