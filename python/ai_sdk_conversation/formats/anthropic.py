"""Anthropic's Messages: a request with its `system`, a reply, or messages alone."""

from ._format import Format, Read, Write

__all__ = ["read", "write"]

_FORMAT = Format("anthropic")
read: Read = _FORMAT.read
write: Write = _FORMAT.write
