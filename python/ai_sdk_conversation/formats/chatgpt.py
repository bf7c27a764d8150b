"""One conversation of a ChatGPT export. Only what was read from one can be written to it."""

from ._format import Format

__all__ = ["read", "write"]

_FORMAT = Format("chatgpt")
read, write = _FORMAT.read, _FORMAT.write
