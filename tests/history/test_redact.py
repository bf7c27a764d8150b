"""A planted secret is found afterwards in no snapshot and no export, and all else keeps its bytes."""

import json
import re
from base64 import b64encode
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ai_sdk_conversation as api
from ai_sdk_conversation import approvals, blobs, extensions, formats, history
from ai_sdk_conversation._shared.names import FORMATS
from tests.formats.support import SAMPLES, parts
from tests.strategies import documents, randoms
from tests.support import DATA, call, compact, conversation, message, result, said

MAIL = "ana.lima@example.org"
# These are joined here, so that no scanner of secrets takes them for real.
KEY = "sk-" + "proj-Tq81vZk3LmN0pXw7RbY4cD6e"
BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2
PEM = "-----BEGIN " + f"PRIVATE KEY-----\n{BODY}\n{BODY[:8]}\n-----END PRIVATE KEY-----"
TOKEN = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def redacted_text(text, **options):
    return history.redact(conversation(said("m", text)), **options).messages[0].text


def with_output(output):
    return conversation(message("m", call("a", "k"), result("b", "k", output)))


def redacted_output(output, **options):
    return history.redact(with_output(output), **options).messages[0].parts[1].output


def exports(snapshot):
    """Its own JSON, and that of each format that will have it."""
    yield api.dumps(snapshot).decode()
    for name in FORMATS[1:]:
        try:
            yield json.dumps(getattr(formats, name).write(snapshot, on_loss=lambda _: None), ensure_ascii=False)
        except api.ConversationException as error:
            if (name, error.code) != ("chatgpt", "wrong_format"):
                raise


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Write to {MAIL}.", "Write to [email]."),
        ("<josé+tag@correio.example.pt>, o'brien@example.ie", "<[email]>, [email]"),
        (f"请发邮件到{MAIL}谢谢", "请发邮件到[email]谢谢"),
        ("иван@пример.рф 用户@例子.中国", "[email] [email]"),
        (f"email='{MAIL}'", "email='[email]'"),
        ("https://example.org/?to=ana%40example.org&x=1", "https://example.org/?to=[email]&x=1"),
        ("ana&#64;example.org", "[email]"),
        (rf"print('Hi\n{MAIL}')", r"print('Hi\n[email]')"),
        (f"\ud83d{MAIL}\x00", "\ud83d[email]\x00"),
        (f"OPENAI_API_KEY={KEY}\n", "OPENAI_API_KEY=[secret]\n"),
        *((f"({prefix}{TOKEN})", "([secret])") for prefix in ("ghp_", "hf_", "xoxb-", "AIza", "sk_live_", "sk-ant-")),
        ("AKIA" + "IOSFODNN7EXAMPLE,", "[secret],"),
        (f"aws_secret_access_key = {TOKEN}/+x", "aws_secret_access_key = [secret]"),
        (f"eyJ{TOKEN}.eyJ{TOKEN}.{TOKEN}.", "[secret]."),
        (f"curl -H 'Authorization: Bearer {TOKEN}'", "curl -H 'Authorization: Bearer [secret]'"),
        ("authorization: Basic YW5hOmh1bnRlcg==", "authorization: Basic [secret]"),
        (f"Use bearer {TOKEN}.", "Use bearer [secret]."),
        (f"Key:\n{PEM}\nDone", "Key:\n[secret]\nDone"),
        (PEM.replace("\n", "\n12\t> "), "[secret]"),
        (PEM[:80] + "... (cut)", "[secret]... (cut)"),
        ("postgres://ana:p@ss:word@db.example.org/app", "postgres://ana:[secret]@db.example.org/app"),
        (
            f"KEY=\x1b[01;31m\x1b[K{KEY[:3]}\x1b[m{KEY[3:]}\x1b[0m, \x1b[32m{MAIL}",
            "KEY=\x1b[01;31m\x1b[K[secret]\x1b[0m, \x1b[32m[email]",
        ),
        (f"_ghp_{TOKEN}_", "_[secret]_"),
        *((PEM[:92].replace("\n", f"\n{number}"), "[secret]") for number in ("     2\t", "2:", "2→", "> ")),
        (r"sean.o'brien@example.ie, jo\_doe@example.ie", "[email], [email]"),
        *(
            (form.format(TOKEN), form.format("[secret]"))
            for form in (
                'os.environ["AZURE_API_KEY"] = "{}"',
                'api_key: str = "{}"',
                "run --api-key {} now",
                "<api_key>{}</api_key>",
                "HF_TOKEN={}",
                "**API key:** `{}`",
                "https://example.org/?key={}",
                "https://example.org/?token={}&x=1",
            )
        ),
        *(
            (form.format("hunter2"), form.format("[secret]"))
            for form in (
                "PGPASSWORD={} psql",
                "password: {}\nuser: a",
                'connect(password="{}")',
                "curl -s -u admin:{} x",
            )
        ),
        ("curl -u a:one x && curl \\\n  -u b:two y", "curl -u a:[secret] x && curl \\\n  -u b:[secret] y"),
        (f"avatars/{MAIL}.png", "avatars/[email]"),
        ("export DB_PASSWORD=swordfish", "export DB_PASSWORD=[secret]"),
        ("Cookie: session=abcdefgh; theme=dark\nHost: a", "Cookie: [secret]\nHost: a"),
        ("[['Authorization', 'Basic YW5hOmh1bnRlcg==']]", "[['Authorization', 'Basic [secret]']]"),
        ("postgres://ana:hun/ter@db.example.org/app", "postgres://ana:[secret]@db.example.org/app"),
        ("redis://:hunter2@localhost:6379", "redis://:[secret]@localhost:6379"),
        ("jdbc:mysql://db/app?user=a&password=hunter2&ssl=1", "jdbc:mysql://db/app?user=a&password=[secret]&ssl=1"),
    ],
)
def test_what_is_found(text, expected):
    assert redacted_text(text) == expected
    assert redacted_text(expected) == expected
    for spell in json.dumps, lambda value: json.dumps([json.dumps(value)]):
        assert redacted_output(spell({"note": text})) == spell({"note": expected})


@pytest.mark.parametrize(
    "text",
    [
        "npm install left-pad@1.3.0 @types/node, and ask @ana. Thanks",
        "The bearer responsibilities of a task-oriented-dialogue-system-design",
        "api_key = os.environ['KEY']; api_key=settings.openai_api_key",
        "http://localhost:8000/@ana and -----BEGIN " + "PRIVATE KEY----- is how it begins",
        "data:image/png;base64,AAAA/AIza" + TOKEN,
        "def login(password: str): connect(password=password, token=tokenizer_v2.special_token)",
        "DB_PASSWORD=$SECRET; Basic understanding of logo@2x.png; docker run -u 1000:1000",
        '{"prompt": "password:", "next": "password=", "last": "x"}',
    ],
)
def test_what_is_left(text):
    same = conversation(said("m", text))
    assert history.redact(same) is same


def test_a_key_of_a_tree_can_say_that_its_value_is_secret():
    secrets = {"api_key": TOKEN, "Authorization": "Basic YW5hOmh1bnRlcg==", "password": 'hun"ter', "cache_key": TOKEN}
    expected = {"api_key": "[secret]", "Authorization": "Basic [secret]", "password": "[secret]", "cache_key": TOKEN}
    secrets |= {"old_password": 482913, "passwd": ["hunter"], "eos_token": 50256}
    expected |= {"old_password": "[secret]", "passwd": ["[secret]"], "eos_token": 50256}
    assert redacted_output(secrets) == expected
    assert json.loads(redacted_output(json.dumps(secrets))) == expected


@pytest.mark.parametrize("media_type", ["application/octet-stream", "message/rfc822", "Message/RFC822"])
def test_a_file_that_turns_out_to_be_text_is_redacted(media_type):
    attached = conversation(message("m", api.FilePart(id="f", mime_type=media_type, data=MAIL.encode())))
    assert history.redact(attached).messages[0].parts[0].data.bytes == b"[email]"


def test_keys_that_become_equal_are_all_kept():
    output = {MAIL: 1, "[email]": 2, "bo@example.org": 3}
    assert list(redacted_output(output).items()) == [("[email]~2", 1), ("[email]", 2), ("[email]~3", 3)]


@pytest.mark.parametrize("pattern", [r"\d{16}", r"^4\d{15}$"])
def test_a_pattern_finds_a_number_and_leaves_json_valid(pattern):
    card, expected = {"card": 4111111111111111, "as": "4111111111111111", "n": 1.50}, {"n": 1.5}
    expected |= dict.fromkeys(["card", "as"], "[redacted]")
    assert redacted_output(card, patterns=[pattern]) == expected
    assert json.loads(redacted_output(json.dumps(card, indent=1), patterns=[pattern])) == expected


def test_kinds_and_patterns_are_chosen():
    text = f"{MAIL} {KEY} Ana"
    assert redacted_text(text, kinds=["email"]) == f"[email] {KEY} Ana"
    assert redacted_text(text, kinds=(), patterns="(?i)ana|#*") == f"[redacted].lima@example.org {KEY} [redacted]"
    assert redacted_text(text, kinds=()) == text
    with pytest.raises(ValueError, match="one of secret, email"):
        redacted_text(text, kinds=["phone"])
    with pytest.raises(ValueError, match="unclosed group"):
        redacted_text(text, patterns=["("])


def test_only_reasoning_that_changes_loses_its_signature():
    options = {"anthropic": {"signature": "c2ln"}}
    thoughts = (
        api.ReasoningPart(id=text, text=text, signature="c2ln", provider_options=options) for text in (MAIL, "Hm")
    )
    changed, same = history.redact(conversation(message("m", *thoughts))).messages[0].parts
    assert (changed.id, changed.text, changed.signature, changed.provider_options) == (
        MAIL,
        "[email]",
        None,
        {"anthropic": {}},
    )
    assert (same.signature, same.provider_options) == ("c2ln", options)


def test_a_call_that_changes_is_approved_no_longer():
    def approved(to):
        called = call("a", "k", to=to)
        asked = approvals.request(called, id="q", policy_version="1")
        return approvals.decide(conversation(message("m", called, asked, role="assistant")), "q", approved=True)

    assert approvals.verify(history.redact(approved("Faro")), "k", policy_version="1")
    after = history.redact(approved(MAIL))
    assert MAIL not in api.dumps(after).decode()
    with pytest.raises(approvals.ApprovalException, match="not those that were approved"):
        approvals.verify(after, "k", policy_version="1")


def test_a_file_of_text_is_redacted_and_other_bytes_are_left():
    def file(media_type, text):
        data, base64 = api.ConversationFileBytes(text.encode()), b64encode(text.encode()).decode()
        resource = {"type": "resource", "resource": {"uri": "urn:a", "mimeType": media_type, "blob": base64}}
        inline = api.FilePart(id="f", mime_type=media_type, data=data)
        linked = api.FilePart(id="g", mime_type=media_type, uri=f"data:{media_type};base64,{base64}")
        return conversation(message("m", inline, linked, call("a", "k"), result("b", "k", [resource])))

    assert history.redact(file("text/csv", f"né,{MAIL}")) == file("text/csv", "né,[email]")
    assert history.redact(file("application/pdf", MAIL)) == file("application/pdf", MAIL)


def test_tokens_that_spell_a_text_out_go_with_it():
    logprobs = {"content": [{"token": token, "bytes": list(token.encode())} for token in re.split("(@)", MAIL)]}
    reply = {"choices": [{"message": {"role": "assistant", "content": MAIL}, "logprobs": logprobs}]}
    assert not any("lima" in text for text in exports(history.redact(formats.openai.read(reply))))


def test_a_match_may_lie_across_a_text_and_the_hint_that_repeats_it():
    record = {"messages": [{"role": "user", "content": "Write to ana.lima"}], "prompt": f"Write to {MAIL}"}
    imported = formats.openai.read(record)
    assert MAIL not in api.dumps(imported).decode()
    assert formats.openai.write(history.redact(imported))["prompt"] == "Write to [email]"


def test_an_output_that_is_json_text_is_still_read():
    rows = [{"n": n, MAIL: b"1234"} for n in range(1234, 6000)]
    called = call("a", "k")
    snapshot = conversation(message("m", called, extensions.tool_result(called, rows, id="b")))
    after = extensions.tool_output(history.redact(snapshot, patterns=["^1234$"]).messages[0].parts[1])
    assert after[:2] == [{"n": "[redacted]", "[email]": b"1234"}, {"n": 1235, "[email]": b"1234"}]


def strings_in(value, path=()):
    """The path of each string, and of each object, which can take a key."""
    if isinstance(value, str | dict):
        yield path
    for step, inner in (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    ):
        yield from strings_in(inner, (*path, step))


def planted(value, path, secret):
    if path:
        copy = value.copy()
        copy[path[0]] = planted(value[path[0]], path[1:], secret)
        return copy
    if isinstance(value, dict):
        return value | {secret: [secret]}
    if value.startswith("{") and value.endswith("}") and len(value) > 2:
        return f"{value[:-1]}, {json.dumps(secret)}: 1}}".replace("@", r"\u0040")
    return f"{value} {secret}"


def names_in(snapshot):
    every = parts(snapshot)
    fields = "id", "type", "call_id", "approval_id", "source_id", "tool_name"
    names = [getattr(owner, field, None) for owner in (snapshot, *snapshot.messages, *every) for field in fields]
    names += (part.name for part in every if part.type == "tool_call")
    held = [part.data for part in every if hasattr(getattr(part, "data", None), "namespace")]
    return str([*names, *((data.namespace, data.id) for data in held)])


@pytest.mark.parametrize("name", SAMPLES)
def test_a_secret_in_any_place_of_any_format(name):
    module, record = SAMPLES[name]
    paths, tried = list(strings_in(record)), 0
    for number, path in enumerate(paths):
        secret, trace = [(MAIL, "lima"), (KEY, KEY[8:]), ("Zebedeu", "Zebedeu")][number % 3]
        try:
            imported = module.read(planted(record, path, secret))
            list(exports(imported))
        except api.ConversationException:
            continue
        if trace not in names_in(imported) + str([part.data for part in parts(imported, "redacted_reasoning")]):
            tried += 1
            assert [text for text in exports(history.redact(imported, patterns=["Zebedeu"])) if trace in text] == [], (
                path
            )
    assert tried >= len(paths) / 4


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("pattern", [r"\d+", "[a-f]{2}", "(?s).+"])
def test_a_wide_pattern_leaves_ids_and_bytes_and_damages_no_hints(name, pattern):
    module, record = SAMPLES[name]
    before = module.read(record)
    after = history.redact(before, patterns=[pattern])
    assert list(exports(after))
    assert names_in(after) == names_in(before)
    base64 = re.compile(rb'"base64":"iVBOR[\w+/=]*"')
    assert Counter(base64.findall(api.dumps(after))) == Counter(base64.findall(api.dumps(before)))


def test_bytes_that_were_externalized_come_back(tmp_path):
    store, output = blobs.FolderBlobStore(tmp_path), [{"type": "image", "mimeType": "image/png", "data": "MTIz" * 999}]
    moved = blobs.externalize(with_output(output), store)
    assert moved != with_output(output)
    assert blobs.inline(history.redact(moved, patterns=[r"\d+"]), store).messages[0].parts[1].output == output


def test_what_the_first_release_imported_is_reached():
    files = [path for path in sorted((DATA / "formats").rglob("*.json*")) if b'"schemaVersion"' in path.read_bytes()]
    texts = [
        line
        for path in files
        for line in path.read_bytes().splitlines()
        if line.startswith(b'{"x-') and b"Faro" in line
    ]
    assert texts
    for text in texts:
        assert not any("Faro" in each for each in exports(history.redact(api.loads(text), patterns=["Faro"])))


@given(documents, randoms, st.sampled_from([MAIL, KEY]))
def test_a_secret_in_any_field_is_replaced_and_every_other_byte_stays(document, random, secret):
    before = api.loads(compact(document))
    assert history.redact(before) is before
    for path in random.sample(paths := list(strings_in(document)), min(len(paths), 8)):
        try:
            dirty = api.loads(compact(planted(document, path, secret)))
        except api.ConversationException:
            continue
        if secret not in names_in(dirty) and not {"policyVersion", "executionDeniedApprovalId"} & set(path[-1:]):
            placeholder = b"[email]" if secret == MAIL else b"[secret]"
            expected, after = api.dumps(dirty).replace(secret.encode(), placeholder), api.dumps(history.redact(dirty))
            assert after == expected or (path[-1] in ("text", "argumentsFingerprint") and secret.encode() not in after)
