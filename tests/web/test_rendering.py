"""What the page makes of a conversation, without a server or a browser."""

import re
from itertools import product

import pytest
from hypothesis import given

import ai_sdk_conversation as api
from ai_sdk_conversation import approvals
from tests import strategies
from tests.support import call, compact, conversation, message, result, said
from tests.web.support import html_of, thread, with_parts


def asking(**arguments):
    asked = call("call", "c1", **arguments)
    request = approvals.request(asked, id="ask", policy_version="1")
    return conversation(message("m", asked, request, role="assistant", status="pending_approval"))


@given(strategies.documents)
def test_any_valid_conversation_renders(document):
    assert html_of(api.loads(compact(document))).count("<article") == len(document["messages"])


@given(strategies.trees)
def test_members_that_nothing_has_checked_may_be_anything(value):
    datas = [{"kind": "bytes", "base64": "?"}, {"kind": "url", "url": ""}, value]
    datas.append({"kind": "provider_reference", "namespace": "", "id": "", "base64": value})
    odd = dict.fromkeys(["name", "filename", "mimeType", "mediaType", "uri"], value)
    items = [value, {"type": "opaque"}, *({"type": "file", "data": data} | odd for data in datas)]
    odd_thread = with_parts(
        {"type": "tool_call", "callId": "c1", "name": "f", "arguments": {}, "rawInput": value},
        {"type": "tool_result", "callId": "c1", "isError": False, "outputKind": "content", "output": items},
        {"type": "text", "text": "Shown", "x-bit": value},
        {"type": "opaque", "provider": value, "raw": value},
        {"type": "x-artifact", "data": value},
        {"type": "x-agent-run", "data": value},
        **{"x-artifacts": value, "x-agent-runs": [value]},
    )
    assert "<p>Shown</p>" in html_of(odd_thread)


def test_only_a_page_of_a_long_thread_is_rendered():
    long = thread("long", *(f"Text {number}" for number in range(5000)))
    for rest, end in ("", 5000), ("/earlier/4950", 4950), ("/earlier/20", 20), ("/earlier/9999", 5000):
        shown = re.findall(r"<p>Text (\d+)</p>", html_of(long, rest))
        assert list(map(int, shown)) == list(range(max(end - 50, 0), end))


@pytest.mark.parametrize("gap", [0, 19, 20, 49, 60])
def test_a_result_is_shown_once_however_far_it_is_from_its_call(gap):
    between = [said(f"between{number}") for number in range(gap)]
    after = [said(f"after{number}", "Later") for number in range(45)]
    far = conversation(message("a", call("call", "c1")), *between, message("b", result("r", "c1", "Found")), *after)
    pages = [html_of(far, f"/earlier/{end}") for end in range(len(far.messages), 0, -50)]
    assert "".join(pages).count("<pre>Found</pre>") == 1


def test_arguments_that_are_cut_come_with_a_warning():
    warning = "Only the start of these arguments is shown"
    assert warning not in (short := html_of(asking(text="x")))
    assert ">Approve<" in short
    assert warning in (long := html_of(asking(text="x" * 70_000)))
    assert ">Approve<" not in long


def test_invisible_characters_in_arguments_are_spelled_out():
    assert r"é\u202etxt.exe" in html_of(asking(path="é\u202etxt.exe"))


def test_a_read_only_page_cannot_decide():
    html = html_of(asking(), respond=None)
    assert "needs approval" in html
    assert 'data-action="approve"' not in html


@pytest.mark.parametrize(
    ("raw", "label"), [({"type": "server_tool_use"}, "server_tool_use"), ({"kind": "chart"}, "chart"), (1, "opaque")]
)
def test_an_opaque_part_has_its_providers_name(raw, label):
    assert f"<code>acme: {label}</code>" in html_of(with_parts({"type": "opaque", "provider": "acme", "raw": raw}))


def test_code_from_bit_is_not_markdown():
    code = {"type": "text", "text": "# f\n\treturn *x*", "x-bit": {"~": {"kind": ["6b7c7e583d90", "code"]}}}
    assert "<pre><code># f\n\treturn *x*</code></pre>" in html_of(with_parts(code))


def test_artifacts_and_runs_of_no_message_are_shown_once():
    artifacts = [{"artifactId": "map", "title": "Loose map"}, {"artifactId": "plan", "title": "Old plan"}]
    beside = {"x-artifacts": artifacts, "x-agent-runs": [{"runId": "r", "goal": "Loose run"}]}
    html = html_of(with_parts({"type": "x-artifact", "data": {"artifactId": "plan", "version": 2}}, **beside))
    assert "belong to no message (2)" in html
    assert (html.count("Loose map"), html.count("Loose run"), html.count("Version 1")) == (1, 1, 1)


def decided(statuses, gap, *after):
    """A call, then a message for each of its approvals, with `gap` others before each and 45 at the end."""
    asked = call("call", "c1")
    requests = [
        approvals.request(asked, id=f"ask{number}", policy_version="1").replace(status=status)
        for number, status in enumerate(statuses)
    ]
    messages = [message("first", asked)]
    for part in *requests, *after:
        messages += [*(said(f"{part.id}.{number}") for number in range(gap)), message(f"of {part.id}", part)]
    return conversation(*messages, *(said(f"last{number}") for number in range(45)))


def all_pages(conversation):
    return "".join(html_of(conversation, f"/earlier/{end}") for end in range(len(conversation.messages), 0, -50))


@pytest.mark.parametrize("gap", [0, 15, 80])
@pytest.mark.parametrize("statuses", list(product(["approved", "rejected", "pending"], repeat=2)), ids="-".join)
def test_a_call_has_the_state_that_verify_gives_it(statuses, gap):
    twice = decided(statuses, gap)
    try:
        verdict = approvals.verify(twice, "c1", policy_version="1") and "approved"
    except approvals.ApprovalException as refusal:
        verdict = refusal.code.replace("pending", "needs approval")
    html = all_pages(twice)
    assert set(re.findall('data-state="(.*?)"', html)) == {verdict}
    assert html.count('data-action="approve"') == (verdict == "needs approval")


@pytest.mark.parametrize("gap", [0, 80])
@pytest.mark.parametrize(
    ("status", "fields", "state"),
    [
        ("approved", {}, "done"),
        ("approved", {"is_error": True}, "failed"),
        ("approved", {"preliminary": True}, "approved"),
        ("pending", {}, "done"),
        ("rejected", {}, "done"),
        ("rejected", {"is_error": True}, "rejected"),
        ("rejected", {"output_kind": "execution_denied"}, "rejected"),
    ],
)
def test_a_final_result_decides_the_state(status, fields, state, gap):
    html = all_pages(decided([status], gap, result("r", "c1", "Out").replace(**fields)))
    assert set(re.findall('data-state="(.*?)"', html)) == {state}
    assert 'data-action="approve"' not in html
