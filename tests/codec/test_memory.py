"""What is shared, what is kept and what is let go: the table in the guide."""

import gc
import os
import sys
import threading

import pytest

from ai_sdk_conversation import ImagePart, TextPart, blobs, dumps, history, loads, stores
from tests.samples import CONVERSATION, MESSAGE
from tests.support import conversation, message, said


def test_canonical_bytes_are_shared_until_only_a_small_message_is_left():
    data = dumps(conversation(*map(said, "abcdefghij")))
    alone = sys.getrefcount(data)
    loaded = loads(data)
    assert sys.getrefcount(data) > alone
    kept = [loaded.messages[0], loaded.message("b"), loaded.messages[2].parts[0], loaded.messages[-1:]]
    del loaded
    assert sys.getrefcount(data) == alone
    assert kept == [said("a"), said("b"), said("c").parts[0], [said("j")]]


def test_a_large_message_keeps_sharing_its_input():
    data = dumps(conversation(*(said(id, "x" * 70_000) for id in "abcdefghij")))
    alone = sys.getrefcount(data)
    kept = loads(data).messages[0]
    assert sys.getrefcount(data) > alone
    del kept
    assert sys.getrefcount(data) == alone


def test_a_view_converts_its_text_and_trees_once():
    part = MESSAGE.parts[0]
    assert part.text is part.text
    assert part.metadata is part.metadata


def test_views_are_kept_once_made():
    loaded = loads(dumps(CONVERSATION))
    assert loaded.messages is loaded.messages
    for number, each in enumerate(loaded.messages):
        assert each is loaded.messages[number] is loaded.message(each.id)
        assert each.parts is each.parts
    wide = message("m", *(TextPart(id=f"p{n}", text="") for n in range(100)))
    assert wide.parts[70] is wide.parts[70]


def test_later_versions_share_the_views_of_a_long_history():
    loaded = loads(dumps(conversation(*map(said, map(str, range(100))))))
    first = loaded.messages[0]
    later = loaded.append(said("new")).with_message(said("50", "Changed"))
    assert later.messages[0] is first
    assert (later.messages[50].text, loaded.messages[50].text) == ("Changed", "Hello")


def test_views_that_were_all_read_still_let_go_of_the_input():
    data = dumps(conversation(*map(said, "abcdefghij")))
    alone = sys.getrefcount(data)
    loaded = loads(data)
    loaded.messages[:]
    kept = list(loaded.messages)
    del loaded
    assert sys.getrefcount(data) == alone
    assert kept[3] == said("d")


def test_views_are_not_kept_without_bound():
    loaded = loads(dumps(conversation(*(said(str(n), "x" * 2**20) for n in range(80)))))
    kept = [each is again for each, again in zip(list(loaded.messages), loaded.messages, strict=True)]
    assert kept == [True] * 63 + [False] * 17


def test_a_history_that_was_read_adds_nothing_to_a_collection():
    loaded = loads(dumps(CONVERSATION))
    views = [view for each in loaded.messages for view in (each, each.parts, *each.parts)]
    assert not any(map(gc.is_tracked, views))


def without_the_images(loaded):
    for each in loaded.messages[1:]:
        loaded = loaded.with_message(each.replace(parts=[]))
    return loaded


@pytest.mark.parametrize(
    "reduce",
    [
        blobs.strip,
        without_the_images,
        lambda loaded: history.fork(loaded, at="long", id="fork"),
        lambda loaded: loaded.replace(messages=loaded.messages[:1]),
        lambda loaded: conversation().append(loaded.messages[0]),
        lambda loaded: conversation(said("long")).with_message(loaded.messages[0]),
    ],
)
@pytest.mark.parametrize(("count", "size"), [(8, 300_000), (200, 10_000)])
def test_a_conversation_does_not_pin_the_attachments_that_it_has_lost(reduce, count, size):
    images = [message(f"m{n}", ImagePart(id=f"p{n}", data=bytes(size))) for n in range(count)]
    data = dumps(conversation(said("long", "x" * 70_000), *images))
    alone = sys.getrefcount(data)
    reduced = reduce(loads(data))
    assert sys.getrefcount(data) == alone
    assert reduced.messages[0].text == "x" * 70_000


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_inherits_no_held_lock():
    import signal

    store, is_done, newest = stores.MemoryStore(), threading.Event(), [conversation()]
    data = dumps(conversation(*(said(str(n), "x" * 2**20) for n in range(16))))

    def keep_saving():
        while not is_done.is_set():
            newest[0] = loads(data)
            store.save(newest[0], expected=stores.ANY)

    saver = threading.Thread(target=keep_saving)
    saver.start()
    try:
        for _ in range(20):
            is_done.wait(0.003)
            if not (child := os.fork()):
                code = 1
                try:
                    signal.alarm(20)
                    store.save(newest[0], expected=stores.ANY)
                    code = 0
                finally:
                    os._exit(code)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        is_done.set()
        saver.join()
