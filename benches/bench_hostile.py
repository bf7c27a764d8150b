"""How long hostile input takes to be refused, in a process capped at 1 GB."""

import sys
import time
from functools import partial

import pytest

from ai_sdk_conversation import Conversation, ConversationException, loads

from .generate import compact, snapshot
from .measure import isolated

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs an enforced RLIMIT_AS")

MILLION = 1_000_000


def loading_metadata(tree):
    return partial(loads, b'{"schemaVersion":1,"id":"c","messages":[],"metadata":%b}' % tree)


def building_metadata(value):
    return partial(Conversation, id="c", messages=[], metadata={"value": value})


def shared_list():
    level = [0]
    for _ in range(60):
        level = [level, level]
    return level


# Each makes its input, untimed, and returns the call that must be refused.
CASES = {
    "a million opening brackets": lambda: partial(loads, b"[" * MILLION),
    "an object of a million distinct keys": lambda: loading_metadata(compact(dict.fromkeys(range(MILLION), 0))),
    "a million-digit integer, as text": lambda: loading_metadata(b'{"value":%b}' % (b"7" * MILLION)),
    "a million-digit integer, as an int": lambda: building_metadata(10**MILLION - 1),
    "a list shared to 2^60 elements": lambda: building_metadata(shared_list()),
    "200 MB over max_bytes": lambda: partial(loads, compact(snapshot([])).ljust(201 * MILLION), max_bytes=MILLION),
}


def seconds_to_refuse(case):
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    call = CASES[case]()
    start = time.perf_counter()
    with pytest.raises(ConversationException):
        call()
    return time.perf_counter() - start


@pytest.mark.parametrize("case", CASES)
def test_refusal(report, case):
    report.target(f"Time to refuse {case}", isolated(seconds_to_refuse, case) * 1e3, "ms", at_most=1000)
