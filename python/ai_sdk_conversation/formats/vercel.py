"""The UI messages of the Vercel AI SDK."""

from ._format import Format

__all__ = ["read", "write"]

_FORMAT = Format("vercel")
read, write = _FORMAT.read, _FORMAT.write
