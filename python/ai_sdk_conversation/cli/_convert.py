"""`aiconv convert`."""

import argparse
import sys

from .. import ConversationException, batch
from ..batch._output import CONTAINERS
from . import _batch
from ._terminal import BAD_DATA, OK, Commands, complain, harmless


def register(commands: Commands) -> None:
    description = "Rewrite snapshots into one file, which appears whole or not at all."
    parser = commands.add_parser("convert", help="change container or compression", description=description)
    add = parser.add_argument
    names = "a .jsonl or .json file, either with .gz or .zst after it; a .parquet file; or - for standard output"
    add("-o", "--output", required=True, metavar="TARGET", help=names)
    add("--rejects", metavar="FILE", help="keep bad records here, verbatim, instead of failing")
    add("--container", choices=CONTAINERS, help="what to write, if not what the name says")
    add("--indent", type=int, metavar="N", help="indent a snapshot or an array by N spaces")
    _batch.add_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    report_to = sys.stderr if "-" in (arguments.output, arguments.rejects) else sys.stdout
    try:
        with _batch.options(arguments, errors_to=sys.stderr) as options:
            report = batch.transform(
                None,
                *arguments.sources,
                target=arguments.output,
                rejects=arguments.rejects,
                container=arguments.container,
                indent=arguments.indent,
                **options,
            )
    except ConversationException as error:
        complain(f"{error} [{error.code}]")
        complain("stopped at a bad record; to set such records aside, pass --rejects FILE")
        return BAD_DATA
    if arguments.json:
        _batch.print_json(report, report_to, written=report.written)
    else:
        wrote = harmless(f"Wrote {report.written:,} to {arguments.output}")
        print(*_batch.totals(report), wrote, sep="\n", file=report_to)
    # What lies past the damage is in neither the target nor the rejects.
    return BAD_DATA if "damaged_stream" in report.by_code else OK
