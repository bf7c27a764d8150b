"""Each filter selects what a plain loop does."""

import hashlib
import json
import pickle
import re
from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import Path
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ai_sdk_conversation as api
from ai_sdk_conversation import batch, formats, stores
from ai_sdk_conversation.batch import Filter
from tests.batch.support import BAD_ROLE, READ, TORN, aiconv, good, lines, put, sized, varied
from tests.formats.support import SAMPLES
from tests.strategies import RESPELLINGS, randoms, respell
from tests.support import call, compact, conversation, document, message, result, said

WORDS = ["Porto", "porto", "Ёлка", "ёлка", "東京", "🧭", "São", 'a"b', "a\\b", "a\nb", "a\x01", "1250", "\ud83d", " "]
PATTERNS = [*map(re.escape, WORDS[:-2]), r"^Porto", r"a[\s\\]b", r"(?s)o.+ё", r"\d{4}", r"[^\x00-\x7f]{3}", "Porto|東"]
START = datetime(2026, 5, 1, tzinfo=UTC)


def selected(*sources, format="snapshot", workers=None, **where):
    records = batch.scan(*sources, where=Filter(**where), format=format, workers=workers)
    return [record.conversation.id for record in records if record.conversation]


def generated(random, number):
    def words():
        return "".join(random.choices(WORDS, k=random.randrange(3)))

    def tree():
        return random.choice([words(), {words(): [words(), None]}, random.choice([1250, 7.5, True])])

    def dated(key="createdAt"):
        zone = timezone(timedelta(hours=random.randrange(-11, 12)))
        time = (START + timedelta(hours=12 * random.randrange(20))).astimezone(zone).isoformat()
        return {key: random.choice([time, time, time[:19], "soon", 5])} if random.random() < 0.4 else {}

    def parts(id):
        called = api.ToolCallPart(id=id, call_id=id, name=random.choice(WORDS[:4]), arguments={"": tree()})
        results = (
            result(f"{id}.{n}", id, tree()).replace(is_error=random.random() < 0.3, preliminary=random.random() < 0.3)
            for n in range(random.randrange(3))
        )
        prose = random.choice([api.TextPart, api.ReasoningPart])(id=id, text=words(), metadata={"note": words()})
        return random.choice([[prose], [called, *results], [api.SourcePart(id=id, uri="urn:a", title=words())]])

    messages = (
        message(f"m{n}", *parts(f"p{n}"), status=random.choice(["complete"] * 7 + ["failed"]), metadata=dated())
        for n in range(random.randrange(4))
    )
    return conversation(*messages, metadata=dated() | dated("updatedAt")).replace(id=f"{number}{words()}")


def words_in(value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [word for item in value for word in words_in(item)]
    return [] if value is None or value is True else [str(value)]


def plain_loop(
    conversations, grep=None, ignore_case=False, tool=None, failed=False, ids=None, since=None, until=None, sample=None
):
    for each in conversations:
        parts = [part for message in each.messages for part in message.parts]
        said = words_in([getattr(part, key, None) for part in parts for key in ("text", "arguments", "output")])
        errors = {part.call_id: part.is_error for part in parts if part.type == "tool_result" and not part.preliminary}
        calls = [part for part in parts if part.type == "tool_call" and (tool is None or part.name in tool)]
        stamps = [value for owner in (each, *each.messages) for value in owner.metadata.values()]
        times = [datetime.fromisoformat(stamp) for stamp in stamps if len(str(stamp)) > 19]
        has_failed = any(errors.get(call.call_id) for call in calls)
        strings = [each.id, *(part.text for part in parts if part.type == "text")]
        lot = int.from_bytes(hashlib.blake2b(b"".join(map(compact, strings))).digest()[:6]) / 2**48
        if (
            (grep is None or any(re.search(grep, text, re.IGNORECASE * ignore_case) for text in said))
            and (tool is None or calls)
            and (not failed or has_failed or (tool is None and any(m.status == "failed" for m in each.messages)))
            and (ids is None or each.id in ids)
            and (since is until is None or any((since or t) <= t and (not until or t < until) for t in times))
            and (sample is None or lot < sample)
        ):
            yield each.id


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow], max_examples=25)
@given(randoms, st.sets(st.sampled_from(["escapes", "shuffled keys", "explicit defaults"])))
def test_each_filter_and_any_two_against_a_plain_loop(random, ways):
    assert ways <= set(RESPELLINGS)
    conversations = [generated(random, number) for number in range(60)]
    texts = (respell(json.loads(api.dumps(each)), random, ways) for each in conversations)
    put("a.jsonl", lines(*(text if isinstance(text, bytes) else text.encode() for text in texts)))
    day = START + timedelta(days=random.randrange(10))
    filters = [
        *({"grep": pattern, "ignore_case": random.random() < 0.5} for pattern in PATTERNS),
        {"tool": random.sample(WORDS[:4], 2)},
        {"failed": True},
        {"tool": [WORDS[0]], "failed": True},
        {"ids": {each.id for each in random.sample(conversations, 30)}},
        {"since": day},
        {"until": day + timedelta(days=1)},
        {"since": day, "until": day + timedelta(days=2)},
        {"sample": random.random()},
    ]
    for where in *filters, *(random.choice(filters[-8:]) | random.choice(filters) for _ in range(10)):
        expected = list(plain_loop(conversations, **where))
        assert selected("a.jsonl", **where) == expected, where
        assert selected("a.jsonl", limit=3, **where) == expected[:3]


def test_grep_reads_the_json_in_an_output_and_no_bytes():
    image = {"type": "image", "data": "Porto+AA", "mimeType": "image/png"}
    outputs = {
        "escaped": json.dumps({"station": "Campanhã"}),
        "twice": json.dumps([json.dumps(["Campanhã"])]),
        "bytes": [image, "data:image/png;base64,Porto+AA", {"kind": "bytes", "base64": "Porto+AA"}],
    }
    batch.write(
        (
            conversation(message("m", call("a", "k"), result("b", "k", value))).replace(id=id)
            for id, value in outputs.items()
        ),
        "a.jsonl",
    )
    assert selected("a.jsonl", grep="Campanhã") == ["escaped", "twice"]
    assert selected("a.jsonl", grep="Porto") == []


def test_no_pattern_takes_exponential_time():
    assert selected(put("a.jsonl", good(text="a" * 100_000 + "!")), grep="^(a+)+$") == []


@pytest.mark.parametrize("format", ["openai", "anthropic", "responses", "gemini", "vercel", "langchain", "pydantic_ai"])
def test_dedupe_goes_by_content_in_any_format(format):
    def trip(seats=2, output=7, text="Book it"):
        calls = message("m2", call("a", "k1", to="Faro", seats=seats), call("b", "k2"), role="assistant")
        results = message("m3", result("c", "k2", "Free"), result("d", "k1", {"total": output}), role="tool")
        return conversation(said("m1", text), calls, results, said("m4", "Done", role="assistant"))

    others = [trip(seats=3), trip(output=8), trip(text="Book it!"), trip().replace(messages=trip().messages[:3])]
    ours = [api.dumps(each.replace(id=str(number))) for number, each in enumerate([trip(), *others])]
    theirs = [json.dumps(getattr(formats, format).write(each), sort_keys=True).encode() for each in [trip(), *others]]
    source = put("a.jsonl", lines(*ours, *theirs, api.dumps(trip().replace(metadata={"title": "Again"}))))
    assert selected(source, format="auto", dedupe=True) == ["0", "1", "2", "3", "4"]


def test_no_two_samples_are_duplicates_and_each_is_its_own():
    texts = {json.dumps(record).encode() for _, record in SAMPLES.values()}
    once = selected(put("a.jsonl", lines(*sorted(texts))), format="auto", dedupe=True)
    assert len(once) > 0.8 * len(texts)
    assert selected("a.jsonl", "a.jsonl", format="auto", dedupe=True) == once


@pytest.mark.parametrize("where", [{"dedupe": True}, {"limit": 777}, {"sample": 0.3, "dedupe": True, "limit": 250}])
def test_any_number_of_workers_selects_the_same(where):
    random = Random(1)
    texts = [str(random.randrange(1500)).ljust(900) for _ in range(3000)]
    records = [good(number, text) if number % 100 else TORN for number, text in enumerate(texts)]
    for start in range(0, 3000, 1000):
        put(f"in/{start:04}.jsonl", lines(*records[start : start + 1000]))
    assert Path("in/0000.jsonl").stat().st_size > 3 * READ
    sample = set(selected("in", sample=where.get("sample", 1)))
    first = {}
    for number, text in enumerate(texts):
        if str(number) in sample:
            first.setdefault(text if "dedupe" in where else number, number)
    expected = list(first.values())[: where.get("limit")]
    for workers in 1, 2, 7:
        assert selected("in", workers=workers, **where) == list(map(str, expected))
        report = batch.validate("in", workers=workers, where=Filter(**where))
        read = expected[-1] + 1 if "limit" in where else 3000
        assert (report.selected, report.records, report.invalid) == (len(expected), read, -(-read // 100))


def test_every_function_takes_a_filter():
    pyarrow = pytest.importorskip("pyarrow")
    where = pickle.loads(pickle.dumps(Filter(ids=(f"c{n}" for n in (3, 4)))))
    put("a.jsonl", lines(*varied(9), BAD_ROLE))
    put("b.jsonl", lines(*varied(9)[3:5]))
    stats = batch.stats("a.jsonl", where=where)
    assert (stats.valid, stats.conversations, stats.parts_by_type) == (9, 2, batch.stats("b.jsonl").parts_by_type)
    for function in None, lambda same: same:
        report = batch.transform(function, "a.jsonl", where=where, target="c.jsonl", rejects="bad")
        assert (report.written, report.dropped, report.skipped, report.invalid) == (2, 7, 7, 1)
        assert Path("c.jsonl").read_bytes() == b"".join(api.dumps(api.loads(each)) + b"\n" for each in varied(9)[3:5])
    rows = pyarrow.table(batch.to_arrow("a.jsonl", where=where, on_error=print))
    assert set(rows["record"].to_pylist()) == {n + 1 for n in (3, 4) if api.loads(varied(9)[n]).messages}
    assert selected("a.jsonl", ids=[]) == selected("a.jsonl", limit=0) == selected("a.jsonl", sample=0) == []


def test_a_limit_stops_the_reading():
    read = []
    put("a.jsonl", lines(*[sized(10_000)] * 1000))
    assert batch.validate("a.jsonl", where=Filter(limit=1), progress=lambda done, _: read.append(done)).records == 1
    assert read == [READ]


def test_a_time_may_be_a_date_or_text_and_is_in_utc():
    put("a.json", compact(document(metadata={"createdAt": "2026-05-18T01:00:00+02:00"})))
    for day in date(2026, 5, 18), "2026-05-18", datetime(2026, 5, 18), "2026-05-18T02:00+02:00":
        assert (selected("a.json", since=day), selected("a.json", until=day)) == ([], ["c"])


@pytest.mark.parametrize(
    ("where", "error", "words"),
    [
        ({"grep": "a(?=b)"}, ValueError, r"a\(\?=b\).*look-around.*character 2"),
        ({"grep": "(a{999}){999}"}, ValueError, "size limit"),
        ({"grep": re.compile("a")}, TypeError, "text of a pattern"),
        ({"sample": 10}, ValueError, "share from 0 to 1"),
        ({"sample": float("nan")}, ValueError, "share from 0 to 1"),
        ({"limit": -1}, ValueError, "limit"),
        ({"limit": 1.5}, TypeError, "integer"),
        ({"since": "18/05/2026"}, ValueError, "since must be such as"),
        ({"until": 5}, TypeError, "until must be"),
        ({"since": "2026-05-18", "until": "2026-05-18"}, ValueError, "later than since"),
        ({"ids": [7]}, TypeError, "ids must be texts"),
    ],
)
def test_a_wrong_filter_is_refused_at_once(where, error, words):
    with pytest.raises(error, match=words):
        Filter(**where)


def test_the_commands_select():
    put("a.jsonl", lines(good("a", "Porto"), good("b", "Faro"), good("c", "Faro")))
    assert aiconv("show", "a.jsonl", "--id", "b") == (0, "Conversation b (1 message)\n\nuser (m)\n  Faro\n", "")
    assert aiconv("show", "a.jsonl", "--grep", "porto") == (1, "", "aiconv: no conversation matches\n")
    assert aiconv("show", "a.jsonl", "--grep", "porto", "-i")[1].startswith("Conversation a ")
    assert json.loads(aiconv("stats", "a.jsonl", "--dedupe", "--json")[1])["conversations"] == 2
    assert aiconv("validate", "a.jsonl", "--grep", "Faro")[1] == "3 records: 3 valid, 0 invalid\nSelected 2\n"
    assert aiconv("convert", "a.jsonl", "--grep", "Oslo", "-o", "none.jsonl")[0] == 0
    assert aiconv("stats", "a.jsonl", "--grep", "(")[0] == 2


def test_a_stores_threads_are_selected_by_its_times_and_never_across_scopes():
    with stores.open_store("chats.db") as store:
        for scope, day in ("a", 1), ("b", 20):
            store.scoped(scope).save(conversation(said("m")), updated_at=datetime(2026, 5, day, tzinfo=UTC))
    assert aiconv("convert", "chats.db", "--since", "2026-05-10", "-o", "late.db")[0] == 0
    with stores.open_store("late.db") as store:
        assert list(store.scopes()) == ["b"]
    aiconv("convert", "chats.db", "-o", "all.jsonl")
    runs = [aiconv("convert", "all.jsonl", "--scope", scope, "--dedupe", "-o", f"{scope}.db") for scope in "ab"]
    assert sorted((status, "holds other scopes" in err) for status, _, err in runs) == [(0, False), (2, True)]


def test_the_tools_that_a_provider_runs_are_found():
    searched = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "trains"}}
    found = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}
    refused = found | {"content": {"type": "web_search_tool_result_error", "error_code": "unavailable"}}
    asked = {"type": "mcp_call", "id": "m", "name": "lookup", "server_label": "rail", "arguments": "{}", "error": None}
    blocks = {"found": [searched, found], "refused": [searched, refused]}
    items = {"asked": asked, "broke": asked | {"error": "No trains"}, "browsed": {"type": "web_search_call", "id": "w"}}
    read = [formats.anthropic.read([{"role": "assistant", "content": each}], id=id) for id, each in blocks.items()]
    batch.write(read + [formats.responses.read([item], id=id) for id, item in items.items()], "a.jsonl")
    assert selected("a.jsonl", tool="web_search") == ["found", "refused", "browsed"]
    assert selected("a.jsonl", failed=True) == ["refused", "broke"]
    assert selected("a.jsonl", failed=True, tool="lookup") == ["broke"]
    assert selected("a.jsonl", grep="trains") == ["found", "refused", "broke"]
    assert selected("a.jsonl", grep="server_label|mcp_call") == []
