"""A row of a ShareGPT dataset."""

from ._format import Format, Read, Write

__all__ = ["read", "write"]

_FORMAT = Format("sharegpt")
read: Read = _FORMAT.read
write: Write = _FORMAT.write
