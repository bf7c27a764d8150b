"""A row of a ShareGPT dataset."""

from ._format import Format

__all__ = ["read", "write"]

_FORMAT = Format("sharegpt")
read, write = _FORMAT.read, _FORMAT.write
