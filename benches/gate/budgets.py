"""The committed budgets, and the verdict on a measurement."""

import json
import platform
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..machine import cpu_info, python_build
from . import PEER
from .count import GateError

FILE = Path(__file__).with_name("budgets.json")
# A gain beyond this fails too: a budget left that slack would let a 20% slowdown through.
TOLERANCE = 0.08
# A change counts against at least this budget. A dump is little but one copy, and the state of the C heap alone moves
# its total by a fifth. A second copy still fails.
LEAST = {"own": 0, "total": 0.075}
Ratios = dict[str, dict[str, float]]


def platform_key() -> str:
    """What decides which machine code runs in the two extension modules."""
    vectors = " avx2" if "avx2" in cpu_info("flags").split() else ""
    return f"{sys.implementation.cache_tag}{sys.abiflags} {platform.machine()}{vectors}"


def _peer() -> str:
    return f"{PEER} {version(PEER)}"


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text()) if path.exists() else {}


def load(path: Path) -> dict[str, Any]:
    """The budgets for this platform."""
    recorded, key = _read(path), platform_key()
    if key not in recorded:
        raise GateError(
            f"there are no budgets for {key!r}, only for {list(recorded)}. Instruction counts do not carry over "
            "between Python versions or processors: record budgets with --update, on a commit known to be good."
        )
    if recorded[key]["peer"] != _peer():
        raise GateError(
            f"the budgets are relative to {recorded[key]['peer']}, but {_peer()} is installed. "
            "Install that version, or run --update in a commit that changes only the pin."
        )
    return recorded[key]


def save(path: Path, ratios: Ratios) -> None:
    entry = {"peer": _peer(), "python": python_build(), "ratios": ratios}
    path.write_text(json.dumps(_read(path) | {platform_key(): entry}, indent=2) + "\n")


def changes(measured: Ratios, budgets: Ratios, measures: tuple[str, ...]) -> Ratios:
    """How far each ratio is above its budget, as a fraction."""
    if unmatched := measured.keys() ^ budgets.keys():
        raise GateError(f"the budgets and the benchmarks differ in {sorted(unmatched)}: run --update")

    def change(cell: str, key: str) -> float:
        return (measured[cell][key] - budgets[cell][key]) / max(budgets[cell][key], LEAST[key])

    return {cell: {key: change(cell, key) for key in measures} for cell in measured}


def verdict(change: dict[str, float]) -> str:
    if max(change.values()) > TOLERANCE:
        return "SLOWER"
    return "FASTER" if min(change.values()) < -TOLERANCE else "ok"
