import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ai_sdk_conversation import ConversationCodec, dumps, loads
from tests.samples import CONVERSATION
from tests.support import conversation, said

THREADS = 4


@pytest.fixture
def switch_interval():
    previous = sys.getswitchinterval()
    yield sys.setswitchinterval
    sys.setswitchinterval(previous)


def together(work):
    barrier = threading.Barrier(THREADS)

    def start(number):
        barrier.wait()
        return work(number)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(start, range(THREADS)))


def test_threads_read_the_same_fresh_views(switch_interval):
    switch_interval(1e-6)
    views = [loads(dumps(CONVERSATION)) for _ in range(200)]

    def read(_):
        return [(view.metadata, view.extra, hash(view), ConversationCodec.encode(view)) for view in views]

    expected = CONVERSATION.metadata, CONVERSATION.extra, hash(CONVERSATION), ConversationCodec.encode(CONVERSATION)
    assert together(read) == [[expected] * 200] * THREADS


def test_threads_branch_from_the_same_versions(switch_interval):
    switch_interval(1e-6)
    messages = [said(f"m{number}") for number in range(200)]
    versions = [conversation()]
    for each in messages:
        versions.append(versions[-1].append(each))
    branches = together(lambda number: [version.append(said("new", str(number))) for version in versions])
    for number, branch in enumerate(branches):
        for length, version in enumerate(branch):
            assert version.messages == [*messages[:length], said("new", str(number))]


def test_threads_that_share_an_iterator_get_each_message_once():
    ids = [f"m{number:04}" for number in range(2000)]
    shared = iter(conversation(*map(said, ids)).messages)
    taken = together(lambda _: [each.id for each in shared])
    assert sorted(id for some in taken for id in some) == ids


def test_a_ticker_keeps_ticking_during_a_large_load(switch_interval):
    data = dumps(conversation(*(said(f"m{number}", 'é "quoted"\n' * 330) for number in range(10_000))))
    assert len(data) > 50_000_000
    ticks = 0

    def count_ticks_while_loading():
        before = ticks
        for _ in range(20):
            loads(data)
            if ticks - before >= 3:
                break
        return ticks - before

    # Python now takes the GIL from no thread, so the ticker runs only if `loads` lets go of it.
    switch_interval(1000)
    with ThreadPoolExecutor(1) as pool:
        counted = pool.submit(count_ticks_while_loading)
        while not counted.done():
            time.sleep(0.001)
            ticks += 1
    assert counted.result() >= 3
