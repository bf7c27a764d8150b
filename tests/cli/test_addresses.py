"""Stores and archives that are named where they do not belong."""

from pathlib import Path

import pytest

from ai_sdk_conversation import batch, stores
from tests.batch.support import BAD_ROLE, good, lines, put, tree
from tests.postgres_server import PASSWORD
from tests.stores.support import chat

URL = f"postgresql://ann:{PASSWORD}@/chats?host=/absent"


@pytest.fixture
def files():
    for name in "live.db", "chats":
        with stores.open_store(name) as store:
            store.save(chat())
            store.scoped("ann").save(chat())
    Path("renamed.json").write_bytes(Path("live.db").read_bytes())
    put("in.jsonl", lines(good(), BAD_ROLE))
    return lambda: {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "name", ["live.db", "live.db-wal", "renamed.json", "chats/chat.json", "chats/scopes/ann/chat.json", URL]
)
def test_no_output_replaces_a_database_or_a_thread(aiconv, files, name):
    before = files()
    with pytest.raises(ValueError, match="is a store"):
        batch.write([chat()], name, container="lines")
    with pytest.raises(ValueError, match="is a store"):
        batch.transform(None, "in.jsonl", target=name, container="lines")
    assert aiconv("convert", "in.jsonl", "-o", "out.jsonl", "--rejects", name)[0] == 2
    assert files() == before


def test_convert_replaces_no_thread(aiconv, files):
    before = files()
    assert (aiconv("convert", put("in.jsonl", lines(good(), BAD_ROLE)), "-o", "chats/chat.json")[0], files()) == (
        2,
        before,
    )


@pytest.mark.parametrize("source", [good(), BAD_ROLE])
@pytest.mark.parametrize("name", ["monday.jsonl", "monday.json.gz", "monday.bak"])
def test_rejects_replace_no_valid_conversations(aiconv, source, name):
    batch.write([chat()], name, container="lines")
    status, _, err = aiconv("convert", put("in.jsonl", source), "-o", "out.jsonl", "--rejects", name)
    assert (status, "holds valid conversations" in err, batch.validate(name).valid) == (2, True, 1)


@pytest.mark.parametrize("name", ["rejects.txt", "rejects.jsonl"])
def test_each_run_replaces_the_rejects_of_the_last(name):
    large = good("x" * 999)
    for bad in [BAD_ROLE], [large], [BAD_ROLE, large], []:
        batch.transform(None, put("in.jsonl", lines(good(), *bad)), target="out.jsonl", rejects=name, max_bytes=900)
        assert Path(name).read_bytes() == lines(*bad)


@pytest.mark.parametrize("command", ["validate", "stats", "show"])
@pytest.mark.parametrize("address", [URL, "live.db", "sqlite:///live.db", "renamed.json"])
def test_a_command_that_reads_files_says_how_to_read_a_store(aiconv, files, command, address):
    status, _, err = aiconv(command, address)
    assert (status, "names a store" in err, "aiconv convert STORE -o -" in err) == (2, True, True)


def test_a_wrong_call_shows_no_password(aiconv, capfd):
    with pytest.raises(SystemExit):
        aiconv("schema", URL)
    assert "unrecognized arguments: postgresql:///chats\n" in capfd.readouterr().err
    assert "names a store" in (err := aiconv("show", URL, "a.json")[2])
    assert URL not in err


@pytest.mark.parametrize("target", ["memory://", "sqlite:/q.db", "postgresql:/chats/", "postgres:chats/"])
def test_a_target_that_would_not_keep_the_threads_is_refused(aiconv, target):
    assert (aiconv("convert", put("in.jsonl", good()), "-o", target)[0], tree()) == (2, ["in.jsonl"])
