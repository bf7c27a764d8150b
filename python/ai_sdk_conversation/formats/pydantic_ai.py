"""The JSON of pydantic-ai's messages."""

from ._format import Format

__all__ = ["read", "write"]

_FORMAT = Format("pydantic_ai")
read, write = _FORMAT.read, _FORMAT.write
