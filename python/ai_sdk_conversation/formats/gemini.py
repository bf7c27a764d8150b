"""Gemini's `generateContent`: a request, a reply, or contents alone."""

from ._format import Format

__all__ = ["read", "write"]

_FORMAT = Format("gemini")
read, write = _FORMAT.read, _FORMAT.write
