"""Starts the runtime. The other modules are named fission_* to leave plain names to functions."""

import logging
import os
import sys

from fission_app import Runtime
from fission_http import serve
from fission_output import tag_output


def main() -> None:
    tag_output()
    logging.basicConfig(stream=sys.stdout, level=logging.INFO, format="%(levelname)s %(message)s")
    # Cached bytecode is matched by size and second, so it could outlive a reloaded function.
    sys.dont_write_bytecode = True

    serve(
        Runtime(v1_code_path=os.environ.get("V1_CODE_PATH") or "/userfunc/user"),
        port=int(os.environ.get("PORT") or 8888),
        threads=int(os.environ.get("WSGI_THREADS") or 32),
    )
    # A normal exit would wait for any thread that the function left running.
    os._exit(0)


if __name__ == "__main__":
    main()
