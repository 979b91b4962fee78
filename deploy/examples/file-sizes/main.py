"""Writes the query's number of bytes for people to read."""

import humanize
from flask import request


def main():
    size = request.args.get("bytes", type=int)
    if size is None or not 0 <= size < 2**64:
        return {"error": "give a number of bytes, as in ?bytes=1024"}, 400
    return {
        "binary": humanize.naturalsize(size, binary=True),
        "decimal": humanize.naturalsize(size),
    }
