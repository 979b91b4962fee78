"""Where a function's code is, and how its errors are told in the user's terms."""

import codecs
import importlib
import os
import traceback
from pathlib import Path

LONE_FILE = "the function's file"
OUR_FRAMES = ("<frozen importlib", importlib.__file__, str(Path(__file__).with_name("fission_")))


class LoadError(Exception):
    """A failure that needs no traceback."""


def visible_entries(folder: Path) -> list[Path]:
    return sorted(
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith(".") and entry.name not in ("__MACOSX", "__pycache__")
    )


def check_is_source(file: Path) -> None:
    """Names the causes for which Python would only complain of null bytes."""
    content = file.read_bytes()
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise LoadError(f"{file} is saved as UTF-16; save it as UTF-8")
    if content.startswith(b"PK\x03\x04"):
        raise LoadError(f"{file} is a zip archive; turn off keeparchive in the environment")
    if b"\0" in content:
        raise LoadError(f"{file} holds null bytes; save it as UTF-8 text")


def enclosing_folders(folder: Path) -> list[Path]:
    """Zipping a folder, rather than its contents, puts everything one level down."""
    match visible_entries(folder):
        case [only] if only.is_dir() and not only.is_symlink():
            return [folder, *enclosing_folders(only)]
    return [folder]


class Package:
    """A lone source file, or an unpacked archive."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_lone_file = not path.is_dir()
        self.roots = [path.parent] if self.is_lone_file else enclosing_folders(path)
        # The function's working directory, which is also where the builder installs.
        self.folder = self.roots[-1]

    def holds(self, filename: str) -> bool:
        return Path(filename).is_relative_to(self.path)

    def summary(self) -> str:
        """The first of what the package holds, for a message that says what was not found in it."""
        return ", ".join(entry.name for entry in visible_entries(self.folder)[:20]) or "nothing"

    def describe_error(self, error: BaseException) -> str:
        """The traceback, from the user's first frame on."""
        return self._relativize("".join(self._report(error).format()).rstrip())

    def describe_load_error(self, error: BaseException) -> str:
        """Begins with the file and the line at fault."""
        if isinstance(error, LoadError):
            return self._relativize(str(error))
        report = self._report(error)
        cause = "".join(report.format_exception_only()).rstrip()
        if isinstance(error, SyntaxError) and error.filename and self.holds(error.filename):
            place = f"{error.filename}:{error.lineno}" if error.lineno else error.filename
            headline = f"{place}: {type(error).__name__}: {error.msg}"
        elif frame := self._frame_at_fault(report):
            headline = f"{frame.filename}:{frame.lineno}: {cause}"
        else:
            return self.describe_error(error)
        return self._relativize(f"{headline}\n{''.join(report.format()).rstrip()}")

    def _frame_at_fault(
        self, report: traceback.TracebackException
    ) -> traceback.FrameSummary | None:
        """The innermost frame in the user's own code, or else in what pip installed beside it."""
        from fission_isolation import own_module_names  # slow to import, and seldom needed

        frames = [frame for frame in reversed(report.stack) if self.holds(frame.filename)]
        names = set() if self.is_lone_file else own_module_names(self.folder)
        for frame in frames:
            top = Path(os.path.relpath(frame.filename, self.folder)).parts[0]
            if top.removesuffix(".py") in names:
                return frame
        return frames[0] if frames else None

    def _report(self, error: BaseException) -> traceback.TracebackException:
        report = traceback.TracebackException.from_exception(error)
        pending = [report]
        while pending:
            part = pending.pop()
            frames = [frame for frame in part.stack if not frame.filename.startswith(OUR_FRAMES)]
            # The error of the call itself has passed through Flask, asyncio and the server.
            while part is report and frames and not self.holds(frames[0].filename):
                del frames[0]
            part.stack[:] = frames
            pending += filter(None, (part.__cause__, part.__context__, *(part.exceptions or ())))
        return report

    def _relativize(self, text: str) -> str:
        """Replaces the pod's paths, which mean nothing to the user."""
        if self.is_lone_file:
            text = text.replace(str(self.path), LONE_FILE)
        for root in reversed(self.roots):
            text = text.replace(f"{root}{os.sep}", "")
        return text.replace(str(self.path), ".")
