"""The `messages` of the Anthropic Messages API, with whatever stands beside them."""

from ._read import read
from ._write import write

__all__ = ["read", "write"]
