"""Takes what pip installed from an earlier build's result, if it would have the same inputs.

A build that may be reused leaves a record at the top of its result. Fission then unpacks that
result beside a later source. Dependencies share their folder with the code, so the record says
which entries are pip's.
"""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

RECORD = ".fission-dependencies.json"


@dataclass
class Installation:
    """What pip has put into a project's folder."""

    # The entries at the top of the folder that are pip's.
    names: list[str]
    # Those that pip had too, but that the source's own entries of the same names kept out.
    shadowed: list[str]


def move_in(folder: Path, names: list[str], root: Path) -> Installation:
    """Moves those entries of the folder into root, where nothing is replaced."""
    shadowed = [name for name in names if os.path.lexists(root / name)]
    moved = [name for name in names if name not in shadowed]
    for name in moved:
        (folder / name).rename(root / name)
    return Installation(moved, shadowed)


def digest_entries(folder: Path, names: list[str]) -> str:
    """Returns a digest that tells if anything has changed the entries since they were installed."""
    digest = hashlib.sha256()
    for name in sorted(names):
        for file in [folder / name, *sorted((folder / name).rglob("*"))]:
            if not file.is_dir():
                with file.open("rb") as content:
                    digest.update(hashlib.file_digest(content, "sha256").digest())
                digest.update(os.fsencode(file.relative_to(folder)) + b"\0")
    return digest.hexdigest()


def record(target: Path, root: Path, inputs: str, installation: Installation) -> None:
    """Notes in the result from which inputs its dependencies were installed."""
    content = {
        "inputs": inputs,
        "root": str(root.relative_to(target)),
        "installed": digest_entries(root, installation.names),
        **asdict(installation),
    }
    (target / RECORD).write_text(json.dumps(content))


def reuse(earlier: Path, root: Path, inputs: str) -> Installation | None:
    """Moves the dependencies from the earlier result into root, if they had the same inputs."""
    try:
        recorded = json.loads((earlier / RECORD).read_bytes())
        folder, names = earlier / recorded["root"], recorded["names"]
        if (
            recorded["inputs"] != inputs
            # The earlier result lacks these, and so this source must keep them out too.
            or not all(os.path.lexists(root / name) for name in recorded["shadowed"])
            or recorded["installed"] != digest_entries(folder, names)
        ):
            return None
    except (OSError, ValueError, LookupError, TypeError):
        # An earlier result that is missing or broken only means an install.
        return None
    installation = move_in(folder, names, root)
    installation.shadowed += recorded["shadowed"]
    return installation
