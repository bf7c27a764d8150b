"""A store's threads as one file of snapshots."""

import os
from collections.abc import Iterator

from .. import Conversation
from .._shared.addresses import is_snapshot_name, is_store, refuse_to_replace_store
from .._shared.drafts import drafted, would_replace
from .._shared.stamps import stamped
from ._contract import ConversationStore, Store
from ._errors import StoreException
from ._transfer import Account, IncompleteException, TransferReport, require_store, threads_of


def backup(store: ConversationStore, target: str | os.PathLike[str], *, allow_empty: bool = False) -> TransferReport:
    """Write the threads of a store or a view, and of every scope below it, to one file with their scopes and times.

    The name decides the container and the compression, as in `batch.write`. A new file is private to its owner.
    If a thread cannot be read, IncompleteException is raised after the others were, and only a new file is written.
    A scope that does not exist raises StoreException. So does an empty backup that would replace an earlier one,
    unless `allow_empty` is set.
    """
    from .. import batch

    require_store(store)
    name, account = os.fspath(target), Account()
    real = os.path.realpath(name)
    refuse_to_replace_store(name)
    if is_snapshot_name(real) and is_store(os.path.dirname(real)):
        raise ValueError(f"{name} would be part of a store: write the backup to a .jsonl file")
    # A store that uses no scopes has no tenants to keep apart, so its backup may go into any view.
    view = store._scope if isinstance(store, Store) and (store._scope or store.scopes()) else None

    def records() -> Iterator[Conversation]:
        for thread in threads_of(store, account.faults):
            account.count(thread)
            yield stamped(thread._replace(view=view))

    with drafted(name) as draft:
        batch.write(records(), draft)
        if account.faults and would_replace(draft, name):
            raise IncompleteException(
                f"{name} was left as it is, since it may hold the only good copy of what cannot be read; "
                f"back up to a new name. Of {len(account.faults):,} faults the first is: {account.faults[0]}",
                TransferReport(0, 0),
                tuple(account.faults),
            )
        if not (account.written or allow_empty) and would_replace(draft, name):
            raise StoreException(
                f"{name} was left as it is, since the store is empty; "
                "to empty the file too, pass allow_empty=True, or --allow-empty to aiconv"
            )
    return account.report()
