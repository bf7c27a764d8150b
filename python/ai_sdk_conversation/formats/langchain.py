"""The JSON of LangChain's messages. For its objects, see `integrations.langchain`."""

from ._format import Format

__all__ = ["read", "write"]

_FORMAT = Format("langchain")
read, write = _FORMAT.read, _FORMAT.write
