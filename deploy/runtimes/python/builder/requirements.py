"""Finds all that decides what pip installs for a requirements.txt."""

import codecs
import hashlib
import os
import platform
import re
import sys
from collections.abc import Iterator
from pathlib import Path

URL = r"(\w+\+)?(https?|ssh)://\S+"
ARCHIVE = r"\.(whl|zip|tar|tgz|tbz|txz|tlz|gz|bz2|xz|lz|lzma)\b"
INCLUDE = re.compile(r"(-r|-c|--requirement|--constraint)[\s=]*(?P<file>[\w./-]+)")
# The lines that surely name nothing in the source. pip has more forms, which are not guessed at.
REMOTE = re.compile(
    rf"""
      (?![^\s;@]*{ARCHIVE}) [a-z0-9][\w.-]* \s* (\[[\w\s,.-]*\])? \s*
      (@ \s* {URL} \s* | [(<>=!~][\w\s<>=!~.*+,()-]*)? (;[^/]*)? (\s* --hash[\s=]+\w+:\w+)*
    | {URL}
    | (\s* (
          (-i|-f|--index-url|--extra-index-url|--find-links) [\s=]* {URL}
        | (--trusted-host|--only-binary|--no-binary) [\s=]+ \S+
        | --pre | --prefer-binary | --require-hashes | --no-index
      ))+
    """,
    re.VERBOSE | re.IGNORECASE,
)


class DependsOnSourceError(Exception):
    """More of the source than its requirements may decide what pip installs."""


def digest_inputs(root: Path) -> str:
    """Returns a digest of the requirements in that folder, of pip's settings and of this Python."""
    settings = sorted(item for item in os.environ.items() if item[0].startswith("PIP_"))
    for name, value in settings:
        if any(not os.path.isabs(word) and os.path.exists(root / word) for word in value.split()):
            raise DependsOnSourceError(f"{name} names a file of the source")
    lines = list(expand(root / "requirements.txt", ()))
    inputs = [lines, settings, sys.version, sys.platform, platform.machine()]
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()


def expand(file: Path, including: tuple[Path, ...]) -> Iterator[str]:
    """Yields the file's lines, each followed by those of the file that it includes, if any."""
    if not file.is_file() or file.resolve() in including:
        raise DependsOnSourceError(f"{file.name} is missing, or includes itself")
    for line in logical_lines(file.read_bytes()):
        if included := INCLUDE.fullmatch(line):
            yield line
            yield from expand(file.parent / included["file"], (*including, file.resolve()))
            yield "# end of the included file"
        elif REMOTE.fullmatch(line):
            yield os.path.expandvars(line)
        else:
            # The line is not quoted, since it may hold a password.
            raise DependsOnSourceError(f"{file.name} has a line that may name a local path")


def logical_lines(content: bytes) -> list[str]:
    """Joins continued lines, and leaves out comments and empty lines."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = "\n".join(content.decode("utf-16" if wide else "utf-8-sig", "replace").splitlines())
    # A backslash does not continue a line that is only a comment.
    text = re.sub(r"(?m)^\s*#.*", "", text).replace("\\\n", "")
    lines = (re.sub(r"\s#.*", "", line).strip() for line in text.split("\n"))
    return [line for line in lines if line]
