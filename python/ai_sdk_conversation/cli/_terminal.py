"""What every command needs to talk to a terminal."""

import argparse
import re
import sys
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

OK = 0
BAD_DATA = 1
CANNOT_RUN = 2

# Control characters but the tab, other line breaks, overrides of text direction, and lone surrogates.
_UNSAFE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """`text` on one line, with all that a terminal would act on spelled as an escape."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def complain(message: str) -> None:
    print(f"aiconv: {harmless(message)}", file=sys.stderr)


def describe_os_error(error: OSError) -> str:
    reason = error.strerror or str(error)
    return reason if error.filename is None else f"{error.filename}: {reason}"
