"""Finds and imports the function that an entry point names, or explains why it cannot."""

import codecs
import importlib
import importlib.util
import sys
import traceback
import uuid
from collections.abc import Callable
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any


class LoadError(Exception):
    """A failure that needs no traceback."""


def load(filepath: Path, entry_point: str, shared: bool) -> Callable[..., Any]:
    """Loads `module.function` from a lone source file or an unpacked archive."""
    module_name, _, function_name = (entry_point or "main").rpartition(".")
    importlib.invalidate_caches()
    if filepath.is_dir():
        module = import_from_tree(filepath, module_name or "main", shared)
    else:
        module = import_file(filepath, private_name() if shared else "main")

    function: object = getattr(module, function_name, None)
    if not callable(function):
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


def import_from_tree(tree: Path, name: str, shared: bool) -> ModuleType:
    roots = enclosing_folders(tree)
    root = next((root for root in roots if holds_module(root, name)), None)
    if root is None:
        names = ", ".join(entry.name for entry in visible_entries(roots[-1])[:20]) or "nothing"
        raise LoadError(f'no file matches the module "{name}"; the package holds: {names}')
    if (file := root / f"{name.replace('.', '/')}.py").is_file():
        check_is_source(file)

    # The builder installs requirements in the innermost folder.
    if not shared or any(roots[-1].glob("*.dist-info")):
        sys.path.append(str(roots[-1]))
    if shared or is_taken(name.partition(".")[0], root):
        from fission_isolation import PrivatePackage  # slow to import, and seldom needed

        return PrivatePackage(private_name(), root).import_module(name)
    sys.path.insert(0, str(root))
    return importlib.import_module(name)


def visible_entries(folder: Path) -> list[Path]:
    return sorted(
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith(".") and entry.name not in ("__MACOSX", "__pycache__")
    )


def enclosing_folders(folder: Path) -> list[Path]:
    """Zipping a folder, rather than its contents, puts everything one level down."""
    match visible_entries(folder):
        case [only] if only.is_dir() and not only.is_symlink():
            return [folder, *enclosing_folders(only)]
    return [folder]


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


def check_is_source(file: Path) -> None:
    """Names the causes for which Python would only complain of null bytes."""
    with file.open("rb") as source:
        start = source.read(4)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise LoadError(f"{file} is saved as UTF-16; save it as UTF-8")
    if start == b"PK\x03\x04":
        raise LoadError(f"{file} is a zip archive; turn off keeparchive in the environment")


def describe_load_error(error: BaseException) -> str:
    """The interpreter's message, without the frames of importlib and of this runtime."""
    if isinstance(error, LoadError):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    hidden = ("<frozen importlib", importlib.__file__, str(Path(__file__).with_name("fission_")))
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(hidden)]
    return "".join(report.format()).rstrip()
