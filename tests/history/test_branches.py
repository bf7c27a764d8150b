"""Edits, regenerations and switches keep every version."""

import json
import warnings
from itertools import count

import pytest
from hypothesis import given, settings

import ai_sdk_conversation as api
from ai_sdk_conversation import approvals, blobs, formats, history
from ai_sdk_conversation._shared.edits import without_member
from tests.strategies import AWKWARD, randoms
from tests.support import DATA, call, conversation, message, refused, result, said


def bare(messages):
    return [api.dumps(without_member(each, "x-branches")) for each in messages]


def every_path(thread, start=0):
    """Each history that switches can reach."""
    for number, each in enumerate(thread.messages[start:], start):
        if len(versions := history.branches(each)) > 1:
            for index in range(len(versions)):
                yield from every_path(history.switch(thread, each.id, index), number + 1)
            return
    yield bare(thread.messages)


@settings(max_examples=150)
@given(randoms)
def test_any_sequence_keeps_every_version_byte_for_byte(random):
    numbers = count()

    def new():
        id = f"m{next(numbers)}"
        parts = random.choice(
            [
                [api.TextPart(id=f"{id}.t", text=AWKWARD + "\n|\n*\n)\n\ud83d")],
                [call(f"{id}.c", id), result(f"{id}.r", id)],
            ]
        )
        return api.loads(
            api.dumps(message(id, *parts, metadata={"n": 7})).replace(b":7}", b":1.50}"), type=api.ConversationMessage
        )

    thread = conversation(new())
    paths = [bare(thread.messages)]
    for _ in range(14):
        at, here = random.choice(thread.messages), paths.index(bare(thread.messages))
        match random.choice(["add", "branch", "switch"]):
            case "add":
                thread = thread.append(new())
                paths[here] = bare(thread.messages)
            case "branch":
                thread = history.branch(thread, at.id, new())
                paths.append(bare(thread.messages))
            case _:
                versions, number = history.branches(at), thread.messages.index(at)
                there = history.switch(thread, at.id, index := random.randrange(len(versions)))
                assert bare(versions[index]) == bare(there.messages[number:][: len(versions[index])])
                assert api.dumps(history.switch(there, there.messages[number].id, versions.current)) == api.dumps(
                    thread
                )
                thread = there
        thread = api.loads(api.dumps(thread))
    assert sorted(every_path(thread)) == sorted(paths)


def test_size_grows_with_what_is_kept_and_no_limit_on_trees_applies():
    thread = conversation(*(said(f"m{n}", '"\\') for n in range(300)))
    for number in reversed(range(300)):
        thread = history.branch(thread, f"m{number}", said(f"n{number}", '"\\'))
    assert len(api.dumps(thread)) < 600 * 200
    long = conversation(*(said(f"m{n}") for n in range(5000)))
    assert bare(history.branches(history.branch(long, "m0", said("n")).messages[0])[0]) == bare(long.messages)


def test_the_stored_layout():
    stored = api.load(DATA / "branches-1.json")
    texts = [[json.loads(each)["parts"][0]["text"] for each in path] for path in every_path(stored)]
    assert texts == [["To Porto?", "By train."], ["To Porto?", "By bus."], ["To Faro?"]]


def test_a_provider_is_sent_the_current_one_and_blobs_and_redaction_reach_all(tmp_path):
    photo = message("m", api.ImagePart(id="i", mime_type="image/png", data=b"\xffphoto" * 50))
    inner = history.branch(conversation(said("a", "ana@example.org"), photo), "m", said("n", "Reply"))
    thread, store = history.branch(inner, "a", said("b", "Now")), blobs.FolderBlobStore(tmp_path)
    with warnings.catch_warnings(action="ignore", category=formats.LossWarning):
        assert formats.openai.write(thread) == {"messages": [{"role": "user", "content": "Now"}]}
    light, stripped, redacted = blobs.externalize(thread, store), blobs.strip(thread), history.redact(thread)
    assert b"/3Bob3Rv" in api.dumps(thread)
    assert b"/3Bob3Rv" not in api.dumps(light) + api.dumps(stripped)
    assert api.dumps(blobs.inline(light, store)) == api.dumps(thread)
    back = history.switch(history.switch(light, "b", 0), "n", 0)
    assert bare(blobs.inline(back, store).messages)[1] == api.dumps(photo)
    assert api.dumps(redacted) == api.dumps(thread).replace(b"ana@example.org", b"[email]")
    assert len(list(every_path(history.redact(thread, patterns=["(?s)."])))) == 3


def approved():
    called = call("p", "k")
    asking = message("ask", called, approvals.request(called, id="q", policy_version="1"), role="assistant")
    return approvals.decide(conversation(said("m"), asking), "q", approved=True)


@pytest.mark.parametrize("is_claimed", [True, False])
def test_a_call_that_ran_in_one_branch_cannot_in_another(is_claimed):
    thread = approvals.claim(approved(), "k", policy_version="1") if is_claimed else approved()
    thread = history.branch(thread.append(message("ran", result("r", "k"))), "ran", said("other"))
    with refused("already_claimed"):
        approvals.claim(thread, "k", policy_version="1")


def test_nor_can_the_copy_of_an_approved_call():
    thread = history.branch(approved(), "ask", approved().message("ask"))
    with refused("pending"):
        approvals.claim(thread, "k", policy_version="1")
    assert approvals.claim(history.switch(thread, "ask", 0), "k", policy_version="1")
    assert len(history.branches(history.fork(thread, at="ask", id="f").message("ask"))) == 1


@pytest.mark.parametrize("field", [7, "mine", "1\n*\n|\n*", "1\n*\n|\n(\n", "1\n*\n|", "2\n*"])
def test_a_field_that_is_not_ours_is_never_overwritten(field):
    thread = conversation(said("m", extra={"x-branches": field}))
    with refused("unsupported_version" if field == "2\n*" else "damaged_branches"):
        history.branch(thread, "m", said("n"))
    assert blobs.strip(thread) == history.fork(thread, at="m", id="c").replace(metadata=None) == thread


def test_wrong_calls():
    with pytest.raises(KeyError):
        history.branch(approved(), "m.text", said("n"))
    with pytest.raises(IndexError, match="no version 1"):
        history.switch(approved(), "m", 1)
    with refused("duplicate_id"):
        history.branch(approved(), "ask", said("m"))
