"""Stores as the sources and targets of commands."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .. import stores
from .._shared.addresses import shown
from .._shared.text import quoted
from ._terminal import complain

_NAMED = 5


@contextmanager
def opened(name: str, scope: Sequence[str] | None, *, must_exist: bool = True) -> Iterator[stores.ScopedStore]:
    """The view of this scope. With `must_exist`, a missing store or scope is an error."""
    # The commands name the damaged files themselves.
    log = logging.getLogger(stores.__name__)
    log.addHandler(silence := logging.NullHandler())
    try:
        with stores.open_store(name, create=not must_exist) as root:
            view: stores.ScopedStore = root
            for level in scope or ():
                above, view = view, view.scoped(level)
                if must_exist and not (view.list(limit=1) or view.scopes() or view.faults()):
                    others = f"; there is {scope_options(above)}" if above.scopes() else ""
                    raise ValueError(f"{shown(name)}: the scope {quoted(level)} does not exist{others}")
            yield view
    except stores.StoreException as error:
        raise OSError(str(error)) from error
    finally:
        log.removeHandler(silence)


def point_to_scopes(view: stores.ScopedStore) -> None:
    """For a view that has no thread of its own."""
    if view.scopes():
        complain(f"the conversations are in the scopes below: add {scope_options(view)}")


def scope_options(view: stores.ScopedStore) -> str:
    """The options that lead to the first few scopes below a view."""
    names = view.scopes()
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(f"--scope {quoted(name)}" for name in names[:_NAMED]) + more
