"""The JSON of LangChain's messages."""

from ._format import Format, Read, Write

__all__ = ["read", "write"]

_FORMAT = Format("langchain")
read: Read = _FORMAT.read
write: Write = _FORMAT.write
