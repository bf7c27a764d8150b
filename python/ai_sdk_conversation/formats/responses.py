"""OpenAI's Responses: a request, a reply, or items alone."""

from ._format import Format

__all__ = ["read", "write"]

_FORMAT = Format("responses")
read, write = _FORMAT.read, _FORMAT.write
