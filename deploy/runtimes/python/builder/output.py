"""All output goes to stdout.

Fission's builder reads stderr only after stdout ends, so a full stderr would block.
"""

import contextlib
import os


def say(line: str) -> None:
    """Prints a line, and copies it to the file from which Fission shows a running build's log."""
    print(line, flush=True)
    if source := os.environ.get("SRC_PKG"):
        # The builder reports all of stdout in the end.
        with contextlib.suppress(OSError), open(source + ".log", "a", encoding="utf-8") as log:
            print(line, file=log)
