"""What every class of value does: fields, construction, `replace`, equality, `repr` and `match`."""

import copy
import inspect
import sys

import pytest

import ai_sdk_conversation as api
from tests import reference
from tests.samples import BYTES, CONVERSATION, KEYWORDS, MESSAGE, PARTS, REFERENCE, VALUES, each_class, each_value
from tests.strategies import PART_CLASSES, snake_case
from tests.support import call, compact, conversation, document, message, refused, result, said

TREES = {"metadata", "provider_options", "provider_metadata", "extra", "data_extra"}


def parameters(cls):
    return inspect.signature(cls).parameters


def required(cls):
    keywords = {name: KEYWORDS[cls][name] for name, each in parameters(cls).items() if each.default is each.empty}
    if {"uri", "data"} <= parameters(cls).keys():
        keywords["uri"] = "urn:file"
    return keywords


@each_class
def test_every_parameter_is_a_field_that_reads_back(cls):
    assert parameters(cls).keys() == KEYWORDS[cls].keys()
    for name, given in KEYWORDS[cls].items():
        read = getattr(VALUES[cls], name)
        assert read == given
        assert isinstance(read, type(given)) or name in ("messages", "parts")


@each_class
def test_what_is_left_out_reads_as_its_default(cls):
    given = required(cls)
    value = cls(**given)
    for name in parameters(cls).keys() - given.keys():
        assert getattr(value, name) == (api.FrozenDict() if name in TREES else parameters(cls)[name].default)
    assert cls(**{name: each.default for name, each in parameters(cls).items()} | given) == value


@pytest.mark.parametrize("tag", PART_CLASSES)
def test_fields_have_their_wire_names_in_wire_order(tag):
    part = VALUES[PART_CLASSES[tag]]
    written = api.ConversationCodec.encode(CONVERSATION)["messages"][0]["parts"][PARTS.index(part)]
    keys = [key for key in reference.PARTS[tag] if getattr(part, snake_case(key)) is not None]
    assert part.type == tag
    assert list(written) == [*part.extra, *keys]
    assert all(written[key] == getattr(part, snake_case(key)) for key in keys if key != "data")


@each_class
def test_a_wrong_call_is_a_type_error(cls):
    keywords = KEYWORDS[cls]
    for name, parameter in parameters(cls).items():
        if parameter.default is parameter.empty:
            with pytest.raises(TypeError, match=f"missing required argument '{name}'"):
                cls(**{key: value for key, value in keywords.items() if key != name})
    with pytest.raises(TypeError, match="unexpected keyword argument 'colour'"):
        cls(**keywords, colour="red")
    with pytest.raises(TypeError, match="unexpected keyword argument 'colour'"):
        VALUES[cls].replace(colour="red")
    with pytest.raises(TypeError, match=cls.__name__):
        cls("positional", **keywords)


@each_class
def test_nothing_is_coerced(cls):
    for name in parameters(cls).keys() - {"output", "schema_version"}:
        with pytest.raises(api.ConversationValidationException):
            cls(**{**KEYWORDS[cls], name: 1})
        with pytest.raises(api.ConversationValidationException):
            VALUES[cls].replace(**{name: 1})


@each_value
def test_a_value_cannot_be_changed(value):
    for name in [*parameters(type(value)), "colour"]:
        with pytest.raises(AttributeError):
            setattr(value, name, None)
        with pytest.raises(AttributeError):
            delattr(value, name)


@pytest.mark.parametrize(
    ("tag", "key"), [(tag, key) for tag, row in reference.PARTS.items() for key in row if row[key] == "str+"]
)
def test_a_string_that_may_not_be_empty_is_refused_at_construction(tag, key):
    cls = PART_CLASSES[tag]
    with refused("empty_string", f"$.{key}"):
        cls(**{**KEYWORDS[cls], snake_case(key): ""})


@pytest.mark.parametrize(
    ("cls", "row"),
    [
        (api.Conversation, reference.CONVERSATION),
        (api.ConversationMessage, reference.MESSAGE),
        (api.ConversationFileBytes, reference.DATA["bytes"]),
        (api.ConversationFileProviderReference, reference.DATA["provider_reference"]),
        *((cls, reference.PARTS[tag]) for tag, cls in PART_CLASSES.items()),
    ],
)
def test_an_extension_field_cannot_have_the_name_of_a_field_whether_set_or_not(cls, row):
    for key in row:
        with refused("reserved_name", f"$.{key}"):
            cls(**required(cls), extra={key: True})


@pytest.mark.parametrize("tag", PART_CLASSES)
def test_an_unknown_part_cannot_have_a_known_type(tag):
    with refused("reserved_name", "$.type", match=PART_CLASSES[tag].__name__):
        api.UnknownPart(id="p", type=tag, raw={"id": "p", "type": tag})


@pytest.mark.parametrize("raw", [{"id": "q", "type": "x"}, {"id": "p", "type": "y"}, {"id": "p"}, {}, ["p"]])
def test_the_raw_of_an_unknown_part_must_hold_its_id_and_type(raw):
    with refused("raw_mismatch"):
        api.UnknownPart(id="p", type="x", raw=raw)


def test_there_can_be_no_other_class_of_part():
    class Homemade(api.ConversationPart):
        pass

    for abstract in api.ConversationPart, Homemade:
        with pytest.raises(TypeError):
            abstract()
    for cls in KEYWORDS:
        with pytest.raises(TypeError):
            type("Subclass", (cls,), {})


@pytest.mark.parametrize("parts", ["", b"", {}, None, [{"id": "p"}], [MESSAGE], [BYTES]], ids=repr)
def test_parts_must_be_an_iterable_of_parts(parts):
    with refused("wrong_type"):
        api.ConversationMessage(id="m", role="user", parts=parts)


def test_a_message_on_its_own_keeps_the_rules_that_it_can_break_alone():
    with refused("duplicate_id", "$.parts[0].id"):
        message("m", call("m", "k"))
    with refused("duplicate_call_id", "$.parts[1].callId"):
        message("m", call("p", "k"), call("q", "k"))
    with refused("missing_approval", "$.status"):
        message("m", api.ApprovalPart(id="p", call_id="k", status="approved"), status="pending_approval")
    assert message("m", result("p", "a call elsewhere")).parts[0].call_id == "a call elsewhere"


def test_an_id_is_blank_by_darts_rule_and_not_by_pythons():
    for blank in ["", *reference.BLANK, reference.BLANK]:
        with refused("blank_id", "$.id"):
            message(blank)
    assert [message(id).id for id in "\x00\x1c\u180e\u200b"] == list("\x00\x1c\u180e\u200b")


def test_enums_have_the_wire_values_and_come_back_as_members():
    approval = api.ApprovalPart(id="p", call_id="k", status="pending")
    for values, members, read in [
        (reference.ROLES, api.ConversationRole, lambda value: message("m", role=value).role),
        (reference.STATUSES, api.ConversationMessageStatus, lambda value: message("m", approval, status=value).status),
        (reference.DECISIONS, api.ApprovalStatus, lambda value: approval.replace(status=value).status),
    ]:
        assert tuple(members) == values
        assert all(read(value) is members[value.upper()] for value in values)


@pytest.mark.parametrize("buffer", [bytes, bytearray, memoryview])
def test_data_takes_any_buffer_of_bytes(buffer):
    assert api.ImagePart(id="p", data=buffer(b"png")).data == api.ConversationFileBytes(buffer(b"png"))
    assert api.RedactedReasoningPart(id="p", data=buffer(b"png")).data == b"png"


def test_data_is_copied_from_a_buffer_that_can_change():
    buffer = bytearray(b"before")
    data = api.ConversationFileBytes(buffer)
    buffer[:] = b"after"
    assert data.bytes == b"before"


@pytest.mark.parametrize("cls", [api.ImagePart, api.FilePart, api.ReasoningFilePart])
def test_a_file_has_exactly_one_of_uri_and_data(cls):
    linked = cls(id="p", mime_type="a/b", uri="")
    for change in {"uri": None}, {"data": b""}:
        with refused("uri_or_data", "$"):
            linked.replace(**change)
    assert linked.replace(uri=None, data=REFERENCE).data == REFERENCE


def test_redacted_reasoning_changes_its_bytes_and_their_extension_fields_apart():
    part = api.RedactedReasoningPart(id="p", data=BYTES)
    assert (part.data, part.data_extra) == (BYTES.bytes, BYTES.extra)
    assert part.replace(data=b"new") == api.RedactedReasoningPart(id="p", data=b"new", data_extra=BYTES.extra)
    assert part.replace(data_extra=None) == api.RedactedReasoningPart(id="p", data=BYTES.bytes)
    with refused("wrong_type", "$.data"):
        part.replace(data=REFERENCE)


def test_reasoning_with_only_a_signature_is_kept_in_place():
    parts = [api.TextPart(id="a", text="x"), api.ReasoningPart(id="b", text="", signature="s"), call("c", "k")]
    loaded = api.loads(api.dumps(conversation(message("m", *parts)))).messages[0].parts
    assert loaded == parts
    assert (loaded[1].text, loaded[1].signature) == ("", "s")


def another(name, value):
    """A different value that is valid for this field of a sample, or None if there is none."""
    match value:
        case api.ConversationRole() | api.ConversationMessageStatus() | api.ApprovalStatus():
            return next(iter(type(value)))
        case bool():
            return not value
        case str() | bytes():
            return value * 2
        case dict():
            return {**value, "more": 1}
        case list():
            return value[:-1]
    return api.ConversationFileBytes(b"other") if name == "data" and value else None


@pytest.mark.parametrize("cls", [cls for cls in KEYWORDS if cls is not api.UnknownPart])
def test_replace_changes_one_field_and_every_field_counts_in_equality(cls):
    original = VALUES[cls]
    for name, value in KEYWORDS[cls].items():
        if (new := another(name, value)) is not None:
            assert original.replace(**{name: new}) == cls(**{**KEYWORDS[cls], name: new}) != original
            assert original.__replace__(**{name: new}) == original.replace(**{name: new})
    assert original.replace() == original == cls(**KEYWORDS[cls])


def test_replace_on_an_unknown_part_keeps_raw_in_step():
    part = VALUES[api.UnknownPart]
    assert list(part.replace(id="new", type="x").raw.items()) == [("rows", [1]), ("type", "x"), ("id", "new")]
    assert part.replace(raw=part.raw | {"rows": []}).raw["rows"] == []
    with refused("raw_mismatch", "$.id"):
        part.replace(raw=part.raw | {"id": "new"})


def test_replace_with_none_unsets_an_optional_field():
    full = VALUES[api.ReasoningPart]
    bare = full.replace(signature=None, metadata=None, provider_options=None, extra=None)
    assert bare == api.ReasoningPart(id=full.id, text=full.text)


def test_edits_keep_number_literals_and_extension_fields_at_every_level():
    data = {"x": "N", "kind": "bytes", "base64": ""}
    part = {"x": "N", "id": "p", "type": "image", "data": data, "providerOptions": {"n": "N"}}
    only = {"x": "N", "id": "m", "role": "user", "status": "complete", "metadata": {"n": "N"}, "parts": [part]}
    text = compact({"x": "N", "schemaVersion": 1, "id": "c", "metadata": {"n": "N"}, "messages": [only]})
    text = text.replace(b'"N"', b"0.011660")
    snapshot = api.loads(text)
    image = snapshot.messages[0].parts[0]
    image = image.replace(data=image.data.replace(bytes=b"abc"))
    edited = snapshot.with_message(snapshot.messages[0].replace(role="tool", parts=[image])).replace(id="d")
    assert api.dumps(edited) == text.replace(b'""', b'"YWJj"').replace(b"user", b"tool").replace(b'"c"', b'"d"')


@pytest.mark.skipif(sys.version_info < (3, 13), reason="copy.replace is new in Python 3.13")
def test_copy_replace():
    assert copy.replace(said("m"), role="tool") == said("m", role="tool")


@each_value
def test_a_value_equals_no_other_kind_of_thing(value):
    assert [other for other in VALUES.values() if other == value] == [value]
    assert value not in (None, 1, KEYWORDS[type(value)])
    assert value in {value.replace()}
    with pytest.raises(TypeError):
        sorted([value, value])


@pytest.mark.parametrize(
    ("left", "right", "equal"),
    [
        (b"1", b"1.0", True),
        (b"100", b"1e2", True),
        (b"0", b"-0.0", True),
        (b"0.1", b"0.10000000000000000001", True),
        (b"1180591620717411303424", b"1.1805916207174113e21", True),
        (b'{"a":1,"b":2}', b'{"b":2,"a":1}', True),
        (b"9007199254740993", b"9007199254740992.0", False),
        (b"1180591620717411303425", b"1180591620717411303424", False),
        (b"true", b"1", False),
        (b"[1,2]", b"[2,1]", False),
        (b'{"a":null}', b"{}", False),
        (b'"\\u00e9"', b'"e\\u0301"', False),
    ],
)
def test_equality_is_by_decoded_value(left, right, equal):
    template = compact(document({"id": "p", "type": "x", "v": "?"}))
    left, right = (api.loads(template.replace(b'"?"', literal)) for literal in (left, right))
    assert (left == right, left != right, len({left, right})) == (equal, not equal, 1 if equal else 2)


def test_repr_shows_the_fields_that_are_set():
    assert repr(call("p", "k", q=1)) == "ToolCallPart(id='p', call_id='k', name='search', arguments={'q': 1})"
    assert repr(conversation(said("a"), said("b"))) == "Conversation(id='c', messages=<2 messages>)"
    assert repr(api.ConversationFileBytes(b"1234")) == "ConversationFileBytes(bytes=<4 bytes>)"


@each_class
def test_repr_is_short_and_printable_whatever_the_size(cls):
    large = {str: "\x1b\ud83d" + "x" * 100_000, bytes: bytes(100_000), dict: {"v": "x" * 100_000}}
    changes = {name: large[type(old)] for name, old in KEYWORDS[cls].items() if type(old) in large and name != "raw"}
    shown = repr(VALUES[cls].replace(**changes))
    assert shown.startswith(f"{cls.__name__}(")
    assert shown.isprintable()
    assert len(shown) < 1000


def test_match_takes_values_apart():
    def describe(value):
        match value:
            case api.Conversation(messages=[*_, last]):
                return describe(last)
            case api.ConversationMessage(role=api.ConversationRole.ASSISTANT, status="interrupted", parts=parts):
                return list(filter(None, map(describe, parts)))
            case api.ImagePart(data=api.ConversationFileBytes(content)):
                return content
            case api.FilePart(data=api.ConversationFileProviderReference(namespace=namespace)):
                return namespace
            case api.ToolCallPart(name="search", arguments={"zz": int(number), "a": []}):
                return number
            case api.ConversationPart(type="data-chart", id=id):
                return id

    assert describe(CONVERSATION) == [BYTES.bytes, "acme", 2**70, "chart"]


@pytest.mark.parametrize("field", ["id", "text"])
def test_a_value_that_is_not_json_in_a_plain_field_is_of_the_wrong_type(field):
    with refused("wrong_type", f"$.{field}", match="expected a string.*found bytes"):
        api.TextPart(**{"id": "p", "text": "", field: b"x"})


def test_new_bytes_keep_the_extension_fields_of_the_old():
    image = api.ImagePart(id="p", data=api.ConversationFileBytes(b"a", extra={"origin": "camera"}))
    assert image.replace(data=b"b").data == api.ConversationFileBytes(b"b", extra={"origin": "camera"})


def test_parts_in_no_order_are_refused():
    with refused("wrong_type", "$.parts"):
        api.ConversationMessage(id="m", role="user", parts={call("p", "k")})
