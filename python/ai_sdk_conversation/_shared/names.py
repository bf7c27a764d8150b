"""The names that the batch functions and the command take and report."""

from collections import Counter
from collections.abc import Iterable

from .native import FORMAT_NAMES

OWN = "snapshot"
AUTO = "auto"
FORMATS = (OWN, *FORMAT_NAMES)
MARKDOWN = "markdown"
WRITTEN_FORMATS = (*FORMATS, MARKDOWN)
REDACTED_KINDS = ("secret", "email")
CONTAINERS = ("lines", "array", "snapshot", "parquet")

MOST_KEPT = 1000
"""How many bad records, findings or kinds of loss a report lists."""

GIVE_ON_LOSS = "to drop it, pass on_loss"
ALLOW_LOSS = "to drop it, pass --allow-loss (in Python, allow_loss=True)"


def require_one_of(names: tuple[str, ...], name: str, option: str) -> None:
    if name not in names:
        raise ValueError(f"{option} must be one of {', '.join(names)}, not {name!r}")


def texts_of(given: str | Iterable[str], option: str) -> tuple[str, ...]:
    """One text is not taken for its letters."""
    texts = (given,) if isinstance(given, str) else tuple(given)
    if others := [each for each in texts if not isinstance(each, str)]:
        raise TypeError(f"{option} must be texts, not {type(others[0]).__name__}")
    return texts


def ranked(counts: Counter[str]) -> dict[str, int]:
    """Counts by name, commonest first and then by name."""
    return dict(sorted((+counts).items(), key=lambda item: (-item[1], item[0])))
