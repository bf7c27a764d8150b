"""Histories that are dense in calls, and in data objects, with the builders that their tests share."""

import base64
import hashlib
import json

from hypothesis import strategies as st

import ai_sdk_conversation as api
from ai_sdk_conversation import approvals, blobs
from tests import reference, strategies
from tests.support import compact, conversation, message

POLICY = "v1"
# Python's floats would spell each of these another way.
LITERALS = b"[0.011660,1E2,-0.0e0,0.10000000000000000001,123456789012345678901234567890]"
HOLE = "<literals>"


def load(document):
    """The conversation of a wire document, with LITERALS in place of each HOLE."""
    return api.loads(compact(document).replace(compact(HOLE), LITERALS))


def bytes_of(*messages):
    """The JSON of each message, which need not make a valid conversation without the others."""
    return [api._core._json(each) for each in messages]


def is_valid(snapshot):
    return reference.judge(json.loads(api.dumps(snapshot)))[0] == "ok"


def parts_of(snapshot, cls=api.ConversationPart):
    return [part for each in snapshot.messages for part in each.parts if isinstance(part, cls)]


def approval(id, call_id, status="pending", **fields):
    return api.ApprovalPart(id=id, call_id=call_id, status=status, **fields)


def asked(call):
    """A conversation that waits for the approval "a" of this call."""
    request = approvals.request(call, id="a", policy_version=POLICY)
    return conversation(message("m", call, request, role="assistant", status="pending_approval"))


def approved(call):
    return approvals.decide(asked(call), "a", approved=True)


def verdict(snapshot, call_id="k"):
    """The code with which `verify` refuses the call, or "ok"."""
    try:
        approvals.verify(snapshot, call_id, policy_version=POLICY)
    except approvals.ApprovalException as error:
        return error.code
    return "ok"


def _tool_history(random):
    """Calls with any number of approvals and results, which may be anywhere, even before their call."""
    messages = [
        {
            "id": f"m{number}",
            "role": random.choice(reference.ROLES),
            "status": random.choice(reference.STATUSES),
            "metadata": {"n": HOLE},
            "x": HOLE,
            "parts": [{"id": f"t{number}", "type": "reasoning", "text": "", "signature": "sig", "x": HOLE}],
        }
        for number in range(random.randint(1, 7))
    ]
    for number in range(random.randint(0, 5)):
        call_id, home = f"k{number}", random.randrange(len(messages))
        call = {"id": f"p{number}", "type": "tool_call", "callId": call_id, "name": "f", "arguments": {"n": number}}
        messages[home]["parts"].append(call | {"x": HOLE} | ({"x-claimed": True} if random.random() < 0.15 else {}))
        bound = {"toolName": "f", "argumentsFingerprint": f'{{"n":{number}}}', "policyVersion": POLICY}
        related = [
            {"type": "approval", "status": random.choice(reference.DECISIONS), **bound}
            for _ in range(random.choice([0, 1, 1, 2]))
        ] + [
            {"type": "tool_result", "output": HOLE, "isError": False, "preliminary": random.random() < 0.4}
            for _ in range(random.choice([0, 0, 1, 2]))
        ]
        for index, part in enumerate(related):
            place = home if random.random() < 0.5 else random.randrange(len(messages))
            # The ids that a synthetic result would like to have.
            id = f"p{number}:recovered" + (f"-{index + 1}" if index else "")
            messages[place]["parts"].append({"id": id, "callId": call_id, **part})
    for each in messages:
        random.shuffle(each["parts"])
        if each["status"] == "pending_approval" and not any(part.get("status") == "pending" for part in each["parts"]):
            each["status"] = "streaming"
    return {"schemaVersion": 1, "id": "c", "metadata": {"n": HOLE}, "x": HOLE, "messages": messages}


tool_histories = strategies.randoms.map(_tool_history).map(load)
any_conversations = strategies.documents.map(load)
histories = st.one_of(tool_histories, tool_histories, any_conversations)

PAYLOAD = b"\xfb\xff\xfe a screenshot, say, of 40 bytes \xfb\xff\xfe\x00."
ENCODED = base64.b64encode(PAYLOAD).decode()
DIGEST = hashlib.sha256(PAYLOAD).hexdigest()
# What every spelling of the payload has, and nothing else does.
TRACE = ENCODED[8:28].encode()
SPELLINGS = [
    ENCODED,
    ENCODED.rstrip("="),
    ENCODED.replace("=", "%3D"),
    ENCODED.replace("+", "-").replace("/", "_"),
    f"{ENCODED[:40]}\r\n{ENCODED[40:]}\n",
]
NOT_BASE64 = [f"={ENCODED}", f"QQ=={ENCODED}", f"{ENCODED}é\ud83d", f'data:image/png;base64,{ENCODED}"\\']


def data(kind="bytes", text=ENCODED, **members):
    return {"kind": kind, "base64": text, **members}


def _media_history(random):
    """The payload in every kind of place, beside keys that `blobs` uses itself."""

    def members(depth):
        keys = random.sample(["url", "uri", "data", "parts", "x", "é\n", "messages"], random.randint(0, 2))
        return {key: tree(depth + 1) for key in keys}

    def tree(depth=0):
        match random.randrange(5 if depth < 3 else 2):
            case 0:
                return random.choice([HOLE, "text", None, {}, [], data(text=""), {"kind": "bytes", "base64": 1}])
            case 1 | 2:
                found = data(random.choice(["bytes", "base64"]), random.choice(SPELLINGS + NOT_BASE64))
                pairs = list((found | (members(depth) if depth < 3 else {})).items())
                return dict(random.sample(pairs, len(pairs)))
            case 3:
                return [tree(depth + 1) for _ in range(2)]
        return members(depth) | {"x-blob": tree(depth + 1), "x-blob-data": tree(depth + 1)}

    def extra():
        # The second makes the record itself look like a data object.
        return random.choice([{}, data(), {"x": tree(), "url": tree()}])

    def part(id):
        file = {"data": data(**members(1)), "mimeType": "image/png", "providerOptions": {"v": tree()}}
        choices = [
            *({"type": type, **file} for type in ("image", "file", "reasoning_file")),
            {"type": "image", "data": {"kind": "provider_reference", "namespace": "n", "id": "i", "x": tree()}},
            {"type": "redacted_reasoning", "data": data(**members(1))},
            {"type": "text", "text": "", "metadata": {"v": tree()}, "data": tree()},
            {"type": "tool_call", "callId": id, "name": "f", "arguments": {"v": tree()}, "rawInput": tree()},
            {"type": "tool_result", "callId": "k", "output": tree(), "isError": False},
            {"type": "data-chart", "data": tree(), "uri": tree()},
        ]
        return {"id": id, **random.choice(choices), **extra()}

    first = [{"id": "k", "type": "tool_call", "callId": "k", "name": "f", "arguments": {}}]
    messages = [
        {"id": f"m{number}", "role": "tool", "status": "complete", "metadata": {"v": tree()}, "parts": parts, **extra()}
        for number, parts in enumerate([first, [part("a"), part("b")], [part("c")]])
    ]
    return {
        "schemaVersion": 1,
        "id": "c",
        "metadata": {"v": tree()},
        "messages": messages,
        "parts": [tree()],
        **extra(),
    }


media_histories = strategies.randoms.map(_media_history).map(load)


class MemoryBlobStore(dict):
    """A store of an app's own. Like any empty dict, it starts out false."""

    def put(self, data):
        self[digest := hashlib.sha256(data).hexdigest()] = data
        return digest

    def get(self, digest):
        if digest not in self:
            raise blobs.BlobException("no such blob", "missing_blob")
        return self[digest]
