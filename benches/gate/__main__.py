"""Compare instruction counts with their budgets. Exits with 1 if any is off, and 2 if there can be no verdict."""

import argparse
import shutil
import sys
from collections import Counter
from pathlib import Path

from ..machine import python_build
from ..report.tables import table
from . import PEER, budgets, count


def check(path: Path) -> bool:
    recorded = budgets.load(path)
    same_build = recorded["python"] == python_build()
    measures = ("own", "total") if same_build else ("own",)
    measured = count.ratios()
    changes = budgets.changes(measured, recorded["ratios"], measures)
    rows = [
        [cell, *(f"{measured[cell][key]:#.4g} ({change[key]:+.1%})" for key in measures), budgets.verdict(change)]
        for cell, change in changes.items()
    ]
    print(table([f"Our instructions over {PEER}'s (change)", *measures, "verdict"], rows), end="\n\n")
    if not same_build:
        print(
            "Only the extension's own instructions were checked, not those it causes in Python and the C library:\n"
            f"the totals were recorded on {recorded['python']}, and this is {python_build()}.\n"
        )
    verdicts = Counter(row[-1] for row in rows)
    print(f"{verdicts['ok']} of {len(rows)} are within {budgets.TOLERANCE:.0%} of their budgets.")
    if verdicts["SLOWER"]:
        print(f"{verdicts['SLOWER']} got slower. Fix that, or accept it with --update and say why in the commit.")
    if verdicts["FASTER"]:
        print(f"{verdicts['FASTER']} got faster. Lock the gain in with --update.")
    if verdicts["ok"] < len(rows):
        print("If the code has not changed, check that Rust is the version that .github/workflows/ci.yml pins.")
    return verdicts["ok"] == len(rows)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benches.gate", description=__doc__)
    parser.add_argument("--update", action="store_true", help="record the present counts as this platform's budgets")
    parser.add_argument("--budgets", type=Path, default=budgets.FILE, metavar="FILE", help="use another budgets file")
    options = parser.parse_args()
    try:
        if not shutil.which("valgrind"):
            raise count.GateError("valgrind is not installed")
        if not options.update:
            return 0 if check(options.budgets) else 1
        budgets.save(options.budgets, count.ratios())
    except count.GateError as error:
        print(f"No verdict: {error}", file=sys.stderr)
        return 2
    print(f"Recorded the budgets for {budgets.platform_key()!r} in {options.budgets}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
