"""Gemini's `generateContent`: a request, a reply, or contents alone."""

from ._format import Format, Read, Write

__all__ = ["read", "write"]

_FORMAT = Format("gemini")
read: Read = _FORMAT.read
write: Write = _FORMAT.write
