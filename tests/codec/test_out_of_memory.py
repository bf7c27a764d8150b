"""Every call under a row of caps on memory. It may succeed or raise MemoryError, and never ends the process."""

import json
import sys

import pytest

from tests.support import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")

SCRIPT = """
import json, os, pickle, resource, sys
from ai_sdk_conversation import *
from ai_sdk_conversation import _core, approvals, batch, blobs, history, stores
from ai_sdk_conversation._shared.sources import expand
from ai_sdk_conversation.batch import _reading

def snapshot(messages):
    return b'{"schemaVersion":1,"id":"c","messages":[%s]}' % b",".join(messages)

def many():
    parts = b'{"id":"p%d","type":"tool_call","callId":"k%d","name":"n%d","arguments":{"a":[1.5]}},'
    parts += b'{"id":"q%d","type":"approval","callId":"k%d","status":"pending"}'
    form = b'{"id":"m%d","role":"user","status":"complete","parts":[' + parts + b"]}"
    return snapshot(form % ((n,) * 6) for n in range(30_000))

def large():
    wide = {f"k{n}": n + 0.5 for n in range(9_000)}
    parts = [TextPart(id="t", text="é中" * 10**6), TextPart(id="u", text="x"), ImagePart(id="i", data=bytes(3 << 20))]
    parts += [UnknownPart(id="w", type="w", raw={"id": "w", "type": "w", "v": "x" * (3 << 20)})]
    first = ConversationMessage(id="m0", role="user", parts=parts, metadata=wide, extra={"x": "x" * (3 << 20)})
    return dumps(Conversation(id="c", metadata={"a": "x" * (3 << 20)} | wide, messages=[first]))

data = eval(sys.argv[1])()
plain, text, loaded = json.loads(data), data.decode(), loads(data)
shuffled = json.dumps(plain, sort_keys=True).encode()
repeated, twin = shuffled.replace(b'"role"', b'"role":0,"role"'), loads(shuffled)
first, surrogates = loads(data).messages[0], text.replace('"c"', '"\\ud83d"', 1)
with open("all.jsonl", "wb") as file:
    file.write(data)
batch.write([Conversation(id="c", messages=[])] * 20_000, "short.jsonl.gz")
# Rows are asked of the core, since pyarrow has its own ways with memory.

def hoard(make):
    return [make(n) for n in range(5_000 if sys.argv[1] == "many" else 20)]

def refusal(text):
    try:
        loads(text)
    except ConversationException as error:
        return error

def use_up_the_heap():
    # What the setup has freed would otherwise be room enough for most calls.
    ballast = None
    for size in 1 << 20, 1 << 15, 1000:
        try:
            while True:
                ballast = (ballast, bytes(size))
        except MemoryError:
            pass
    return ballast

def endure(call, kilobytes):
    if not (child := os.fork()):
        # The tuple is made here, since there may be no memory for it later.
        code, lacks = 2, (MemoryError, OSError)
        with open("/proc/self/statm") as sizes:
            mapped = int(sizes.read().split()[0]) * resource.getpagesize()
        limits = [(mapped + room, resource.RLIM_INFINITY) for room in (0, kilobytes << 10)]
        try:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_AS, limits[0])
            ballast = use_up_the_heap()
            resource.setrlimit(resource.RLIMIT_AS, limits[1])
            call()
            code = 0
        except lacks:
            code = 1
        finally:
            os._exit(code)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

outcomes = {}
for source in sys.argv[2:]:
    call, codes = eval("lambda: " + source), []
    for kilobytes in (0, *(200 * 2**n for n in range(13))):
        codes.append(endure(call, kilobytes))
        if codes[-1] == 0:
            break
    outcomes[source] = codes
print(json.dumps(outcomes))
"""

CALLS = [
    "loads(data)",
    "loads(shuffled)",
    "loads(repeated)",
    "loads(text)",
    "loads(surrogates)",
    "dumps(loaded, indent=1)",
    "ConversationCodec.decode(plain)",
    "ConversationCodec.encode(loaded)",
    "pickle.loads(pickle.dumps(list(loaded.messages)))",
    "[(each.text, each.extra, each.metadata, [part.id for part in each.parts]) for each in loaded.messages]",
    "loaded.messages[1:]",
    "loaded == twin",
    "hoard(lambda n: repr(first) + repr(first.parts))",
    "hoard(lambda n: refusal(b'{' + b' ' * 300))",
    "loaded.replace(messages=loaded.messages[::5], metadata=loaded.metadata)",
    "[part.replace(id='new') for part in first.parts] + [first.replace(extra=first.extra)]",
    "loaded.with_message(first.replace(parts=[]))",
    "hoard(lambda n: TextPart(id='p', text='x' * 600))",
    "hoard(lambda n: loaded.with_message(first))",
    "stores.MemoryStore().save(loaded.with_message(first), expected=None)",
    "len(loaded.messages) == 1 or approvals.decide(loaded, 'q9', approved=True)",
    "blobs.strip(loaded)",
    "history.fork(loaded, at='m0', id='f')",
    "batch.validate('all.jsonl', workers=1)",
    "batch.stats('all.jsonl', workers=1)",
    "batch.transform(None, 'all.jsonl', target='out.jsonl.gz', workers=1)",
    "list(batch.scan('short.jsonl.gz', workers=1))",
    "list(_reading.rows(_reading.Reading(expand(['all.jsonl']), _reading.Settings('snapshot', 1, 1 << 30)), None))",
    "batch.transform(None, 'all.jsonl', target='out.md', where=batch.Filter(dedupe=True, limit=9), workers=1)",
]
SUCCEEDED, RAN_OUT = 0, 1


@pytest.mark.parametrize("shape", ["many", "large"])
def test_running_out_of_memory_is_an_error(shape, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcomes = json.loads(run_python(SCRIPT, shape, *CALLS))
    assert {call: codes for call, codes in outcomes.items() if set(codes) - {SUCCEEDED, RAN_OUT}} == {}
    assert [call for call, codes in outcomes.items() if codes[-1] != SUCCEEDED] == []
    assert sum(RAN_OUT in codes for codes in outcomes.values()) > len(CALLS) / 2
