"""One conversation of a ChatGPT export. Only what was read from one can be written to it."""

from ._format import Format, Read, Write

__all__ = ["read", "write"]

_FORMAT = Format("chatgpt")
read: Read = _FORMAT.read
write: Write = _FORMAT.write
