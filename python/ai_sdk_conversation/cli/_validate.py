"""`aiconv validate`."""

import argparse
import sys
from collections import Counter
from dataclasses import asdict
from typing import Any

from .. import batch
from .._shared.names import MOST_KEPT, OWN, ranked
from . import _batch
from ._terminal import BAD_DATA, OK, Commands, harmless


def register(commands: Commands) -> None:
    description = "Check every record. Print each bad one, and then the totals by error code."
    parser = commands.add_parser("validate", help="check snapshots", description=description)
    _batch.add_options(parser, OWN)
    parser.add_argument("--check", action="store_true", help="also report what would trouble a model provider")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    if arguments.check and (arguments.scheduler or arguments.shard_bytes):
        raise ValueError("--check runs on this machine only")
    findings = _Findings(is_printing=not arguments.json)
    with _batch.options(arguments, errors_to=sys.stdout) as options:
        report = (findings.validate if arguments.check else batch.validate)(*arguments.sources, **options)
    if arguments.json:
        _batch.print_json(report, sys.stdout, **({"findings": findings.kept} if arguments.check else {}))
    else:
        print(*_batch.totals(report), sep="\n")
        if arguments.check:
            print(f"Findings: {findings.by_code.total():,}")
        for code, count in findings.by_code.most_common():
            print(f"  {code}: {count:,}")
    return max(_batch.exit_status(report), BAD_DATA if findings.by_code else OK)


class _Findings:
    def __init__(self, *, is_printing: bool) -> None:
        self.is_printing = is_printing
        self.by_code: Counter[str] = Counter()
        self.kept: list[dict[str, object]] = []

    def validate(self, *sources: str, on_error: Any = None, **options: Any) -> batch.Report:
        from .. import history

        by_format, by_code = Counter[str](), Counter[str]()
        errors: list[batch.Record] = []
        for record in batch.scan(*sources, **options):
            if record.conversation is None:
                assert record.error is not None
                by_code[record.error.code] += 1
                if on_error or len(errors) < MOST_KEPT:
                    (on_error or errors.append)(record)
                continue
            by_format[record.format] += 1
            for finding in history.check(record.conversation):
                self.by_code[finding.code] += 1
                if self.is_printing:
                    print(harmless(f"{record.source}:{record.line}: {finding} [{finding.code}]"))
                elif len(self.kept) < MOST_KEPT:
                    self.kept.append({"source": record.source, "line": record.line} | asdict(finding))
        return batch.Report(
            valid=by_format.total(), by_format=ranked(by_format), by_code=ranked(by_code), errors=errors
        )
