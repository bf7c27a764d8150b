"""The JSON of LangChain's messages."""

from ._format import Format

__all__ = ["read", "write"]

_FORMAT = Format("langchain")
read, write = _FORMAT.read, _FORMAT.write
