"""`aiconv validate`."""

import argparse

from .. import ConversationException, load
from ._terminal import BAD_DATA, CANNOT_RUN, OK, Commands, complain, describe_os_error, harmless, standard_input


def register(commands: Commands) -> None:
    parser = commands.add_parser("validate", help="check snapshots", description="Check that snapshots are valid.")
    parser.add_argument("files", nargs="+", metavar="FILE", help="a snapshot, or - for standard input")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    status = OK
    for name in arguments.files:
        try:
            load(standard_input() if name == "-" else name)
        except ConversationException as error:
            print(harmless(f"{name}: {error} [{error.code}]"))
            status = max(status, BAD_DATA)
        except OSError as error:
            complain(describe_os_error(error))
            status = CANNOT_RUN
        else:
            print(harmless(f"{name}: valid"))
    return status
