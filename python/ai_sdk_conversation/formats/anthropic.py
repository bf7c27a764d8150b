"""Anthropic's Messages: a request with its `system`, a reply, or messages alone."""

from ._format import Format

__all__ = ["read", "write"]

_FORMAT = Format("anthropic")
read, write = _FORMAT.read, _FORMAT.write
