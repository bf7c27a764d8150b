"""`aiconv list`."""

import argparse
import json
from dataclasses import asdict
from datetime import datetime

from ._terminal import BAD_DATA, OK, Commands, complain, harmless


def add_scope_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scope", action="append", metavar="NAME", help="a scope of the store; repeat it to nest")


def register(commands: Commands) -> None:
    description = "List a store's conversations, newest first, grouped by how recent they are."
    parser = commands.add_parser("list", help="list a store's conversations", description=description)
    parser.add_argument("store", metavar="STORE", help="a folder, a SQLite file, or a postgresql:// URL")
    add_scope_option(parser)
    parser.add_argument("--limit", type=int, metavar="N", help="only the newest N")
    parser.add_argument("--json", action="store_true", help="print the groups as JSON")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from .. import stores
    from . import _stores

    with _stores.opened(arguments.store, arguments.scope) as store:
        groups = stores.group_by_recency(store.list(limit=arguments.limit), now=datetime.now())
        faults = list(store.faults())
        if not groups:
            _stores.point_to_scopes(store)
    if arguments.json:
        fields = [{"label": label, "conversations": list(map(asdict, summaries))} for label, summaries in groups]
        print(json.dumps(fields, indent=2, default=datetime.isoformat))
    else:
        for label, summaries in groups:
            print(label)
            for summary in summaries:
                count = f"{summary.message_count:,} message{'' if summary.message_count == 1 else 's'}"
                print(harmless(f"  {summary.id}  {summary.title or 'Untitled'} ({count})"))
        if not groups:
            print("No conversations")
    for fault in faults:
        complain(str(fault))
    return BAD_DATA if faults else OK
