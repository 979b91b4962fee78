"""A webhook whose sender signs each body with a shared key, as GitHub does."""

import hmac
import os

from flask import request

# While a key is being rotated, the secret lists the old one and the new one.
KEYS = [key.encode() for key in os.environ["WEBHOOK_KEYS"].split()]


def is_signed(body: bytes, signature: str) -> bool:
    expected = ("sha256=" + hmac.new(key, body, "sha256").hexdigest() for key in KEYS)
    # Unlike ==, compare_digest takes no longer for a guess that begins right.
    return any(hmac.compare_digest(signature.encode(), each.encode()) for each in expected)


def main():
    # The signature is over the bytes that were sent, so check it before anything parses them.
    if not is_signed(request.get_data(), request.headers.get("X-Hub-Signature-256", "")):
        return {"error": "the signature is missing or wrong"}, 401

    event = request.get_json(force=True, silent=True)
    if not isinstance(event, dict) or "action" not in event:
        return {"error": "the body must be a JSON object with an action"}, 400

    print(f"received {event['action']!r}")
    return {"received": event["action"]}
