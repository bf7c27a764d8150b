"""`aiconv validate`."""

import argparse
import sys

from .. import batch
from . import _batch
from ._terminal import Commands


def register(commands: Commands) -> None:
    description = "Check every record. Print each bad one, and then the totals by error code."
    parser = commands.add_parser("validate", help="check snapshots", description=description)
    _batch.add_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    with _batch.options(arguments, errors_to=sys.stdout) as options:
        report = batch.validate(*arguments.sources, **options)
    if arguments.json:
        _batch.print_json(report, sys.stdout)
    else:
        print(*_batch.totals(report), sep="\n")
    return _batch.exit_status(report)
