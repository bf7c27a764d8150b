"""Error codes, paths and wording."""

import gzip
import json
import re

import pytest

import ai_sdk_conversation as api
from ai_sdk_conversation import formats
from tests.samples import CONVERSATION
from tests.support import ROOT, compact, conversation, document, nested, refused, said, with_value

TEXT = {"id": "p", "type": "text", "text": "x"}
CALL = {"id": "p", "type": "tool_call", "callId": "k", "name": "f", "arguments": {}}
IMAGE = {"id": "p", "type": "image"}
PART = "$.messages[0].parts[0]"
VALID = api.dumps(conversation(said("m", "Olá")))

DOCUMENTS = [
    ("unsupported_version", {"id": "c"}, "$.schemaVersion", "is missing"),
    ("unsupported_version", {"schemaVersion": 2}, "$.schemaVersion", "expected the integer 1, found the number 2"),
    ("unsupported_version", {"schemaVersion": True}, "$.schemaVersion", "found true"),
    ("unsupported_version", {"messages": [1], "schemaVersion": 1.0}, "$.schemaVersion", "found the number 1.0"),
    ("missing_field", {"schemaVersion": 1, "id": "c"}, "$.messages", "messages is missing"),
    ("missing_field", document({"id": "p", "type": "text"}), f"{PART}.text", "text is missing: expected a string"),
    ("wrong_type", document(TEXT | {"text": 7}), f"{PART}.text", "expected a string, found the number 7"),
    ("wrong_type", document(None), PART, "expected an object, found null"),
    ("wrong_type", document(metadata=[]), "$.messages[0].metadata", "expected an object, found an array"),
    ("blank_id", document(id=" "), "$.messages[0].id", "not blank"),
    ("empty_string", document(CALL | {"name": ""}), f"{PART}.name", "not empty"),
    ("invalid_choice", document(role="User"), "$.messages[0].role", '"assistant", "tool", found the string "User"'),
    ("invalid_choice", document(IMAGE | {"data": {"kind": "url"}}), f"{PART}.data.kind", '"provider_reference"'),
    ("invalid_base64", document(IMAGE | {"data": {"kind": "bytes", "base64": "QQ"}}), f"{PART}.data.base64", "padded"),
    ("uri_or_data", document(IMAGE), PART, "exactly one of uri and data, found neither"),
    ("duplicate_id", document(TEXT, CALL), "$.messages[0].parts[1].id", f'"p" is already used at {PART}.id'),
    ("duplicate_call_id", document(CALL, CALL | {"id": "q"}), "$.messages[0].parts[1].callId", f"at {PART}.callId"),
    ("unknown_call_id", document(CALL | {"type": "approval", "status": "pending"}), f"{PART}.callId", '"k"'),
    ("missing_approval", document(status="pending_approval"), "$.messages[0].status", "an approval part"),
]


@pytest.mark.parametrize(("code", "wire", "path", "words"), DOCUMENTS, ids=[row[0] for row in DOCUMENTS])
def test_a_broken_rule_is_reported_alike_by_every_reader(code, wire, path, words):
    cls = api.ConversationSchemaException if code == "unsupported_version" else api.ConversationValidationException
    messages = set()
    for read, source in (api.loads, compact(wire)), (api.loads, json.dumps(wire)), (api.ConversationCodec.decode, wire):
        with refused(code, path, match=re.escape(words)) as caught:
            read(source)
        assert caught.type is cls
        messages.add(str(caught.value))
    (only,) = messages
    assert only.startswith(f"{path}: ")


def cyclic():
    tree = {}
    tree["v"] = tree
    return tree


CALLS = {
    "too_deep": (lambda: api.loads(with_value(compact(nested(64)))), "$.metadata.v" + "[0]" * 63, "64 levels"),
    "too_many_nodes": (lambda: api.loads(with_value(compact([0] * 9_999))), "$.metadata", "10000 values"),
    "too_large": (lambda: api.loads(VALID, max_bytes=10), "$", "max_bytes (10 bytes)"),
    "non_finite_number": (lambda: api.loads(with_value(b"[1e999]")), "$.metadata.v[0]", "finite"),
    "not_json": (lambda: conversation(metadata={"v": {1}}), "$.metadata.v", "found set"),
    "non_string_key": (lambda: conversation(metadata={1: 2}), "$.metadata", "found int"),
    "duplicate_key": (lambda: conversation(metadata={"🧭": 1, "\ud83e\udded": 2}), "$.metadata", "two keys"),
    "cycle": (lambda: conversation(metadata=cyclic()), "$.metadata.v", "contains itself"),
    "reserved_name": (lambda: conversation(extra={"id": 1}), "$.id", "extension field"),
    "raw_mismatch": (lambda: api.UnknownPart(id="p", type="x", raw={"id": "p"}), "$.type", "raw must"),
    "wrong_format": (lambda: formats.openai.read(document()), "$", "looks like a snapshot of ours"),
}


@pytest.mark.parametrize("code", CALLS)
def test_limits_and_python_values(code):
    attempt, path, words = CALLS[code]
    with refused(code, path, match=re.escape(words)) as caught:
        attempt()
    assert caught.type is api.ConversationValidationException


SYNTAX = {
    "empty": (b"", "truncated", "empty"),
    "only white space": (b" \r\n", "truncated", "empty"),
    "only a byte order mark": (b"\xef\xbb\xbf", "truncated", "empty"),
    "cut short": (VALID[:-9], "truncated", "cut short"),
    "gzip": (gzip.compress(VALID), "invalid_encoding", "gzip"),
    "latin-1": (VALID.decode().encode("latin-1"), "invalid_encoding", "0xe1 is not UTF-8"),
    **{
        encoding: (VALID.decode().encode(encoding), "invalid_encoding", encoding[:6])
        for encoding in ("UTF-16", "UTF-16-LE", "UTF-16-BE", "UTF-32", "UTF-32-LE", "UTF-32-BE")
    },
    "JSON Lines": (VALID + b"\n" + VALID + b"\n", "invalid_json", "JSON Lines"),
    "trailing comma": (with_value(b"[1,]"), "invalid_json", "trailing comma"),
    "Python's repr": (repr(document()), "invalid_json", "double quotes"),
    "comment": (b"// saved\n" + VALID, "invalid_json", "no comments"),
    "NaN": (with_value(b"NaN"), "invalid_json", "no NaN"),
    "Infinity": (with_value(b"-Infinity"), "invalid_json", "Infinity"),
    "raw line break": (with_value(b'"a\nb"'), "invalid_json", "must be escaped"),
    "Windows path": (with_value(b'"C:\\Users"'), "invalid_json", "invalid escape"),
}


@pytest.mark.parametrize(("text", "code", "words"), SYNTAX.values(), ids=SYNTAX)
def test_a_syntax_error_names_its_cause(text, code, words):
    with refused(code, "$", match=words) as caught:
        api.loads(text)
    assert caught.type is api.ConversationSyntaxException
    assert str(caught.value).startswith(f"line {caught.value.line}, column {caught.value.column}: ")


def test_every_code_has_a_case_here():
    declared = re.findall(r'^    \w+ "(\w+)",$', (ROOT / "src" / "error.rs").read_text("utf-8"), re.MULTILINE)
    here = {row[0] for row in DOCUMENTS} | CALLS.keys() | {row[1] for row in SYNTAX.values()}
    # These take a short supply of memory, or files: see batch/test_limits.py and batch/test_input.py.
    elsewhere = {"out_of_memory", "damaged_stream", "unreadable"}
    # These are an export's: see formats/test_mutations.py and formats/test_sending.py.
    assert here == set(declared) - elsewhere - {"damaged_import", "would_lose"}


@pytest.mark.parametrize("indent", [None, 1])
def test_a_file_that_is_cut_at_any_byte_is_called_truncated(indent):
    text = api.dumps(CONVERSATION.append(said("last", "中🧭\n", metadata={"n": -1.5e-9})), indent=indent)
    misread = {}
    for length in range(len(text)):
        with pytest.raises(api.ConversationSyntaxException) as caught:
            api.loads(text[:length])
        if caught.value.code != "truncated":
            misread[text[:length][-12:]] = str(caught.value)
    assert misread == {}


@pytest.mark.parametrize("text", ["?", '{\n  "中🧭": ?}', '{\r\n"a":\r\n [1 2]}', "{}\n\n x", '["\ud83d", ?]'])
def test_line_and_column_are_those_of_pythons_parser(text):
    with pytest.raises(json.JSONDecodeError) as expected:
        json.loads(text)
    for source in text, "\ufeff" + text:
        with pytest.raises(api.ConversationSyntaxException) as caught:
            api.loads(source)
        assert (caught.value.line, caught.value.column) == (expected.value.lineno, expected.value.colno)


def test_syntax_outranks_the_version_which_outranks_the_rest():
    with refused("truncated"):
        api.loads(b'{"messages":[7],"schemaVersion":2')
    with refused("unsupported_version"):
        api.loads(b'{"messages":[7],"schemaVersion":2}')
    with refused("unsupported_version"):
        api.ConversationCodec.decode({"metadata": cyclic(), "schemaVersion": object()})
    with refused("unsupported_version"):
        conversation(schema_version=2)


@pytest.mark.parametrize("root", [[], None, "text", 1])
def test_the_root_must_be_an_object(root):
    with refused("wrong_type", "$"):
        api.loads(json.dumps(root))
    with refused("wrong_type", "$"):
        api.ConversationCodec.decode(root)


def test_text_may_nest_1024_levels_even_where_it_is_discarded():
    def discarding(levels):
        return b'{"id":' + b"[" * levels + b"]" * levels + b"," + VALID[1:]

    assert api.loads(discarding(1023)) == api.loads(VALID)
    with refused("too_deep", match="1024"):
        api.loads(discarding(1024))


LONG = "\x1b[2J\ud83d\n" + "secret" * 1000


@pytest.mark.parametrize(
    "wire",
    [
        document(role=LONG),
        document(TEXT | {"id": LONG}, id=LONG),
        document(CALL | {"type": "approval", "status": "pending", "callId": LONG}),
        document(metadata={LONG: {LONG: {LONG: nested(70)}}}),
        {"schemaVersion": LONG},
        {"schemaVersion": 10**300},
    ],
)
def test_a_message_quotes_little_user_data_and_no_control_characters(wire):
    with pytest.raises(api.ConversationException) as caught:
        api.loads(compact(wire))
    assert len(str(caught.value)) < 200
    assert str(caught.value).isprintable()


def test_the_hierarchy():
    assert api.ConversationException.__bases__ == (ValueError,)
    assert api.ConversationSchemaException.__bases__ == (api.ConversationException,)
    assert api.ConversationValidationException.__bases__ == (api.ConversationException,)
    assert api.ConversationSyntaxException.__bases__ == (api.ConversationValidationException,)
