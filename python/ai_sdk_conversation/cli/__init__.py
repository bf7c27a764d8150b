"""The `aiconv` command. Its flags and exit codes are public; these modules are not."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence

from .. import __version__
from . import _convert, _show, _stats, _validate
from ._terminal import CANNOT_RUN, INTERRUPTED, complain, describe_os_error

__all__: list[str] = []


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="aiconv",
        description="Check, read, count and convert AI conversation snapshots.",
        epilog="Exit status: 0 if all is valid, 1 for bad data, 2 for a wrong call or an unreadable file.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (_validate, _show, _stats, _convert):
        command.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if sys.stdout is None:
        complain("standard output is closed")
        return CANNOT_RUN
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    # So that a plain `kill` also removes unfinished output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except (ValueError, ImportError) as error:
        complain(str(error))
        return CANNOT_RUN
    except MemoryError:
        complain("out of memory")
        return CANNOT_RUN
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            complain(describe_os_error(error))
        _abandon_stuck_output()
        return CANNOT_RUN
    return status


def _abandon_stuck_output() -> None:
    """Python flushes once more at exit, and would print a traceback if that fails too."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
