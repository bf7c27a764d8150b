"""`aiconv convert`."""

import argparse
import sys

from .. import ConversationException
from .._shared import addresses
from .._shared.names import CONTAINERS, OWN, REDACTED_KINDS, WRITTEN_FORMATS
from .._shared.sources import expand, refuse_to_flatten
from . import _batch
from ._list import add_scope_option
from ._terminal import BAD_DATA, OK, Commands, complain, harmless


def register(commands: Commands) -> None:
    description = "Copy snapshots between files and stores. A file appears whole or not at all."
    parser = commands.add_parser("convert", help="copy between containers, formats and stores", description=description)
    add = parser.add_argument
    names = "a .jsonl, .json or .md file, also with .gz or .zst; a .parquet file; a store; or - for standard output"
    add("-o", "--output", required=True, metavar="TARGET", help=names)
    add("--rejects", metavar="FILE", help="keep bad records here, verbatim, instead of failing")
    add("--container", choices=CONTAINERS, help="what to write, if not what the name says")
    add("--indent", type=int, metavar="N", help="indent a snapshot or an array by N spaces")
    add(
        "--to",
        choices=WRITTEN_FORMATS,
        default=OWN,
        metavar="FORMAT",
        help="the format to write: markdown, or as --from",
    )
    add("--allow-loss", action="store_true", help="drop the texts, calls, results and files that --to cannot hold")
    add("--recover", action="store_true", help="close what a dead writer left open, and mend what providers refuse")
    inline = parser.add_mutually_exclusive_group()
    inline.add_argument("--strip-bytes", action="store_true", help="drop inline bytes, keeping their size and hash")
    inline.add_argument("--externalize", metavar="DIR", help="move inline bytes to this folder")
    kinds = f"replace each {' or '.join(REDACTED_KINDS)}; repeat it for both. No pattern finds all personal data"
    add("--redact", action="extend", type=lambda names: names.split(","), default=[], metavar="KIND", help=kinds)
    add("--redact-pattern", action="append", default=[], metavar="REGEX", help="replace what this matches")
    add_scope_option(parser)
    add("--overwrite", action="store_true", help="replace conversations that the target store already has")
    add("--allow-empty", action="store_true", help="let an empty result replace a file that is not empty")
    _batch.add_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from .._atomic import is_standard_output
    from ._rewrite import KeptTarget, rewrite

    is_piped = any(map(is_standard_output, filter(None, (arguments.output, arguments.rejects))))
    report_to = sys.stderr if is_piped else sys.stdout
    # On a cluster, a folder is where the parts go.
    is_to_store = addresses.can_be_store(arguments.output) and not arguments.scheduler
    if addresses.scheme_of(arguments.output) == "memory":
        raise ValueError("memory:// keeps nothing once the command ends: write to a file or to another store")
    refuse_to_flatten(arguments.sources)
    try:
        if is_to_store or any(map(addresses.is_store, arguments.sources)):
            from ._transfer import transfer

            report, faults = transfer(arguments)
        elif arguments.scope or arguments.overwrite:
            raise ValueError("--scope and --overwrite apply to stores, and neither the sources nor the target is one")
        else:
            report, faults = rewrite(arguments, expand(arguments.sources), arguments.output), 0
    except KeptTarget as kept:
        complain(str(kept))
        return BAD_DATA
    except ConversationException as error:
        complain(f"{error} [{error.code}]")
        advice = "stopped at a bad record; to set such records aside, pass --rejects FILE"
        # A note says which valid conversation could not be changed.
        for line in getattr(error, "__notes__", [advice]):
            complain(line)
        return BAD_DATA
    _batch.say_formats(arguments, report.by_format)
    if arguments.json:
        fields = "written", "losses", "redactions", "matching_ids"
        _batch.print_json(report, report_to, **{name: getattr(report, name) for name in fields})
    else:
        wrote = harmless(f"Wrote {report.written:,} to {addresses.shown(arguments.output)}")
        print(*_batch.totals(report), wrote, sep="\n", file=report_to)
        if arguments.redact or arguments.redact_pattern:
            counts = ", ".join(f"{count:,} {kind}" for kind, count in report.redactions.items())
            print(f"Redacted: {counts or 'nothing matched'}", file=report_to)
        if report.matching_ids:
            complain(f"ids, scopes and names of tools are never redacted, and {report.matching_ids:,} of them match")
        if report.invalid and (arguments.redact or arguments.redact_pattern):
            complain("the rejects are kept verbatim, so they are not redacted")
        for loss, count in report.losses.items():
            complain(f"lost {count:,}: {loss}")
    # What lies past the damage is in neither the target nor the rejects.
    is_nothing_read = report.invalid and not report.valid
    return BAD_DATA if faults or report.unsplit or is_nothing_read or "damaged_stream" in report.by_code else OK
