"""The JSON of pydantic-ai's messages."""

from ._format import Format, Read, Write

__all__ = ["read", "write"]

_FORMAT = Format("pydantic_ai")
read: Read = _FORMAT.read
write: Write = _FORMAT.write
