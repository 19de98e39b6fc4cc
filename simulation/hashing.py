"""The content hash behind every cache key."""

import hashlib
import json


def compute_hash(*parts: object) -> str:
    """Return a stable 32-digit hash of `parts`, which are JSON-like values and bytes."""
    text = json.dumps(parts, sort_keys=True, default=lambda blob: hashlib.sha256(blob).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()[:32]
