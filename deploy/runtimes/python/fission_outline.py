"""Tells what a module defines and imports, without running it.

The runtime and lint.py share it, so that they agree.
"""

import ast
from collections.abc import Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
LITERALS = (ast.Constant, ast.JoinedStr, ast.Dict, ast.List, ast.Set, ast.Tuple)
# With these, a module can gain names that its text does not show.
REFLECTION = frozenset({"exec", "globals", "locals", "setattr", "vars"})


class Outline:
    """cmd/fission-lint describes the attributes."""

    def __init__(self, tree: ast.Module) -> None:
        self.functions: set[str] = set()
        self.defined: set[str] = set()
        self.values: set[str] = set()
        self.imports: set[str] = set()
        self._read_top_level(tree)
        self.dynamic = not self.functions.isdisjoint({"*", "__getattr__"})
        self.functions.discard("*")
        for node in ast.walk(tree):
            self.imports.update(name.partition(".")[0] for name in imported_modules(node))
            if isinstance(node, ast.Global):
                self.functions.update(node.names)
            elif isinstance(node, ast.Name) and node.id in REFLECTION:
                self.dynamic = True
        self.values -= self.functions

    def _read_top_level(self, tree: ast.Module) -> None:
        pending: list[ast.AST] = [tree]
        while pending:
            match node := pending.pop():
                case _ if isinstance(node, FUNCTIONS):
                    self.functions.add(node.name)
                    if not node.name.startswith("_"):
                        self.defined.add(node.name)
                case ast.ImportFrom(names=aliases):
                    self.functions.update(alias.asname or alias.name for alias in aliases)
                case ast.Assign(targets=[ast.Name(id=name)]) if isinstance(node.value, LITERALS):
                    self.values.add(name)
                case ast.ClassDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
                    self.functions.add(name)
                case _:
                    pending.extend(ast.iter_child_nodes(node))


def imported_modules(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Import(names=aliases) | ast.ImportFrom(module=None | "src", names=aliases):
            yield from (alias.name.removeprefix("src.") for alias in aliases)
        case ast.ImportFrom(module=str(module)):
            yield module.removeprefix("src.")
