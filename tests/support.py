"""Small builders and checks that the test modules share."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

import pytest

import ai_sdk_conversation as api

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
TRIP = ROOT / "examples" / "trip.json"


def message(id, *parts, role="user", **fields):
    return api.ConversationMessage(id=id, role=role, parts=parts, **fields)


def said(id, text="Hello", **fields):
    return message(id, api.TextPart(id=f"{id}.text", text=text), **fields)


def call(id, call_id, **arguments):
    return api.ToolCallPart(id=id, call_id=call_id, name="search", arguments=arguments)


def result(id, call_id, output=None):
    return api.ToolResultPart(id=id, call_id=call_id, output=output)


def conversation(*messages, **fields):
    return api.Conversation(id="c", messages=messages, **fields)


def document(*parts, **fields):
    """The wire form of a conversation of one message, which has these parts and fields."""
    only = {"id": "m", "role": "user", "status": "complete", "parts": list(parts), **fields}
    return {"schemaVersion": 1, "id": "c", "messages": [only]}


def compact(value):
    """JSON as the codec spells it, apart from floats that Python writes with an exponent."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "backslashreplace")


def with_value(literal):
    """A snapshot with this JSON text at `$.metadata.v`."""
    return b'{"schemaVersion":1,"id":"c","metadata":{"v":%s},"messages":[]}' % literal


def joined(text):
    """`text` with each pair of surrogates that meet made one character."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def nested(depth, leaf=0):
    for _ in range(depth):
        leaf = [leaf]
    return leaf


@contextmanager
def refused(code, path=None, *, match=None):
    with pytest.raises(api.ConversationException, match=match) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    assert path in (None, caught.value.path)


def outcome(read, source):
    """The verdict on `source`, in the words of the Dart vectors, and the conversation if there is one."""
    try:
        return "ok", read(source)
    except api.ConversationSyntaxException:
        return "syntax_error", None
    except api.ConversationSchemaException:
        return "schema_error", None
    except api.ConversationValidationException:
        return "validation_error", None


def run_python(source, *arguments):
    """The output of a fresh interpreter, which must exit cleanly. The timeout only catches a hang."""
    command = [sys.executable, "-X", "faulthandler", "-c", dedent(source), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.strip()
