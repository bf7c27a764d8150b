"""The marker that names a folder's layout and scope, and finding the scopes below a folder."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .._atomic import Access, atomic_write
from .._shared.addresses import MARKER, SCOPES, is_snapshot_name
from .._shared.native import json_of
from ._contract import Scope
from ._errors import DamagedException, StoreException, require_layout
from ._folder_names import safe_name

LAYOUT = 2


class Marker(NamedTuple):
    layout: int
    scope: Scope


def read_marker(folder: Path) -> Marker | None:
    """Checks the layout. A folder without a marker is just files."""
    try:
        with open(os.path.join(folder, MARKER), "rb", buffering=0) as file:
            marker = json.loads(file.read())
        require_layout(marker["layout"], LAYOUT, str(folder))
        return Marker(marker["layout"], tuple(marker["scope"]))
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError) as error:
        raise DamagedException(f"{folder / MARKER} is damaged; remove it, and it is written anew") from error


def write_marker(folder: Path, scope: Scope) -> None:
    with atomic_write(folder / MARKER, mode=Access.within(folder)) as file:
        file.write(json_of({"layout": LAYOUT, "scope": scope}))


def _children(folder: Path) -> list[Path]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder / SCOPES) as found:
        return [Path(each) for each in found if os.path.isdir(each)]
    return []


def broken_links(folder: Path) -> list[Path]:
    """The links that should lead to the scopes just below, as to a disk that is not mounted."""
    paths = [folder / SCOPES]
    with suppress(OSError):
        paths += sorted(paths[0].iterdir())
    return [path for path in paths if os.path.islink(path) and not os.path.exists(path)]


def walk(top: Path) -> Iterator[Path]:
    """A folder and those of all the scopes below it that can be reached, each once however they are linked."""
    seen, waiting = set(), [top]
    while waiting:
        if (real := os.path.realpath(folder := waiting.pop())) not in seen:
            seen.add(real)
            yield folder
            with suppress(PermissionError):
                waiting += _children(folder)


def scopes_below(folder: Path) -> Iterator[str | StoreException]:
    """The name of each scope just below that holds anything, or what is wrong if it cannot be named or reached."""
    for link in broken_links(folder):
        yield StoreException(f"{link} is a broken link, so the threads behind it cannot be read: mend it or remove it")
    for child in sorted(_children(folder)):
        if any(map(_may_hold_threads, walk(child))):
            yield _name_of(child) or DamagedException(
                f"{child} holds threads, but its scope's name is lost with its {MARKER}: a save in that scope mends it"
            )


def _may_hold_threads(folder: Path) -> bool:
    """A folder that may not be read counts, so that the attempt to list it says so."""
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.scandir(folder / SCOPES).close()
        with os.scandir(folder) as files:
            return any(is_snapshot_name(file) and not file.is_dir() for file in files) or bool(broken_links(folder))
    except OSError as error:
        return not isinstance(error, FileNotFoundError)


def _name_of(child: Path) -> str | None:
    if safe_name(child.name) == child.name:
        return child.name
    # Layout 1 marks only the scopes that were written to, but a marker names the scopes above it too.
    for folder in walk(child):
        with suppress(OSError, StoreException):
            for name in marker.scope if (marker := read_marker(folder)) else ():
                if isinstance(name, str) and safe_name(name) == child.name:
                    return name
    return None
