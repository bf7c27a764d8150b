"""What the commands that read archives share: their options, the progress bar and the report of bad records."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

from .. import ConversationSyntaxException, batch
from .._shared.extras import needs_extra
from .._shared.names import AUTO, FORMATS, OWN
from . import _filter
from ._terminal import BAD_DATA, CANNOT_RUN, OK, complain, harmless

_WORTH_A_BAR = 500 * 2**20


def add_format_option(parser: argparse.ArgumentParser, default: str = AUTO) -> None:
    help = f"what the records are: {', '.join(FORMATS)} (default: {'as they look' if default == AUTO else default})"
    parser.add_argument("--from", dest="format", choices=(*FORMATS, AUTO), default=default, metavar="FORMAT", help=help)


def say_formats(arguments: argparse.Namespace, by_format: Mapping[str, int]) -> None:
    """Says what was recognised, unless that is only snapshots."""
    if arguments.format == AUTO and by_format.keys() - {OWN}:
        complain("read " + ", ".join(f"{count:,} as {name}" for name, count in by_format.items()))


class BadRecords:
    """Prints bad records. That a file is of another format is said once, and not once a line."""

    def __init__(self, say: Callable[[str], object]) -> None:
        self._say = say
        self._source = ""
        self._said: set[str] = set()

    def __call__(self, record: batch.Record) -> None:
        assert record.error is not None
        if record.source != self._source:
            self._source, self._said = record.source, set()
        _, has_advice, words = record.error.reason.rpartition("looks like ")
        if has_advice or record.error.code == "wrong_format":
            if words in self._said:
                return
            self._said.add(words)
        self._say(f"{record} [{record.error.code}]")


def add_options(parser: argparse.ArgumentParser, format: str = AUTO) -> None:
    add = parser.add_argument
    add("sources", nargs="+", metavar="SOURCE", help="a file, a folder, a glob pattern, or - for standard input")
    add_format_option(parser, format)
    add("--json", action="store_true", help="print the report as JSON")
    add("--workers", type=int, metavar="N", help="threads to use (default: one for each core)")
    add("--max-bytes", type=int, metavar="N", help="refuse a record that is longer (default: 1 GiB)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster that has this scheduler")
    add("--shard-bytes", type=int, metavar="N", help="on a cluster, split JSON Lines this finely (default: to suit it)")
    _filter.add_options(parser)


@contextmanager
def options(arguments: argparse.Namespace, errors_to: TextIO) -> Iterator[dict[str, Any]]:
    """The keywords of a batch function. Unless the report is JSON, bad records are printed as they are found."""
    given = {name: getattr(arguments, name) for name in ("format", "workers", "max_bytes", "shard_bytes")}
    keywords = {name: value for name, value in given.items() if value is not None}
    keywords["where"] = _filter.filter_of(arguments)
    with ExitStack() as stack:
        if arguments.scheduler:
            keywords["client"] = stack.enter_context(_client(arguments.scheduler))
        say: Callable[..., None] = print
        if sys.stderr.isatty():
            keywords["progress"], say = _progress_bar(stack)
        if not arguments.json:
            keywords["on_error"] = BadRecords(lambda line: say(harmless(line), file=errors_to))
        yield keywords


@contextmanager
def _client(address: str) -> Iterator[object]:
    with needs_extra("dask", "--scheduler"):
        from concurrent.futures import CancelledError

        from distributed import Client, KilledWorker

    try:
        with Client(address) as client:  # type: ignore[no-untyped-call]
            yield client
    except (CancelledError, KilledWorker) as error:
        raise OSError(f"the cluster could not finish: {error}") from error


def _progress_bar(stack: ExitStack) -> tuple[Callable[[int, int | None], None], Callable[..., None]]:
    """A callback that draws the bar, and a `print` that does not run into it."""
    try:
        from tqdm import tqdm
    except ImportError:
        hints = ["aiconv: for a progress bar, pip install 'ai-sdk-conversation[progress]'"]

        def hint(done: int, total: int | None) -> None:
            if hints and max(done, total or 0) > _WORTH_A_BAR:
                print(hints.pop(), file=sys.stderr)

        return hint, print

    bar = stack.enter_context(tqdm(unit="B", unit_scale=True, leave=False, dynamic_ncols=True))

    def draw(done: int, total: int | None) -> None:
        bar.total = total
        bar.update(done - bar.n)

    return draw, tqdm.write


def totals(report: batch.Report) -> Iterator[str]:
    noun = "record" if report.records == 1 else "records"
    yield f"{report.records:,} {noun}: {report.valid:,} valid, {report.invalid:,} invalid"
    for code, count in report.by_code.items():
        yield f"  {code}: {count:,}"
    if report.skipped:
        yield f"Selected {report.selected:,}"
    if report.unsplit:
        yield f"Where a record ends could not be told in {report.unsplit:,} of the invalid, which may hold good ones"


def print_json(report: batch.Report, file: TextIO, **more: object) -> None:
    fields = {"records": report.records, "valid": report.valid, "invalid": report.invalid, "by_code": report.by_code}
    fields |= {"by_format": report.by_format, "unsplit": report.unsplit}
    fields |= {"selected": report.selected, "skipped": report.skipped}
    print(json.dumps(fields | more | {"errors": list(map(_error_fields, report.errors))}, indent=2), file=file)


def _error_fields(record: batch.Record) -> dict[str, object]:
    error = record.error
    assert error is not None
    fields = {"source": record.source, "line": record.line, "code": error.code, "path": error.path}
    if isinstance(error, ConversationSyntaxException):
        fields |= {"line": error.line, "column": error.column}
    return fields | {"message": str(error)}


def exit_status(report: batch.Report) -> int:
    return CANNOT_RUN if "unreadable" in report.by_code else BAD_DATA if report.invalid else OK
