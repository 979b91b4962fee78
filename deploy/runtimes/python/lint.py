"""Parses Python files for fission-lint, which describes the protocol. Nothing in them is run."""

import ast
import base64
import json
import resource
import sys
import warnings
from collections.abc import Iterator

MEMORY_BYTES = 96 << 20
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
LITERALS = (ast.Constant, ast.JoinedStr, ast.Dict, ast.List, ast.Set, ast.Tuple)
# With these, a module can gain names that its text does not show.
REFLECTION = frozenset({"exec", "globals", "locals", "setattr", "vars"})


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

    names = set(possible_functions(tree))
    dynamic = not names.isdisjoint({"*", "__getattr__"})
    for node in ast.walk(tree):
        if isinstance(node, ast.Global):
            names.update(node.names)
        elif isinstance(node, ast.Name) and node.id in REFLECTION:
            dynamic = True
    return {"functions": sorted(names - {"*"}), "dynamic": dynamic}


def possible_functions(tree: ast.Module) -> Iterator[str]:
    """The names that the module's own scope binds to anything but a literal."""
    pending: list[ast.AST] = [tree]
    while pending:
        match node := pending.pop():
            case _ if isinstance(node, FUNCTIONS):
                yield node.name
            case ast.ImportFrom(names=aliases):
                yield from (alias.asname or alias.name for alias in aliases)
            case ast.Assign(targets=[ast.Name()], value=value) if isinstance(value, LITERALS):
                pass
            case ast.Name(id=name, ctx=ast.Store()):
                yield name
            case _:
                pending.extend(ast.iter_child_nodes(node))


def main() -> None:
    # Past the container's limit, the kernel would end the server too.
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    warnings.simplefilter("ignore")
    print("ready", flush=True)
    for line in sys.stdin.buffer:
        print(json.dumps(check(base64.b64decode(json.loads(line)["source"]))), flush=True)


if __name__ == "__main__":
    main()
