"""The UI messages of the Vercel AI SDK."""

from ._format import Format, Read, Write

__all__ = ["read", "write"]

_FORMAT = Format("vercel")
read: Read = _FORMAT.read
write: Write = _FORMAT.write
