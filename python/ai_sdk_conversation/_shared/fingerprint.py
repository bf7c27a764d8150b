"""The Dart SDK's fingerprint of a call's arguments, and a digest of what it loses."""

import hashlib
import json
from dataclasses import dataclass
from decimal import Decimal

from .. import ToolCallPart
from .native import MAX_EXPONENT, json_of


@dataclass(frozen=True, slots=True)
class _Number:
    literal: str

    def as_dart_reads_it(self) -> tuple[int | float, bool]:
        """The value, and whether the fingerprint says exactly what the literal does."""
        if self.literal.lstrip("-").isdigit():
            integer = int(self.literal)
            return (integer, True) if -(2**63) <= integer < 2**63 else (float(integer), False)
        mantissa, _, exponent = self.literal.lower().partition("e")
        if abs(float(exponent or 0)) > MAX_EXPONENT:
            return -0.0 if mantissa[0] == "-" else 0.0, not mantissa.strip("-0.")
        value = float(self.literal)
        return value, Decimal(repr(value)) == Decimal(self.literal)


def fingerprint_of(call: ToolCallPart) -> tuple[str, str | None]:
    """From the call's stored JSON. The digest is None unless the fingerprint rounds a number."""
    inexact: list[str | None] = []

    def canonical(value: object) -> object:
        if isinstance(value, dict):
            keys = sorted(value, key=lambda key: key.encode("utf-16-be", "surrogatepass"))
            return {key: canonical(value[key]) for key in keys}
        if isinstance(value, list):
            return list(map(canonical, value))
        if isinstance(value, _Number):
            number, is_exact = value.as_dart_reads_it()
            inexact.append(None if is_exact else value.literal)
            return number
        return value

    stored = json.loads(json_of(call), parse_int=_Number, parse_float=_Number)
    fingerprint = json_of(canonical(stored["arguments"]))
    digest = hashlib.sha256(fingerprint + json_of(inexact)).hexdigest() if any(inexact) else None
    return fingerprint.decode(), digest
