"""The `aiconv` command. Its flags and exit codes are public; these modules are not."""

import argparse
import io
import os
import re
import signal
import stat
import sys
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from .._shared.addresses import shown
from . import _convert, _list, _schema, _serve, _show, _stats, _validate
from ._terminal import CANNOT_RUN, complain, describe_os_error, harmless

__all__: list[str] = []


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # The message may quote file names and URLs.
        super().error(harmless(re.sub(r"\w+://\S+", lambda url: shown(url[0]), message)))


def _parser() -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = _Parser(
        prog="aiconv",
        description="Check, read, count and convert AI conversation snapshots.",
        epilog="Exit status: 0 if all is valid, 1 for bad data, 2 for a wrong call or an unreadable file.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (_validate, _show, _stats, _convert, _list, _serve, _schema):
        command.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if sys.stderr is None:
        # Or `print` would mix complaints into the data on standard output.
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    if sys.stdout is None:
        complain("standard output is closed")
        return CANNOT_RUN
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    _stop_on_signals()
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except (ValueError, OverflowError, ImportError) as error:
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


def _stop_on_signals() -> None:
    """Ctrl-C, `kill` and a closed terminal all unwind the stack, which removes unfinished output."""

    def stop(number: int, _: object) -> NoReturn:
        # Flushing into a pipe on the way out could block for ever.
        if not stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            _discard_output()
        sys.exit(128 + number)

    for name in "SIGINT", "SIGTERM", "SIGHUP":
        # What `nohup` or a shell told us to ignore stays ignored.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)


def _discard_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _abandon_stuck_output() -> None:
    """Python flushes once more at exit, and would print a traceback if that fails too."""
    try:
        sys.stdout.flush()
    except OSError:
        _discard_output()
