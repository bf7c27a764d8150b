"""The flags that select conversations."""

import argparse
from dataclasses import fields

from .. import batch


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("selecting conversations", "All that are given must hold.").add_argument
    add("--grep", metavar="REGEX", help="a text, a call's arguments or an output matches")
    add("-i", "--ignore-case", action="store_true", help="for --grep")
    add("--tool", action="append", metavar="NAME", help="it calls this tool; repeat it for any of several")
    add("--failed", action="store_true", help="a call or a message failed; with --tool, a call of that tool")
    add("--id", "--ids", dest="ids", action="append", metavar="ID", help="it has this id; repeat it for any of several")
    add("--since", metavar="TIME", help="it has a time at or after this, such as 2026-05-01; UTC unless it has a zone")
    add("--until", metavar="TIME", help="it has a time before this")
    add("--sample", type=float, metavar="SHARE", help="keep about this share, such as 0.01, the same on every run")
    add("--dedupe", action="store_true", help="keep only the first of those that say the same")
    add("--limit", type=int, metavar="N", help="stop after this many")


def filter_of(arguments: argparse.Namespace) -> batch.Filter | None:
    """None if no flag selects."""
    where = batch.Filter(**{field.name: getattr(arguments, field.name) for field in fields(batch.Filter)})
    if where.ignore_case and where.grep is None:
        raise ValueError("--ignore-case applies to --grep")
    return None if where == batch.Filter() else where
