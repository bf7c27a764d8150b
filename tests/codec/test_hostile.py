"""Hostile input, in a child process with 1 GB of address space, so that a crash fails just one test."""

import sys
import sysconfig
from textwrap import dedent

import pytest

from tests.support import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")

PRELUDE = """
import resource
# Beyond what the interpreter has mapped already, which for a free-threaded one is over 1 GB.
with open("/proc/self/statm") as sizes:
    cap = 10**9 + int(sizes.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))

import collections, itertools, sys, threading
from ai_sdk_conversation import *

MILLION = 1_000_000
HEAD = {"schemaVersion": 1, "id": "c", "messages": []}
MESSAGE = {"id": "m", "role": "user", "status": "complete", "parts": []}
decode = ConversationCodec.decode

def in_root(members):
    return b'{"schemaVersion":1,"id":"c","messages":[],%s}' % members

def in_message(members):
    message = b'{"id":"m","role":"user","status":"complete",%s,"parts":[]}' % members
    return b'{"schemaVersion":1,"id":"c","messages":[%s]}' % message

def holding(value):
    return Conversation(id="c", messages=[], metadata={"v": value})

def many_members():
    return b",".join(b'"%d":0' % number for number in range(MILLION))

def many_keys():
    return dict.fromkeys(map(str, range(MILLION)))

def grown(levels, width):
    value = []
    for _ in range(levels):
        value = [value] * width
    return value

class Endless(collections.UserDict):
    def items(self):
        return ((str(number), 0) for number in itertools.count())
"""


def run_capped(script, *arguments):
    return run_python(PRELUDE + dedent(script), *arguments)


ATTACKS = {
    "brackets": ('loads(b"[" * MILLION)', "too_deep"),
    "brackets in a message": ("""loads(in_message(b'"metadata":{"v":' + b"[" * MILLION))""", "too_deep"),
    "brackets as the version": ("""loads(b'{"schemaVersion":' + b"[" * MILLION + b"]" * MILLION + b"}")""", "too_deep"),
    "braces": ("""loads(b'{"a":' * MILLION)""", "too_deep"),
    "nested lists": ("holding(grown(10_000, 1))", "too_deep"),
    "keys in a tree": ("""loads(in_message(b'"metadata":{%s}' % many_members()))""", "too_many_nodes"),
    "keys in the root": ("loads(in_root(many_members()))", "too_many_nodes"),
    "keys in a message": ("loads(in_message(many_members()))", "too_many_nodes"),
    "keys in a dict": ("holding(many_keys())", "too_many_nodes"),
    "keys in a decoded message": ('decode(HEAD | {"messages": [MESSAGE | many_keys()]})', "too_many_nodes"),
    "endless mapping": ("holding(Endless())", "too_many_nodes"),
    "digits in text": ("""loads(in_message(b'"n":' + b"9" * MILLION))""", "non_finite_number"),
    "digits in an exponent": ("""loads(in_root(b'"n":1e' + b"9" * MILLION))""", "non_finite_number"),
    "digits in an int": ("holding(1 << 3_321_928)", "non_finite_number"),
    "digits as the version": ('decode(HEAD | {"schemaVersion": 1 << 3_321_928})', "unsupported_version"),
    "shared list": ("holding(grown(60, 2))", "too_many_nodes"),
    "shared list as a message": ('decode(HEAD | {"messages": grown(60, 2)})', "too_many_nodes"),
    "shared list in every key": ("decode(HEAD | dict.fromkeys(many_keys(), grown(12, 2)))", "too_many_nodes"),
    "shared part": (
        'decode(HEAD | {"messages": [MESSAGE | {"parts": [dict(id="p", type="x", v=grown(12, 2))] * MILLION}]})',
        "duplicate_id",
    ),
    "spaces without end": ("""loads(b'{"messages":[{ }'.ljust(600 * MILLION))""", "truncated"),
    "shared message": ('decode(HEAD | {"messages": [MESSAGE | {"x": grown(12, 2)}] * MILLION})', "duplicate_id"),
    "bytes over max_bytes": ("loads(bytes(600 * MILLION), max_bytes=MILLION)", "too_large"),
    "a view too large to copy": ("loads(memoryview(bytes(600 * MILLION)), max_bytes=MILLION)", "too_large"),
    "endless file": ('load("/dev/zero", max_bytes=MILLION)', "too_large"),
}


@pytest.mark.parametrize(("attack", "code"), ATTACKS.values(), ids=ATTACKS)
def test_it_ends_in_our_own_error(attack, code):
    script = f"""
        try:
            {attack}
        except ConversationException as error:
            print(error.code)
    """
    assert run_capped(script) == code


def test_a_file_over_the_default_max_bytes_is_refused_unread(tmp_path):
    sparse = tmp_path / "huge.json"
    with sparse.open("wb") as file:
        file.truncate(2**30 + 1)
    script = """
        try:
            load(sys.argv[1])
        except ConversationException as error:
            print(error.code)
    """
    assert run_capped(script, sparse) == "too_large"


@pytest.mark.parametrize(
    "attempt",
    [
        'holding(["x" * MILLION] * 9_000)',
        "holding(chr(0) * 200 * MILLION)",
        pytest.param(
            """loads(b'{"messages":[{ "x":"'.ljust(700 * MILLION))""",
            marks=pytest.mark.skipif(
                bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
                reason="the input fits in address space that mimalloc reserved before the cap",
            ),
        ),
        """loads(in_message(b'"metadata":{%s"":0}' % (b'"":0,' * 50 * MILLION)))""",
        """loads(in_message(b'"x":[%s0]' % (b'{"":0,"":0},' * 20 * MILLION)))""",
        """loads(in_root(b'"x":"%s\\xf0\\x9f\\x98\\x80"' % (b"x" * 220 * MILLION))).extra""",
    ],
    ids=[
        "shared string",
        "sixfold string",
        "text to respell",
        "repeated keys",
        "many objects",
        "wide string",
    ],
)
def test_a_value_too_large_for_memory_is_a_memory_error(attempt):
    script = f"""
        try:
            {attempt}
        except MemoryError:
            print("refused")
    """
    assert run_capped(script) == "refused"


@pytest.mark.parametrize(
    "change",
    [
        "items.clear()",
        "items.extend(range(1000))",
        "members.clear()",
        "members.update(dict.fromkeys(map(str, range(1000))))",
        "members['first'] = members.pop('first')",
        "parts.clear(), messages.clear(), root.clear()",
    ],
)
def test_a_container_that_changes_while_it_is_read(change):
    script = f"""
        class Meddler(collections.UserDict):
            def items(self):
                {change}
                return ()

        for read in (lambda: holding(members)), (lambda: decode(root)):
            items = [["a" * 99], Meddler(), *(["b" * size] for size in range(50))]
            members = dict(first=["c" * 99], items=items, last=["d" * 99])
            parts = [dict(id=id, type="x", members=members) for id in "pq"]
            messages = [MESSAGE | dict(parts=parts), MESSAGE | dict(id="n")]
            root = dict(messages=messages, schemaVersion=1, id="c")
            try:
                snapshot = read()
            except ConversationException:
                continue
            assert dumps(loads(dumps(snapshot))) == dumps(snapshot)
        print("survived")
    """
    assert run_capped(script) == "survived"


@pytest.mark.parametrize("read", ["loads(buffer)", "loads(memoryview(buffer).toreadonly())", "holding(tree)"])
def test_input_that_another_thread_keeps_changing(read):
    script = f"""
        buffer = bytearray(in_message(b'"x":"%s"' % (b"a" * 2 * MILLION)))
        tree = dict(items=[])
        done = threading.Event()

        def meddle():
            for byte in itertools.cycle(b'a"a\\xffa'):
                if done.is_set():
                    return
                buffer[MILLION] = byte
                tree["items"][:] = [[str(byte)] for _ in range(byte)]
                tree[str(byte)] = tree.pop(str(byte), None)

        sys.setswitchinterval(1e-5)
        threading.Thread(target=meddle).start()
        try:
            for _ in range(100):
                try:
                    snapshot = {read}
                except ConversationException:
                    continue
                assert loads(dumps(snapshot)) == snapshot
        finally:
            done.set()
        print("survived")
    """
    assert run_capped(script) == "survived"


def test_a_million_appends_are_dropped_on_a_small_stack():
    script = """
        held = [Conversation(id="c", messages=[])]
        for number in range(MILLION):
            held[0] = held[0].append(ConversationMessage(id=str(number), role="user", parts=()))
        print(len(held[0].messages))
        threading.stack_size(256 * 1024)
        dropper = threading.Thread(target=held.clear)
        dropper.start()
        dropper.join()
        print(held)
    """
    assert run_capped(script).split() == ["1000000", "[]"]


def test_the_deepest_text_is_read_on_a_small_stack():
    script = """
        def read():
            for opener, closer in (b"[", b"]"), (b'{"a":', b"}"):
                try:
                    loads(in_message(b'"v":' + opener * 1020 + b"0" + closer * 1020))
                except ConversationException as error:
                    print(error.code)

        threading.stack_size(256 * 1024)
        threading.Thread(target=read).start()
    """
    assert run_capped(script).split() == ["too_deep"] * 2
