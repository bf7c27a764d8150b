"""The rows behind SQLite and PostgreSQL, and the hash that guards them."""

import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ai_sdk_conversation as api
from ai_sdk_conversation import _core, stores
from ai_sdk_conversation._shared.native import digest
from ai_sdk_conversation.stores import _rows
from tests.stores.support import chat, edit_stored, in_sql, sql
from tests.support import compact, said

LOG_WRITES = {
    "sqlite": [
        f"""CREATE TRIGGER log_{event} AFTER {event} ON aiconv_messages
        BEGIN INSERT INTO written VALUES (NEW.position, length(NEW.body)); END"""
        for event in ("INSERT", "UPDATE")
    ],
    "postgres": [
        """CREATE FUNCTION log_write() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN INSERT INTO written VALUES (NEW.position, length(NEW.body)); RETURN NULL; END'""",
        "CREATE TRIGGER log AFTER INSERT OR UPDATE ON aiconv_messages FOR EACH ROW EXECUTE FUNCTION log_write()",
    ],
}


@pytest.fixture
def written(store, store_kind, address):
    """Gives the position and size of each row written since it was last asked, as the database saw them."""
    for statement in ("CREATE TABLE written (place BIGINT, size BIGINT)", *LOG_WRITES[store_kind]):
        sql(address, statement)

    def take():
        rows = sql(address, "SELECT place, size FROM written ORDER BY place")
        sql(address, "DELETE FROM written")
        return rows

    return take


@in_sql
@pytest.mark.parametrize("with_expected", [True, False])
def test_only_changed_messages_are_written(store, written, with_expected):
    store.save(base := chat("chat", *"abcde"))
    changes = [
        (base.append(said("new")), [5]),
        (base.with_message(said("m2", "Edited")), [2]),
        (base.replace(metadata={"title": "New"}), [-1]),
        (base.replace(messages=base.messages[:2]), []),
        (api.loads(api.dumps(base, indent=2)), []),
    ]
    for changed, positions in changes:
        store.save(base, expected=stores.ANY)
        written()
        store.save(changed, expected=store.load("chat") if with_expected else stores.ANY)
        assert [position for position, _ in written()] == positions
        assert store.load("chat") == changed


@in_sql
def test_a_thousand_turns_write_each_message_once(store, written):
    store.save(thread := chat())
    for number in range(1000):
        store.save(longer := thread.append(said(f"n{number}")), expected=thread)
        thread = longer
    commas = len(thread.messages) - 1
    assert sum(size for _, size in written()) == len(api.dumps(thread)) - commas


@in_sql
def test_delete_leaves_no_row(store, address):
    store.save(chat("chat", *"abc"))
    store.save(chat("chat", "a"), expected=stores.ANY)
    store.scoped("ann" * 500).save(chat("chat", *"abc"))
    assert [store.delete("chat"), store.scoped("ann" * 500).delete("chat")] == [True, True]
    assert [sql(address, f"SELECT * FROM aiconv_{table}") for table in ("threads", "messages")] == [[], []]


@in_sql
@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM aiconv_messages",
        "DELETE FROM aiconv_messages WHERE position = -1",
        "DELETE FROM aiconv_messages WHERE position = 1",
        "DELETE FROM aiconv_messages WHERE position = 2",
        "UPDATE aiconv_messages SET position = 7 WHERE position = 0",
        "UPDATE aiconv_messages SET body = '' WHERE position = 0",
    ],
)
def test_lost_or_moved_rows_are_damage_that_overwriting_repairs(store, address, statement):
    store.save(whole := chat("chat", *"abc"))
    sql(address, statement)
    with pytest.raises(stores.DamagedException):
        store.load("chat")
    with pytest.raises(stores.DamagedException):
        store.save(whole.append(said("more")))
    store.save(whole, expected=stores.ANY)
    assert store.load("chat") == whole


@in_sql
def test_a_changed_row_that_is_still_valid_is_damage(store, address):
    store.save(chat("chat", "Pay 10"))
    edit_stored(address, "chat", b"10", b"90")
    with pytest.raises(stores.DamagedException, match="not those that were saved"):
        store.load("chat")


@in_sql
def test_rows_edited_by_hand_do_not_harm_other_threads(store, address):
    store.save(chat("old", *"abc"))
    sql(address, "UPDATE aiconv_threads SET title = 'By hand'")
    assert store.list()[0].title == "By hand"
    sql(address, "DELETE FROM aiconv_threads")
    store.save(new := chat("new", "x"), expected=None)
    assert store.load("new") == new


@in_sql
@pytest.mark.parametrize(("version", "error"), [(2, stores.LayoutException), (0, stores.DamagedException)])
def test_another_layout_is_refused_and_left_alone(store, address, version, error):
    store.close()
    sql(address, "UPDATE aiconv_layout SET version = ?", version)
    with pytest.raises(error, match="layout"):
        stores.open_store(address)
    assert sql(address, "SELECT version FROM aiconv_layout") == [(version,)]


@in_sql
def test_a_plain_save_that_only_appends_parses_no_stored_message(store, written, monkeypatch):
    store.save(thread := chat("chat", *"abc"))
    parsed, _ = [], written()
    monkeypatch.setattr(_rows, "loads", lambda text, **limits: parsed.append(text) or api.loads(text, **limits))
    store.save(thread.append(said("new")).replace(metadata={"title": "New"}))
    assert parsed == [api.dumps(chat())]
    assert [position for position, _ in written()] == [-1, 3]


@in_sql
def test_a_long_name_that_the_first_release_cut_is_a_fault_until_a_save_records_it(store, address):
    team, name = store.scoped("team"), "x" * 2000
    team.scoped(name).save(chat())
    team.scoped("short").save(chat())
    sql(address, "DELETE FROM aiconv_messages WHERE thread < 0")  # which that release did not write
    assert (store.scopes(), store.faults(), team.scopes()) == (["team"], (), ["short"])
    (fault,) = team.faults()
    assert isinstance(fault, stores.DamagedException)
    assert '["team","xxx' in str(fault)
    assert team.scoped(name).faults() == ()
    team.scoped(name).save(team.scoped(name).load("chat"))
    assert (team.scopes(), team.faults()) == (["short", name], ())


def plain_digest(conversation):
    document, link = json.loads(api.dumps(conversation)), bytes(32)
    for message in document["messages"]:
        link = hashlib.sha256(link + compact(message)).digest()
    return hashlib.sha256(link + compact(document | {"messages": []})).digest()


STEPS = st.tuples(st.sampled_from(["append", "replace", "cut", "reload", "rename"]), *[st.integers(0, 99)] * 2)


@given(st.lists(st.tuples(STEPS, st.booleans()), min_size=5, max_size=40))
def test_the_digest_and_the_diff_hold_across_appends_replacements_and_branches(steps):
    family = [chat("chat", *"abc")]
    for number, ((change, back, where), is_hashed) in enumerate(steps):
        old = family[-1 - back % len(family) * (back % 2)]
        index = where % (len(old.messages) or 1)
        if change == "append" or not old.messages:
            new = old.append(*(said(f"n{number}-{n}") for n in range(1 + where % 40)))
        elif change == "replace":
            new = old.with_message(said(old.messages[index].id, f"é\ud83d {number}"))
        elif change == "cut":
            new = old.replace(messages=old.messages[:index])
        else:
            new = api.loads(api.dumps(old)) if change == "reload" else old.replace(metadata={"n": number})
        family.append(new)
        before, after = (list(map(compact, json.loads(api.dumps(each))["messages"])) for each in (old, new))
        differing = [(n, text) for n, text in enumerate(after) if before[n : n + 1] != [text]]
        assert _core._changed_messages(old, new) == differing
        # Which ancestors have been hashed decides what is cached.
        assert not is_hashed or digest(new) == plain_digest(new)
    assert list(map(digest, family)) == list(map(plain_digest, family))
