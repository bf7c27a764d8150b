"""Finding what is valid, but would trouble a model provider."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from .. import Conversation
from .._shared.calls import UNFINISHED, Call, calls_of
from .._shared.native import Record, Sieve, kept_defects, path_of
from .._shared.text import quoted

SURROGATE = re.compile(r"[\ud800-\udfff]")
ESCAPED_SURROGATES = Sieve(keys=(), needles=["\\ud"])

# These are found in any conversation, and not only where an import kept them.
_FOUND_ANYWHERE = ("unanswered_call", "duplicate_result", "lone_surrogate")


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that is valid, but would trouble a model provider."""

    code: str
    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


def check(conversation: Conversation) -> list[Finding]:
    """Return the findings, message by message: what is unfinished, and what an import kept that a provider refuses."""
    by_message = defaultdict(list)
    for call in calls_of(conversation).values():
        for number, finding in _check_call(call):
            by_message[number].append(finding)
    for number, _, code, path, words in dict.fromkeys(kept_defects(conversation)):
        if code not in _FOUND_ANYWHERE:
            by_message[number].append(Finding(code, path, words))
    findings = list(_lone_surrogates(conversation, ()))
    for number, message in enumerate(conversation.messages):
        if message.status in UNFINISHED:
            reason = f"the message is still {message.status}"
            findings.append(Finding("unfinished_message", f"$.messages[{number}].status", reason))
        findings += by_message.get(number, ())
        findings += _lone_surrogates(message, ("messages", number))
    return findings


def _check_call(call: Call) -> Iterator[tuple[int, Finding]]:
    placed, name, finals = call.call, quoted(call.call.part.call_id), call.final_results
    if not finals:
        yield placed.message, Finding("unanswered_call", placed.path, f"call {name} has no final result")
    for result in call.results:
        if result[:2] < placed[:2]:
            reason = f"this result comes before call {name}, which is at {placed.path}"
            yield result.message, Finding("result_before_call", result.path, reason)
    for result in finals[1:]:
        reason = f"call {name} already has a final result, at {finals[0].path}"
        yield result.message, Finding("duplicate_result", result.path, reason)


def _lone_surrogates(record: Record, path: tuple[str | int, ...]) -> Iterator[Finding]:
    broken = (found.path for found in ESCAPED_SURROGATES.strings(record) if SURROGATE.search(found.text()))
    # A key and its value have one path.
    for below in dict.fromkeys(broken):
        yield Finding("lone_surrogate", path_of((*path, *below)), "the text holds half of a surrogate pair")
