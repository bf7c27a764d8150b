"""Archives for the batch tests, made without the engine, and what a plain loop finds in them."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import batch
from tests.support import compact, document

READ = 256 << 10
"""What the engine reads at a time."""
BOM = b"\xef\xbb\xbf"
COMMAND = [sys.executable, "-m", "ai_sdk_conversation"]
BAD_ROLE = compact(document(role="robot"))
TORN = b'{"schemaVersion":1,"id":"torn","messages":[{"id":"m'

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


def good(id="c", text="Hello"):
    return compact(document({"id": "p", "type": "text", "text": text}) | {"id": str(id)})


def sized(size, id="c"):
    """A valid record of exactly this many bytes."""
    return good(id, "x" * (size - len(good(id, ""))))


def indented(record, indent=2):
    return json.dumps(json.loads(record), indent=indent).encode()


def lines(*records):
    return b"".join(record + b"\n" for record in records)


def array(*records):
    return b"[\n" + b",\n".join(records) + b"\n]\n"


def varied(count, seed=0):
    """Valid records with every role and status, inline data, unknown parts, and calls in every state."""
    random = Random(seed)

    def parts(prefix):
        call = {"callId": prefix}
        data = {"kind": "bytes", "base64": random.choice(["", "QQ==", "QUI=", "QUJD" * 9])}
        results = [
            {"type": "tool_result", **call, "output": [1], "isError": random.random() < 0.4}
            | ({"preliminary": True} if random.random() < 0.3 else {})
            for _ in range(random.randrange(3))
        ]
        return random.choice(
            [
                [{"type": "text", "text": 'é"\n' * random.randrange(60)}],
                [{"type": random.choice(["x-poll", "data-é\n"]), "text": 7, "data": data}],
                [{"type": "image", "data": data}, {"type": "redacted_reasoning", "data": data}],
                [{"type": "file", "mimeType": "a/b", "uri": "urn:a"}, {"type": "reasoning", "text": "Hm"}],
                [
                    {"type": "tool_call", **call, "name": random.choice(["find", "bu\ty", "\ud83d"]), "arguments": {}},
                    {"type": "approval", **call, "status": random.choice(["pending", "approved", "rejected"])},
                    *results,
                ],
            ]
        )

    def message(id):
        return {
            "id": id,
            "role": random.choice(list(api.ConversationRole)),
            "status": random.choice([each for each in api.ConversationMessageStatus if each != "pending_approval"]),
            "parts": [{"id": f"{id}.{number}"} | part for number, part in enumerate(parts(id))],
        }

    return [
        compact({"schemaVersion": 1, "id": f"c{n}", "messages": [message(f"m{m}") for m in range(random.randrange(5))]})
        for n in range(count)
    ]


def zstd_frame(data):
    """A frame of stored blocks, since the standard library has no zstd before Python 3.14."""
    blocks = [data[start : start + 2**17] for start in range(0, len(data), 2**17)]
    body = b"".join((len(block) << 3).to_bytes(3, "little") + block for block in blocks)
    return b"\x28\xb5\x2f\xfd\x00\x38" + body + b"\x01\x00\x00"


def in_three(compress):
    return lambda data: b"".join(map(compress, (data[:2], data[2 : len(data) // 2 + 2], data[len(data) // 2 + 2 :])))


COMPRESSIONS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "gzip members": in_three(gzip.compress),
    "zstd": zstd_frame,
    "zstd frames": in_three(lambda data: b"\x50\x2a\x4d\x18\x02\x00\x00\x00no" + zstd_frame(data)),
}


def put(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return name


def tree():
    """Everything under the working folder, hidden files too."""
    return sorted(path.as_posix() for path in Path().rglob("*"))


def verdict(text):
    """The conversation, or the error's code."""
    try:
        return api.loads(text)
    except api.ConversationException as error:
        return error.code


def plain_loop(content):
    """The line and the verdict of each record of JSON Lines."""
    numbered = enumerate(content.split(b"\n"), 1)
    return [(line, verdict(text.rstrip())) for line, text in numbered if text.removeprefix(BOM).strip()]


def found(*sources, **options):
    """The line and the verdict of each record that the engine finds."""
    return [
        (each.line, each.error.code if each.error else each.conversation) for each in batch.scan(*sources, **options)
    ]


def described(records):
    return [(str(each), each.line, type(each.error), each.error.code, str(each.error)) for each in records]


def aiconv(*arguments, stdin=b"", command=COMMAND, **options):
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run([*command, *arguments], input=stdin, stderr=subprocess.PIPE, timeout=120, **options)
    out, err = ((stream or b"").decode().replace(os.linesep, "\n") for stream in (done.stdout, done.stderr))
    assert "Traceback" not in err
    return done.returncode, out, err
