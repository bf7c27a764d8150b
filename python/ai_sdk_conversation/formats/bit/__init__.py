"""The conversation snapshots of Bit.BlazorUI.AI."""

from ._read import read
from ._write import write

__all__ = ["read", "write"]
