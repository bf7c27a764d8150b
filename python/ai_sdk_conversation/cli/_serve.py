"""`aiconv serve`."""

import argparse
import os
import sys
from collections import Counter
from contextlib import ExitStack
from typing import Any

from .. import batch
from .._shared import addresses
from .._shared.extras import needs_extra
from .._shared.names import AUTO, OWN
from . import _filter
from ._batch import BadRecords, add_format_option, say_formats
from ._list import add_scope_option
from ._terminal import BAD_DATA, CANNOT_RUN, Commands, complain, harmless

_NAMED = 10


def register(commands: Commands) -> None:
    description = "Show conversations in a browser, on this machine only. With --responder it is a live chat."
    parser = commands.add_parser("serve", help="show conversations in a browser", description=description)
    parser.add_argument("source", metavar="SOURCE", help="a store, a folder, or a file in any format")
    add_scope_option(parser)
    add_format_option(parser)
    parser.add_argument("--responder", metavar="MODULE:FUNCTION", help="the async function that writes the replies")
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="0 picks a free one (default: 8000)")
    _filter.add_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    with needs_extra("web", "aiconv serve"):
        from ..web import Archive, UnsavedException, serve
    from . import _stores

    if not 0 <= arguments.port <= 65535:
        raise ValueError("--port must be from 0 to 65535")
    source, respond = arguments.source, arguments.responder and _responder(arguments.responder)
    is_store = addresses.is_store(source) or ((respond or arguments.scope) and addresses.can_be_store(source))
    if (respond or arguments.scope) and not is_store:
        raise ValueError(f"{source}: --responder and --scope need a store, such as chats.db or a folder")
    if is_store and arguments.format not in (OWN, AUTO):
        raise ValueError("a store holds snapshots, so --from does not apply to it")
    if is_store and _filter.filter_of(arguments):
        raise ValueError("the flags that select apply to files: a store is shown whole")
    name = os.path.basename(addresses.shown(source).rstrip("/"))

    def announce(url: str) -> None:
        print(harmless(f"Serving {addresses.shown(source)}{'' if respond else ', read-only,'} at {url}"), flush=True)

    with ExitStack() as stack:
        if is_store:
            store: Any = stack.enter_context(_stores.opened(source, arguments.scope, must_exist=not respond))
            if not store.list(limit=1):
                _stores.point_to_scopes(store)
        else:
            store = Archive()
            if bad := _fill(store, arguments):
                if not store.list(limit=1):
                    return BAD_DATA
                name += f" ({bad:,} bad left out)"
        try:
            return 128 + serve(store, " / ".join([name, *(arguments.scope or ())]), respond, arguments.port, announce)
        except UnsavedException as error:
            complain(str(error))
            return CANNOT_RUN


def _fill(archive: Any, arguments: argparse.Namespace) -> int:
    """Returns how many records were bad."""
    bad, by_format, say_bad = 0, Counter[str](), BadRecords(complain)
    for record in batch.scan(arguments.source, where=_filter.filter_of(arguments), format=arguments.format):
        if record.conversation is not None:
            archive.add(record)
            by_format[record.format] += 1
        elif (bad := bad + 1) <= _NAMED:
            say_bad(record)
    say_formats(arguments, by_format)
    if bad:
        complain(f"bad records left out: {bad:,}")
    return bad


def _responder(name: str) -> Any:
    import pkgutil

    if ":" not in name:
        raise ValueError(f"--responder takes MODULE:FUNCTION, not {name!r}")
    sys.path.insert(0, os.getcwd())
    try:
        respond = pkgutil.resolve_name(name)
    except Exception as error:  # importing runs the app's own code
        raise ValueError(f"--responder {name}: {type(error).__name__}: {error}") from error
    if not callable(respond):
        raise ValueError(f"--responder {name} is not a function")
    return respond
