"""The conversation snapshots of Bit.BlazorUI.AI."""

from ._format import Format, Read, Write

__all__ = ["read", "write"]

_FORMAT = Format("bit")
read: Read = _FORMAT.read
write: Write = _FORMAT.write
