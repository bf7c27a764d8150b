"""Conversations that lie in a folder store's folder and are none of its threads: archives, and files in subfolders."""

import os
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from .._shared.addresses import SCOPES, is_snapshot_name
from .._shared.sources import is_readable_name
from .._shared.stamps import KEY
from ._errors import StoreException

_SAMPLE = 100


def archives_in(folder: str) -> Iterator[StoreException]:
    """A fault for each, since a copy of the store lacks what a copy of the plain folder had."""
    for parent, folders, files in os.walk(folder):
        is_top = parent == folder
        folders[:] = sorted(name for name in folders if not (name.startswith(".") or (is_top and name == SCOPES)))
        for name in sorted(filter(is_readable_name, files)):
            if not (is_top and is_snapshot_name(name)) and _is_archive(path := os.path.join(parent, name)):
                yield StoreException(
                    f"{path} holds conversations that are no threads of the store: "
                    "move it out of the folder, and restore it into the store if they should be"
                )


def _is_archive(path: str) -> bool:
    """A backup is none: it is a copy already, and may be the very file that is being replaced."""
    from .. import batch

    if not os.path.isfile(path):
        return False
    with closing(batch.scan(path, workers=1)) as records:
        return any(each.conversation and KEY not in each.conversation.extra for each in islice(records, _SAMPLE))
