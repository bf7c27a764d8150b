"""Titles, previews and the groups of a sidebar."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import stores
from tests.batch.support import posix_only
from tests.stores.support import NOON, chat
from tests.support import call, compact, conversation, document, message, run_python, said


def summary_of(saved):
    store = stores.MemoryStore()
    store.save(saved)
    return store.list()[0]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        (" a\r\nb\rc\nd\fe\x85f\u2028g\u2029h ", "a b c d e f g h"),
        ("x" * 48, "x" * 48),
        ("x" * 49, "x" * 48 + "..."),
        ("x" * 47 + " y", "x" * 47 + "..."),
        ("x" * 47 + "🧭", "x" * 47 + "..."),
        ("🧭" * 24, "🧭" * 24),
        (" \n", None),
    ],
)
def test_the_first_user_text_stands_in_for_a_title(text, title):
    assert summary_of(chat("chat", text)).title == title


@pytest.mark.parametrize(("given", "title"), [("x" * 99, "x" * 99), (" ", "Asked"), (7, "Asked"), (None, "Asked")])
def test_a_title_in_the_metadata_comes_first(given, title):
    messages = said("a", "Rules", role="system"), message("b"), said("c", " "), said("d", "Asked"), said("e", "Later")
    assert summary_of(conversation(*messages, metadata={"title": given})).title == title


@pytest.mark.parametrize(
    ("text", "preview"), [("x" * 140, "x" * 140), ("x" * 139 + "🧭", "x" * 139 + "..."), (" a\nb ", " a\nb ")]
)
def test_a_preview_is_cut_between_characters(text, preview):
    assert summary_of(chat("chat", "First", text)).preview == preview


def test_a_preview_shows_texts_files_and_images_only():
    parts = [
        {"type": "reasoning", "text": "Hidden"},
        {"type": "text", "text": "Look"},
        {"type": "text", "text": ""},
        {"type": "image", "uri": "urn:a", "alt": "a map"},
        {"type": "image", "uri": "urn:a"},
        {"type": "file", "mimeType": "a/b", "uri": "urn:a", "name": "plan.pdf"},
        {"type": "x-own", "text": "Own"},
    ]
    saved = api.loads(compact(document(*({"id": f"p{n}"} | part for n, part in enumerate(parts)))))
    assert summary_of(saved).preview == "Look\n\n[image: a map]\n\n[file: plan.pdf]\n\nOwn"
    assert summary_of(conversation(message("m", call("p", "k"), role="assistant"))).preview == ""


def test_a_summary_is_clean_text_with_the_exact_id(store):
    store.save(chat("\0\ud83d", "a\0b\ud83d"), updated_at=NOON)
    assert store.list() == [stores.ConversationSummary("\0\ud83d", "a\ufffdb\ufffd", NOON, "a\ufffdb\ufffd", 1)]


def at(moment, id="chat"):
    return stores.ConversationSummary(id, None, moment, None, 0)


def test_groups_are_newest_first_and_none_is_empty():
    days = [400, 30, 29, 7, 6, 2, 1, 0, -3, 49]
    groups = stores.group_by_recency((at(NOON - timedelta(days=each), str(each)) for each in days), now=NOON)
    assert [(label, [int(summary.id) for summary in group]) for label, group in groups] == [
        ("Today", [-3, 0]),
        ("Yesterday", [1]),
        ("Previous 7 days", [2, 6]),
        ("Previous 30 days", [7, 29]),
        ("April 2026", [30]),
        ("March 2026", [49]),
        ("April 2025", [400]),
    ]
    assert stores.group_by_recency([], now=NOON) == []


@posix_only
@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe"])
def test_every_group_ends_at_local_midnight_all_year(zone):
    edges = {0: "Today", 1: "Yesterday", 6: "Previous 7 days", 29: "Previous 30 days"}
    for day in range(365):
        midnight = datetime(2026, 1, 1, tzinfo=ZoneInfo(zone)) + timedelta(days=day)
        for now in (midnight, midnight.replace(hour=23, minute=59)):
            for days, label in edges.items():
                edge = (midnight - timedelta(days=days)).astimezone(UTC)
                inside, outside = at(edge), at(edge - timedelta(microseconds=1))
                first, second = stores.group_by_recency([outside, inside], now=now)
                assert (first, second[1]) == ((label, [inside]), [outside])


@posix_only
def test_the_hour_that_happens_twice_is_in_order():
    first = datetime(2026, 10, 25, 2, 45, tzinfo=ZoneInfo("Europe/Berlin"))
    second = first.replace(minute=15, fold=1)
    ((_, group),) = stores.group_by_recency([at(first, "first"), at(second, "second")], now=second)
    assert [summary.id for summary in group] == ["second", "first"]


@posix_only
def test_a_time_without_a_zone_follows_the_machine_across_daylight_saving():
    source = """
        import os, time
        from datetime import UTC, datetime
        from ai_sdk_conversation import stores
        os.environ["TZ"] = "CET-1CEST,M3.5.0,M10.5.0/3"
        time.tzset()
        late_on_the_28th = stores.ConversationSummary("c", None, datetime(2026, 3, 28, 22, 30, tzinfo=UTC), None, 0)
        print(stores.group_by_recency([late_on_the_28th], now=datetime(2026, 3, 30, 0, 30))[0][0])
    """
    assert run_python(source) == "Previous 7 days"


def test_the_ends_of_the_calendar_have_a_group():
    ends = [at(end.replace(tzinfo=UTC)) for end in (datetime.min, datetime.max)]
    assert len(stores.group_by_recency(ends, now=datetime(2026, 1, 1))) == 2
