"""What a folder store calls its files."""

import hashlib
import re

from .._shared.text import encoded

LOCK = ".aiconv-lock"
HIDDEN = ".aiconv"
"""The folder of a scope's times, its seal and its unfinished writes."""

_PLAIN = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,99}", re.ASCII)


def safe_name(name: str) -> str:
    """A file name that is this name's alone on any file system, also one that ignores case."""
    if _PLAIN.fullmatch(name):
        return name
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40]
    return f"{slug}~{hashlib.sha256(encoded(name)).hexdigest()[:32]}"
