"""Finds the obvious handler of a function that lacks main.main. doc/runtimes.md has the rule.

Files are parsed to choose among them, and not run: one may be a script that empties a database.
"""

import ast
import re
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from fission_outline import Outline
from fission_package import LoadError, Package, check_is_source, visible_entries

USUAL_NAMES = frozenset({"handler", "main"})
TEST_OR_SETTINGS = re.compile(r"test_.*|.*_test|tests|conftest|setup|_.*")


def find_main_module(package: Package) -> str:
    files = own_sources(package)
    usual = [file for file in files if file.stem == "main"]
    if usual or len(files) == 1:
        return module_name(package, (usual or files)[0])

    outlines = {file: outline_of(file) for file in files}
    helpers = {name for file in files for name in outlines[file].imports - {file.stem}}
    likely = [file for file in files if outlines[file].defined & USUAL_NAMES]
    match likely or [file for file in files if file.stem not in helpers]:
        case [only] if only.stem not in helpers:
            return module_name(package, only)
    raise no_handler(package, None, [])


def find_obvious_function(package: Package, module: ModuleType) -> Callable[..., Any]:
    file = Path(module.__file__ or "")
    members: dict[str, Callable[..., Any]] = vars(module)
    # The source tells the module's own functions from imported ones, whatever decorates them.
    own = outline_of(file).defined if package.is_lone_file or file.suffix == ".py" else set()
    usual = USUAL_NAMES & members.keys()
    functions = sorted(name for name in own | usual if callable(members.get(name)))
    # A `main` that is no function is a mistake, and no other function takes its place.
    match [name for name in functions if name in usual or not usual]:
        case [only]:
            return members[only]
    raise no_handler(package, file, functions)


def no_handler(package: Package, main_file: Path | None, functions: list[str]) -> LoadError:
    """Lists the main file's functions or, if it has none, those of the other files."""
    if main_file and functions:
        by_file = {main_file: functions}
    else:
        others = (file for file in own_sources(package) if file != main_file)
        by_file = {file: sorted(outline_of(file).defined) for file in others}
    names = [f"{module_name(package, file)}.{name}" for file in by_file for name in by_file[file]]
    if names:
        return LoadError(
            "cannot tell which function is the handler; "
            f"set the entry point to one of: {', '.join(names[:20])}"
        )
    if main_file:
        return LoadError(f"found no handler: {main_file} defines no function")
    return LoadError(
        "found no handler: no file at the top or in src defines a function; "
        f"the package holds: {package.summary()}"
    )


def own_sources(package: Package) -> list[Path]:
    """The files that may hold the handler: those at the top, or else in src. Tests come last."""
    if package.is_lone_file:
        return [package.path]
    installed = {
        line.partition(",")[0]
        for record in package.folder.glob("*.dist-info/RECORD")
        for line in record.read_text(errors="replace").splitlines()
    }
    top = [file for file in modules_in(package.folder) if file.name not in installed]
    for files in (top, modules_in(package.folder / "src")):
        if own := [file for file in files if not TEST_OR_SETTINGS.fullmatch(file.stem)]:
            return own
    return top


def modules_in(folder: Path) -> list[Path]:
    """Leaves out a file such as app.old.py, which no entry point can name."""
    entries = visible_entries(folder) if folder.is_dir() else []
    return [entry for entry in entries if entry.suffixes == [".py"] and entry.is_file()]


def module_name(package: Package, file: Path) -> str:
    if package.is_lone_file:
        return "main"
    root = next(root for root in reversed(package.roots) if file.is_relative_to(root))
    return ".".join(file.relative_to(root).with_suffix("").parts)


def outline_of(file: Path) -> Outline:
    """A syntax error fails the load, because the handler may be in that file."""
    check_is_source(file)
    return Outline(ast.parse(file.read_bytes(), file))
