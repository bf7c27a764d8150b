"""The tests that every store must pass, for an app to run against its own."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone
from threading import Barrier

from .. import Conversation, ConversationMessage, TextPart, ToolCallPart, ToolResultPart, dumps, loads
from .._shared.calls import CLAIMED
from . import ANY, FAST_FORWARD, ConflictException, ConversationStore, ConversationSummary

__all__ = ["StoreContract"]

_NOON = datetime(2030, 5, 18, 12, 0, 0, 123456, tzinfo=UTC)


def _said(id: str, text: str = "Hello") -> ConversationMessage:
    return ConversationMessage(id=id, role="user", parts=[TextPart(id=f"{id}.text", text=text)])


def _chat(id: str = "chat", *texts: str) -> Conversation:
    return Conversation(id=id, messages=[_said(f"m{number}", text) for number, text in enumerate(texts)])


def _conflicts(store: ConversationStore, conversation: Conversation, expected: Conversation | None) -> bool:
    try:
        store.save(conversation, expected=expected)
    except ConflictException:
        return True
    return False


def _refusal(store: ConversationStore, conversation: Conversation) -> str | None:
    """Why a plain save is refused, or None if it is not. Either way, checks what the store then holds."""
    before, listed = _bytes(store, conversation.id), list(store.list())
    try:
        store.save(conversation)
    except ConflictException as error:
        assert (_bytes(store, conversation.id), list(store.list())) == (before, listed)
        return repr(error)
    assert _bytes(store, conversation.id) == dumps(conversation)
    return None


def _bytes(store: ConversationStore, id: str) -> bytes | None:
    return None if (loaded := store.load(id)) is None else dumps(loaded)


class StoreContract:
    """Subclass this in a pytest module under a name that begins with `Test`, and give it a `store` fixture that
    yields an empty store.
    """

    def test_an_empty_store(self, store: ConversationStore) -> None:
        assert (list(store.list()), store.load("chat"), store.delete("chat")) == ([], None, False)

    def test_what_is_saved_loads_byte_for_byte(self, store: ConversationStore) -> None:
        text = rb"""{"own":null,"schemaVersion":1,"id":"chat","metadata":{"zz":0.011660,"a":1180591620717411303425},
            "messages":[{"id":"m\u0000","role":"user","status":"streaming",
            "parts":[{"id":"p","type":"text","text":"\u0000 cut \ud83d"},{"type":"x-own","id":"q"}]}]}"""
        store.save(loads(text))
        assert _bytes(store, "chat") == dumps(loads(text))

    def test_awkward_ids_are_distinct(self, store: ConversationStore) -> None:
        ids = ["../x", "/etc/x", "a:b", "a_b", "A", "a", "a ", "CON", "é", "e\u0301", "a\0", "\ud83d", "%", "."]
        ids += ["中" * 1000, "中" * 1000 + "."]
        for id in ids:
            store.save(_chat(id, ascii(id)), expected=None)
        assert [store.load(id) for id in ids] == [_chat(id, ascii(id)) for id in ids]
        assert sorted(summary.id for summary in store.list()) == sorted(ids)

    def test_any_change_replaces_the_whole(self, store: ConversationStore) -> None:
        versions = [_chat("chat", *texts) for texts in ("abc", "abcd", "aXcd", "aX", "Xa", "", "ab")]
        versions.append(versions[-1].replace(metadata={"title": "New"}))
        for version in versions:
            store.save(version, expected=ANY)
            assert _bytes(store, "chat") == dumps(version)
        for old, new in zip(versions[::-1], versions[-2::-1], strict=False):
            store.save(new, expected=old)
            assert _bytes(store, "chat") == dumps(new)

    def test_a_plain_save_may_add_messages_and_change_own_fields(self, store: ConversationStore) -> None:
        store.save(base := _chat("chat", "a", "b"))
        first, second = base.messages
        assert not _refusal(store, base.append(_said("last")))
        longer = base.replace(messages=[_said("before"), first, _said("between"), second, _said("last")])
        assert not _refusal(store, longer)
        assert not _refusal(store, longer.replace(metadata={"title": "New"}, extra={"x-own": 1}))
        assert not _refusal(store, longer)
        store.save(longer.append(_said("by name")), expected=FAST_FORWARD)

    def test_a_plain_save_may_not_change_drop_or_move_a_message(self, store: ConversationStore) -> None:
        store.save(base := _chat("chat", "a", "b").append(_said("n").replace(metadata={"n": 1})))
        first, second, third = base.messages
        for messages in (
            [],
            [first, second],
            [second, third],
            [second, first, third],
            [first, second, _said("instead")],
            [_said("m0", "edited"), second, third, _said("more")],
            [first, second, third.replace(metadata={"n": 1.0})],
        ):
            assert _refusal(store, base.replace(messages=messages))

    def test_a_refused_plain_save_names_two_remedies_that_work(self, store: ConversationStore) -> None:
        store.save(_chat("chat", "a", "b", "c"))
        reason = _refusal(store, _chat("chat", "a", "b")) or ""
        assert "expected=loaded" in reason
        assert "expected=ANY" in reason
        store.save(_chat("chat", "a", "b"), expected=store.load("chat"))
        store.save(_chat("chat", "z"), expected=ANY)
        assert store.load("chat") == _chat("chat", "z")

    def test_a_plain_save_may_change_only_an_unfinished_last_message(self, store: ConversationStore) -> None:
        store.save(_chat().append(_said("reply", "").replace(status="pending")))
        assert not _refusal(store, streaming := _chat().append(_said("reply", "Hel").replace(status="streaming")))
        assert _refusal(store, _chat())
        assert not _refusal(store, finished := _chat().append(_said("reply"), _said("cut").replace(status="streaming")))
        assert _refusal(store, streaming.append(finished.messages[1]))
        assert not _refusal(store, overtaken := finished.append(_said("next")))
        assert _refusal(store, overtaken.with_message(_said("cut")))

    def test_a_plain_save_undoes_no_claim_and_no_result(self, store: ConversationStore) -> None:
        def replying(*parts: ToolCallPart | ToolResultPart) -> Conversation:
            return _chat().append(ConversationMessage(id="m", role="assistant", status="streaming", parts=parts))

        call = ToolCallPart(id="call", call_id="k", name="pay", arguments={})
        result = ToolResultPart(id="result", call_id="k", output=1)
        store.save(claimed := replying(call.replace(extra={CLAIMED: True})))
        assert _refusal(store, replying(call))
        assert _refusal(store, replying(call.replace(extra={CLAIMED: True}), result))
        assert not _refusal(store, claimed.append(_said("next")))
        store.save(replying(call, result.replace(output=0, preliminary=True)), expected=ANY)
        assert not _refusal(store, replying(call, result))
        assert _refusal(store, replying(call))
        assert _refusal(store, replying(call, result.replace(output=1.0)))

    def test_racing_plain_saves_lose_nothing(self, store: ConversationStore) -> None:
        def add(number: int) -> str | None:
            old = store.load("chat") or _chat()
            all_have_loaded.wait(60)
            try:
                store.save(old.append(_said(f"n{number}")))
            except ConflictException:
                return None
            return f"n{number}"

        all_have_loaded = Barrier(4)
        with ThreadPoolExecutor(4) as pool:
            saved = [id for id in pool.map(add, range(24)) if id]
        assert len(saved) == 6
        assert [message.id for message in (store.load("chat") or _chat()).messages] == saved

    def test_of_two_writers_one_wins(self, store: ConversationStore) -> None:
        store.save(base := _chat("chat", "a"))
        store.save(first := base.append(_said("first")), expected=store.load("chat"))
        assert _conflicts(store, base.append(_said("second")), base)
        assert store.load("chat") == first

    def test_saving_what_is_already_there_is_still_a_conflict(self, store: ConversationStore) -> None:
        store.save(base := _chat("chat", "a"))
        store.save(claimed := base.append(_said("claim")), expected=base)
        assert _conflicts(store, claimed, base)
        assert _conflicts(store, claimed, None)

    def test_content_means_the_canonical_bytes(self, store: ConversationStore) -> None:
        store.save(base := _chat().replace(metadata={"n": 1}))
        assert _conflicts(store, _chat(), base.replace(metadata={"n": 1.0}))
        assert not _conflicts(store, _chat(), loads(dumps(base, indent=2)))

    def test_a_deleted_conversation_is_not_brought_back(self, store: ConversationStore) -> None:
        store.save(base := _chat("chat", "a"))
        store.save(other := _chat("other", "b"))
        assert (store.delete("chat"), store.delete("chat")) == (True, False)
        assert _conflicts(store, base.append(_said("late")), base)
        assert (store.load("chat"), store.load("other")) == (None, other)
        assert [summary.id for summary in store.list()] == ["other"]

    def test_threads_that_retry_lose_nothing(self, store: ConversationStore) -> None:
        def add(number: int) -> None:
            while True:
                old = store.load("chat")
                if not _conflicts(store, (old or _chat()).append(_said(f"n{number}")), old):
                    return

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(add, range(24)))
        assert {message.id for message in (store.load("chat") or _chat()).messages} == {f"n{n}" for n in range(24)}

    def test_a_summary(self, store: ConversationStore) -> None:
        store.save(
            _chat("chat", " Two\r\nlines ", "x" * 141), updated_at=_NOON.astimezone(timezone(timedelta(hours=5)))
        )
        store.save(_chat("empty").replace(metadata={"title": "Named"}), updated_at=_NOON)
        assert list(store.list()) == [
            ConversationSummary("chat", "Two lines", _NOON, "x" * 140 + "...", 2),
            ConversationSummary("empty", "Named", _NOON, None, 0),
        ]

    def test_pages_are_newest_first_with_ties_by_id(self, store: ConversationStore) -> None:
        for number in (3, 0, 6, 1, 4, 5, 2):
            store.save(_chat(f"c{number}"), updated_at=_NOON - timedelta(days=number // 3))
        first = store.list(limit=2)
        store.delete(first[-1].id)
        second = store.list(limit=3, after=first[-1])
        pages = first, second, store.list(after=second[-1]), store.list(limit=0)
        assert ["".join(summary.id[1] for summary in page) for page in pages] == ["01", "234", "56", ""]

    def test_the_time_moves_only_with_a_change_or_when_given(self, store: ConversationStore) -> None:
        long_ago = _NOON.replace(year=2001)
        store.save(chat := _chat("chat", "a"), updated_at=long_ago)
        store.save(chat)
        store.save(chat, expected=chat)
        assert store.list()[0].updated_at == long_ago
        store.save(chat, updated_at=long_ago - timedelta(days=1))
        assert store.list()[0].updated_at < long_ago
        store.save(chat.append(_said("more")))
        assert store.list()[0].updated_at > long_ago
