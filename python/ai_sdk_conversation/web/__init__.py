"""The page behind `aiconv serve`. The command is public, and these names and routes are not."""

from ._archive import Archive
from ._server import UnsavedException, serve

__all__ = ["Archive", "UnsavedException", "serve"]
