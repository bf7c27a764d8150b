"""The names that the batch functions and the command take and report."""

from collections import Counter

OWN = "snapshot"
FORMATS = (OWN, "bit", "openai", "anthropic")
CONTAINERS = ("lines", "array", "snapshot", "parquet")


def ranked(counts: Counter[str]) -> dict[str, int]:
    """Counts by name, commonest first and then by name."""
    return dict(sorted((+counts).items(), key=lambda item: (-item[1], item[0])))
