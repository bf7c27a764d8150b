"""Writing a file under another name, so that it can be judged before it replaces anything."""

import filecmp
import os
from collections.abc import Iterator
from contextlib import contextmanager

from .._atomic import PRIVATE, Access, atomic_write, descriptor_named, remove, replace, sync_folder
from .sources import suffixes


@contextmanager
def drafted(target: str) -> Iterator[str]:
    """Yield the name of a hidden, empty file to replace. If the block succeeds, that file becomes `target`.

    The draft has the target's suffixes and its access, or is private if the target is new. A stream has no draft.
    """
    is_new = not os.path.exists(target)
    if (
        target == "-"
        or descriptor_named(target)
        or not (os.path.basename(target) if is_new else os.path.isfile(target))
    ):
        yield target
        return
    real = os.path.realpath(target)
    draft = os.path.join(os.path.dirname(real), f".aiconv-{os.urandom(8).hex()}{''.join(suffixes(target))}")
    try:
        with atomic_write(draft, mode=PRIVATE if is_new else Access.of(real)):
            pass
        # The draft may be ours to write where the target is not.
        if not is_new:
            os.close(os.open(target, os.O_WRONLY))
        yield draft
        replace(draft, real)
        sync_folder(os.path.dirname(real))
    except OSError as error:
        if error.filename != draft:
            raise
        raise OSError(error.errno, error.strerror, target) from None
    except ValueError as error:
        error.args = tuple(each.replace(draft, target) if isinstance(each, str) else each for each in error.args)
        raise
    finally:
        remove(draft)


def would_replace(draft: str, target: str) -> bool:
    """Whether the target holds anything other than what the draft holds."""
    if draft == target or not os.path.exists(target):
        return False
    return os.path.getsize(target) > 0 and not filecmp.cmp(draft, target, shallow=False)
