"""Valid documents in wire form, the same through the constructors, and other spellings of them."""

import base64
import json
import re
from random import Random

from hypothesis import strategies as st

import ai_sdk_conversation as api
from tests import reference
from tests.support import compact, joined

AWKWARD = '"\\/\b\n\x00\x1f\x7f\x80\xe9\xff\u0100\u2028\u4e2d\ud83d\ude00\ufeff\uffff\U0001f9ed\U0010ffff a'

randoms = st.integers(0, 2**32).map(Random)
strings = (st.text() | st.text(st.sampled_from(AWKWARD), max_size=40)).map(joined)
numbers = st.integers() | st.integers(-(2**200), 2**200) | st.floats(allow_nan=False, allow_infinity=False)
scalars = st.none() | st.booleans() | numbers | strings
trees = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(strings, inner, max_size=4),
    max_leaves=6,
)
maps = st.dictionaries(strings, scalars | trees, max_size=2)
# Names that are fields of some records make the most telling extension fields on the others.
extension_keys = st.sampled_from(["x", "metadata", "text", "type", "parts", "messages", "callId", "ID"]) | strings


def _records(fields, **given):
    kinds = {**KINDS, **given}
    required = {key: kinds[kind] for key, kind in fields.items() if not kind.endswith("?")}
    optional = {key: kinds[kind[:-1]] for key, kind in fields.items() if kind.endswith("?")}
    extensions = st.just({}) | st.dictionaries(extension_keys.filter(lambda key: key not in fields), trees, max_size=2)
    return st.builds(dict.__or__, extensions, st.fixed_dictionaries(required, optional=optional))


KINDS = {
    "id": st.sampled_from(["", " ", "é", '"', "\x00", "\ud83d"]),
    "str": strings,
    "str+": strings.map(lambda text: text or " "),
    "bool": st.booleans(),
    "flag": st.booleans(),
    "map": maps,
    "any": trees,
    "role": st.sampled_from(reference.ROLES),
    "status": st.sampled_from(reference.STATUSES),
    "decision": st.sampled_from(reference.DECISIONS),
    "base64": st.binary(max_size=70).map(lambda data: base64.b64encode(data).decode()),
}
KINDS["inline"] = _records(reference.DATA["bytes"], tag=st.just("bytes"))
KINDS["data"] = st.one_of([_records(fields, tag=st.just(tag)) for tag, fields in reference.DATA.items()])

_unknown_parts = st.builds(
    lambda raw, tag: {**raw, "type": tag, "id": ""}, maps, st.sampled_from(["", "Text", "data-chart", "tool-call"])
)
_parts = st.one_of(*(_records(fields, tag=st.just(tag)) for tag, fields in reference.PARTS.items()), _unknown_parts)
_messages = _records(reference.MESSAGE, parts=st.lists(_parts, max_size=4))
_drafts = _records(reference.CONVERSATION, tag=st.just(1), messages=st.lists(_messages, max_size=4))


def _made_valid(draft, random):
    """Gives a draft distinct ids, and whatever the rules across records ask for."""
    draft = json.loads(json.dumps(draft))
    messages = draft["messages"]
    for message in messages:
        if message["status"] == "pending_approval":
            message["parts"].append({"id": "", "type": "approval", "status": "pending"})
    types = {part["type"] for message in messages for part in message["parts"]}
    if types & {"tool_result", "approval"} and "tool_call" not in types:
        random.choice(messages)["parts"].append({"id": "", "type": "tool_call", "name": "f", "arguments": {}})
    parts = [part for message in messages for part in message["parts"]]
    for number, record in enumerate([draft, *messages, *parts]):
        record["id"] = f"{number}{record['id']}"
    calls = [part["id"] for part in parts if part["type"] == "tool_call"]
    for part in parts:
        match part["type"]:
            case "tool_call":
                part["callId"] = part["id"]
            case "tool_result" | "approval":
                part["callId"] = random.choice(calls)
            case "image" | "file" | "reasoning_file" if "data" in part:
                part.pop("uri", None)
            case "image" | "file" | "reasoning_file":
                part.setdefault("uri", "")
    verdict, canonical = reference.judge(draft)
    assert verdict == "ok"
    return canonical


documents = st.builds(_made_valid, _drafts, randoms)

PART_CLASSES = {
    "text": api.TextPart,
    "reasoning": api.ReasoningPart,
    "image": api.ImagePart,
    "redacted_reasoning": api.RedactedReasoningPart,
    "file": api.FilePart,
    "reasoning_file": api.ReasoningFilePart,
    "source": api.SourcePart,
    "source-document": api.DocumentSourcePart,
    "tool_call": api.ToolCallPart,
    "tool_result": api.ToolResultPart,
    "approval": api.ApprovalPart,
}


def snake_case(key):
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", key)


def construct(document):
    """The conversation of a valid document, made by the constructors alone."""
    return api.Conversation(**_keywords(document, reference.CONVERSATION))


def _keywords(record, fields):
    keywords = {"extra": {key: value for key, value in record.items() if key not in fields}}
    for key, kind in fields.items():
        if key not in record or kind == "tag":
            continue
        value = record[key]
        match kind:
            case "messages":
                value = [api.ConversationMessage(**_keywords(message, reference.MESSAGE)) for message in value]
            case "parts":
                value = map(_construct_part, value)
            case "data?" | "inline":
                cls = api.ConversationFileBytes if value["kind"] == "bytes" else api.ConversationFileProviderReference
                value = cls(**_keywords(value, reference.DATA[value["kind"]]))
            case "base64":
                key, value = "bytes", base64.b64decode(value)
        keywords[snake_case(key)] = value
    return keywords


def _construct_part(part):
    if part["type"] not in PART_CLASSES:
        return api.UnknownPart(id=part["id"], type=part["type"], raw=part)
    return PART_CLASSES[part["type"]](**_keywords(part, reference.PARTS[part["type"]]))


def containers(value):
    """Every dict and list in a JSON value."""
    if isinstance(value, dict | list):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers(item)


def records(document):
    """Every record of a valid document but the unknown parts, each with its fields."""
    yield document, reference.CONVERSATION
    for message in document["messages"]:
        yield message, reference.MESSAGE
        for part in message["parts"]:
            if fields := reference.PARTS.get(part["type"]):
                yield part, fields
                if "data" in fields and "data" in part:
                    yield part["data"], reference.DATA[part["data"]["kind"]]


RESPELLINGS = ("spaces", "escapes", "shuffled keys", "repeated keys", "explicit defaults", "aliases")


def respell(document, random, ways, untouched=()):
    """Other JSON text for the same conversation. The `untouched` values keep their canonical spelling."""
    fields_of = {id(record): fields for record, fields in records(document)}

    def sometimes(way):
        return way in ways and random.random() < 0.5

    def gap():
        return random.choice([" ", "\n  ", "\t", "\r\n", " " * 70]) if sometimes("spaces") else ""

    def escaped(character):
        units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        spelled_out = "".join(f"\\u{random.choice([unit, unit.upper()])}" for unit in units)
        return random.choice([spelled_out, compact(character).decode()[1:-1].replace("/", "\\/")])

    def members(value):
        pairs = dict(value)
        for key, kind in fields_of.get(id(value), {}).items():
            if key not in value and sometimes("explicit defaults"):
                pairs[key] = random.choice([None, {"map?": {}, "flag?": False}.get(kind)])
            elif kind == "base64" and sometimes("aliases"):
                pairs[key] = value[key].replace("+", "-").replace("/", "_").replace("=", "%3D", 1)
            elif kind == "status" and sometimes("aliases"):
                pairs[key] = value[key].replace("_a", "A")
        pairs = list(pairs.items())
        if sometimes("shuffled keys"):
            random.shuffle(pairs)
        if pairs and sometimes("repeated keys"):
            index = random.randrange(len(pairs))
            pairs.insert(random.randint(index + 1, len(pairs)), pairs[index])
            pairs[index] = (pairs[index][0], random.choice([None, 2, "", [{}], {"id": []}]))
        return pairs

    def spell(value):
        if any(value is other for other in untouched):
            return compact(value).decode()
        if isinstance(value, dict):
            text = "{" + ",".join(f"{spell(key)}:{spell(item)}" for key, item in members(value)) + gap() + "}"
        elif isinstance(value, list):
            text = "[" + ",".join(map(spell, value)) + gap() + "]"
        elif isinstance(value, str) and sometimes("escapes"):
            text = '"' + "".join(map(escaped, value)) + '"'
        else:
            text = compact(value).decode()
        return gap() + text + gap()

    return spell(document).encode()
