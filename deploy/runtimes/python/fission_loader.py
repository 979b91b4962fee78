"""Finds and imports the function that an entry point names, or explains why it cannot."""

import importlib
import importlib.util
import sys
import uuid
from collections.abc import Callable
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import flask

from fission_obvious import find_main_module, find_obvious_function
from fission_package import LoadError, Package, check_is_source

IMAGE_LIBRARIES = str(Path(flask.__file__).parent.parent)
# The console stores the second for a function that was given none.
DEFAULT_ENTRY_POINTS = ("", "main.main")


def load(package: Package, entry_point: str, shared: bool) -> Callable[..., Any]:
    """Loads `module.function`. After a failure, another load finds nothing of this one."""
    search_path = sys.path.copy()
    importlib.invalidate_caches()
    try:
        return find_function(package, entry_point, shared)
    except BaseException:
        sys.path[:] = search_path
        forget_modules(package)
        raise


def forget_modules(package: Package) -> None:
    """Keeps what pip installed: a library with a C extension cannot be imported twice."""
    from fission_isolation import own_module_names  # slow to import, and seldom needed

    own = {"main"} if package.is_lone_file else set().union(*map(own_module_names, package.roots))
    for name, module in sys.modules.copy().items():
        if name.partition(".")[0] in own and package.holds(getattr(module, "__file__", "") or ""):
            del sys.modules[name]


def find_function(package: Package, entry_point: str, shared: bool) -> Callable[..., Any]:
    module_name, _, function_name = (entry_point or "main").rpartition(".")
    is_default = entry_point in DEFAULT_ENTRY_POINTS
    if package.is_lone_file:
        module = import_file(package.path, private_name() if shared else "main")
    elif is_default and not any(holds_module(root, "main") for root in package.roots):
        module = import_from_tree(package, [package.folder], find_main_module(package), shared)
        return find_obvious_function(package, module)
    else:
        module = import_from_tree(package, package.roots, module_name or "main", shared)

    function: object = getattr(module, function_name, None)
    if not callable(function):
        if is_default:
            return find_obvious_function(package, module)
        names = [
            name
            for name, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == module.__name__
        ]
        raise LoadError(
            f'{module.__file__ or module_name} has no function "{function_name}"; '
            f"it defines: {', '.join(names) or 'none'}"
        )
    return function


def private_name() -> str:
    return f"function_{uuid.uuid4().hex}"


def import_file(file: Path, name: str) -> ModuleType:
    check_is_source(file)
    loader = SourceFileLoader(name, str(file))
    spec = importlib.util.spec_from_file_location(name, file, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def import_from_tree(package: Package, roots: list[Path], name: str, shared: bool) -> ModuleType:
    root = next((root for root in roots if holds_module(root, name)), None)
    if root is None:
        raise LoadError(
            f'no file matches the module "{name}"; the package holds: {package.summary()}'
        )
    if (file := root / f"{name.replace('.', '/')}.py").is_file():
        check_is_source(file)

    # The builder installs requirements in the innermost folder. They go before the image's.
    if not shared or any(roots[-1].glob("*.dist-info")):
        sys.path.insert(sys.path.index(IMAGE_LIBRARIES), str(roots[-1]))
    if shared or is_taken(name.partition(".")[0], root):
        from fission_isolation import PrivatePackage  # slow to import, and seldom needed

        return PrivatePackage(private_name(), root).import_module(name)
    sys.path.insert(0, str(root))
    return importlib.import_module(name)


def holds_module(root: Path, name: str) -> bool:
    *packages, leaf = name.split(".")
    spec = PathFinder.find_spec(leaf, [str(root.joinpath(*packages))])
    return spec is not None and spec.origin is not None


def is_taken(name: str, root: Path) -> bool:
    """Whether importing the name would yield another module, as for a function in email.py."""
    if name in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(name), "__file__", None)
    return file is not None and not Path(file).is_relative_to(root)
