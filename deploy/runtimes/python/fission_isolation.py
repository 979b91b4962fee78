"""Imports a function's own modules under a private name.

Functions that share a process may each have a main.py and a util.py. Each one's `import util`,
at load or at call time, must yield its own.
"""

import builtins
import importlib
import importlib.metadata
import importlib.util
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType


class PrivatePackage:
    """A package whose modules are the files under a root, and the import finder for them."""

    def __init__(self, name: str, root: Path) -> None:
        self._name = name
        self._own_names = own_module_names(root)
        self._builtins = {**vars(builtins), "__import__": self._import}
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(root)]
        sys.modules[name] = importlib.util.module_from_spec(spec)
        sys.meta_path.insert(0, self)

    def import_module(self, name: str) -> ModuleType:
        return importlib.import_module(f"{self._name}.{name}")

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, _target: ModuleType | None = None, /
    ) -> ModuleSpec | None:
        if not fullname.startswith(f"{self._name}."):
            return None
        spec = PathFinder.find_spec(fullname, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = LoaderWithBuiltins(fullname, spec.loader.path, self._builtins)
        return spec

    def _import(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or top not in self._own_names:
            return __import__(name, globals, locals, fromlist or (), level)
        module = __import__(f"{self._name}.{name}", globals, locals, fromlist or ())
        return module if fromlist else self.import_module(top)


class LoaderWithBuiltins(SourceFileLoader):
    def __init__(self, fullname: str, path: str, module_builtins: dict[str, object]) -> None:
        super().__init__(fullname, path)
        self._builtins = module_builtins

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        super().exec_module(module)


def own_module_names(root: Path) -> set[str]:
    """Leaves out what pip installed: libraries with C extensions cannot be renamed."""
    installed = {
        file.parts[0]
        for distribution in importlib.metadata.distributions(path=[str(root)])
        for file in distribution.files or ()
    }
    return {
        entry.name.removesuffix(".py")
        for entry in root.iterdir()
        if entry.name not in installed and (entry.suffix == ".py" or any(entry.rglob("*.py")))
    } - sys.stdlib_module_names
