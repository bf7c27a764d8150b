"""The conversation snapshots of Bit.BlazorUI.AI."""

from ._format import Format

__all__ = ["read", "write"]

_FORMAT = Format("bit")
read, write = _FORMAT.read, _FORMAT.write
