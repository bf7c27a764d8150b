"""Seeded histories in which everything that troubles a provider is common."""

from itertools import count

import ai_sdk_conversation as api
from tests.formats.shapes import PICTURE, URL

TEXTS = ["Hello", "", " ", "Low tide ", "\n", "Nice \ud83d", "é", '{"a": 1}']
CALL_IDS = ["k", "call_0~2", "call_0_2", "functions.find:0", "x" * 41, "x" * 70, " ", "é", "\ud83d"]
NAMES = ["find", "find", "multi_tool_use.parallel", "multi_tool_use_parallel", "x" * 65, " ", "é"]
OUTPUTS = ["Sunny", "", " ", None, {"a": 1}, [], URL, {"shot": {"kind": "bytes", "base64": URL.partition(",")[2]}}]
ITEMS = [
    {"type": "text", "text": ""},
    {"type": "text", "text": "a"},
    {"type": "image", "data": {"kind": "url", "url": URL}},
]


def history(random):
    ids, pick = (f"p{n}" for n in count()), random.choice
    call_ids = random.sample(CALL_IDS, random.randrange(6))

    def content():
        id = next(ids)
        return pick(
            [
                *[api.TextPart(id=id, text=pick(TEXTS))] * 6,
                api.ReasoningPart(id=id, text=pick(TEXTS), signature=pick([None, "", "sig"])),
                api.RedactedReasoningPart(id=id, data=b"secret"),
                api.ImagePart(id=id, data=PICTURE, mime_type=pick([None, "image/jpg", "IMAGE/PNG"])),
                api.ImagePart(id=id, uri=pick([URL, "https://example.com/a", "file:///a"])),
                api.FilePart(
                    id=id, data=pick([b"%PDF-1", b"a,b", b""]), mime_type=pick(["application/pdf", "text/csv"])
                ),
                api.SourcePart(id=id, uri="https://example.com"),
            ]
        )

    def result(call_id):
        made = api.ToolResultPart(id=next(ids), call_id=call_id, output=pick(OUTPUTS), is_error=random.random() < 0.3)
        items = random.sample(ITEMS, random.randrange(3))
        return pick([made, made, made.replace(preliminary=True), made.replace(output=items, output_kind="content")])

    turns = [(pick(["system", "tool", *["user", "assistant"] * 4]), []) for _ in range(random.randint(1, 9))]
    for _, parts in turns:
        parts += (content() for _ in range(random.randrange(3)))

    def put(part, numbers):
        parts = turns[number := pick(numbers)][1]
        parts.insert(pick([len(parts), random.randint(0, len(parts))]), part)
        return number

    everywhere = range(len(turns))
    replies = [number for number, (role, _) in enumerate(turns) if role == "assistant"] * 9
    for call_id in call_ids:
        extra = pick([{}, {}, {}, {"inputPending": True, "rawInput": '{"a'}, {"x-claimed": True}])
        call = api.ToolCallPart(id=next(ids), call_id=call_id, name=pick(NAMES), arguments={}, extra=extra)
        later = [*everywhere, *[*everywhere[put(call, [*replies, *everywhere]) :][:2]] * 9]
        for _ in range(pick([0, 0, 1])):
            put(api.ApprovalPart(id=next(ids), call_id=call_id, status=pick(list(api.ApprovalStatus))), later)
        for _ in range(pick([0, 1, 1, 1, 2])):
            put(result(call_id), later)
    statuses = ["complete"] * 6 + ["streaming", "failed", "interrupted"]
    messages = (
        api.ConversationMessage(id=next(ids), role=role, parts=parts, status=pick(statuses)) for role, parts in turns
    )
    return api.Conversation(id="c", messages=messages)
