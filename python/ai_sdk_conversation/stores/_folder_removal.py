"""Removing a folder's threads, and all that is kept about them. The caller holds the folder's lock."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from .._atomic import remove, sync_folder
from ._catalog import Catalog, Entry
from ._folder_damage import claim_of
from ._folder_names import HIDDEN
from ._summary import ConversationSummary


def remove_entries(catalog: Catalog, entries: Sequence[Entry], keys: Collection[str | None]) -> None:
    """`entries` are in order of precedence, and `keys` name their threads. A file that may be another's stays."""
    with catalog.seal.changing():
        # The file that counts goes last, so that a crash does not bring an older copy to light.
        for entry in reversed(entries):
            if entry.is_certain:
                remove(catalog.path(entry.name))
    for entry in entries:
        catalog.times.forget(entry.name)
    _remove_leftovers(catalog, keys)
    sync_folder(catalog.folder)


def remove_threads(catalog: Catalog, before: datetime | None) -> tuple[int, list[str]]:
    """Removes all, or those older than `before`. Returns how many, and the files that may hold one and were left."""
    entries = [entry for entry in catalog.refresh() if not entry.is_unrelated]
    counting = {entry.key: entry for entry in reversed(entries)}
    if before:
        dated = ((key, entry.summary) for key, entry in counting.items())
        keys = {key for key, each in dated if isinstance(each, ConversationSummary) and each.updated_at < before}
    else:
        keys = set(counting)
        for time_file in Path(catalog.times.folder).glob("*"):
            remove(time_file)
    doomed = [entry for entry in entries if entry.key in keys]
    remove_entries(catalog, doomed, keys)
    left = [catalog.path(entry.name) for entry in doomed if not entry.is_certain]
    return sum(counting[key].is_certain for key in keys), left


def _remove_leftovers(catalog: Catalog, keys: Collection[str | None]) -> None:
    """A writer that was killed leaves its unfinished file, which may hold the text that is being deleted."""
    for path in Path(catalog.path(HIDDEN)).glob(".aiconv-*.tmp"):
        remove(path)
    # Those beside the snapshots come from `dump` or an older release. One may still be in use, as `dump` takes no lock.
    for path in map(Path, map(catalog.path, catalog.leftovers)):
        with suppress(OSError), path.open("rb") as file:
            is_abandoned = path.stat().st_ctime < time.time() - 60
            if is_abandoned or claim_of(path.name, file.read(1 << 16), None).key in keys:
                file.close()
                remove(path)
