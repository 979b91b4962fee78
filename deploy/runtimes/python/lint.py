"""Parses Python files for fission-lint, which describes the protocol. Nothing in them is run."""

import ast
import base64
import json
import resource
import sys
import warnings
from pathlib import Path

# fission-lint starts Python in isolated mode, which leaves this folder off the path.
sys.path.append(str(Path(__file__).parent))

from fission_outline import Outline

MEMORY_BYTES = 96 << 20


def check(source: bytes) -> dict[str, object]:
    # Not the file's own name, which Python would open to quote the line.
    name = "<source>"
    try:
        # Only the compiler finds errors such as a return outside a function.
        compile(source, name, "exec", dont_inherit=True)
        tree = ast.parse(source, name)
    except SyntaxError as error:
        return {"error": f"{type(error).__name__}: {error.msg}", "line": max(error.lineno or 0, 0)}
    except ValueError as error:
        return {"error": str(error)}
    except (RecursionError, MemoryError):
        return {"error": "the file is nested too deeply or too large to compile"}

    outline = Outline(tree)
    return {
        "functions": sorted(outline.functions),
        "defined": sorted(outline.defined),
        "values": sorted(outline.values),
        "imports": sorted(outline.imports),
        "dynamic": outline.dynamic,
    }


def main() -> None:
    # Past the container's limit, the kernel would end the server too.
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    warnings.simplefilter("ignore")
    print("ready", flush=True)
    for line in sys.stdin.buffer:
        print(json.dumps(check(base64.b64decode(json.loads(line)["source"]))), flush=True)


if __name__ == "__main__":
    main()
