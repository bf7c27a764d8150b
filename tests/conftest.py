import importlib
import os
import pkgutil
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

import ai_sdk_conversation
from ai_sdk_conversation import stores
from tests import postgres_server

pytest.register_assert_rewrite("tests.support", "ai_sdk_conversation.stores.testing")

# A test that lacks a package or a program is skipped, except where all of them should be there.
MAY_SKIP = os.environ.get("AICONV_NO_SKIPS") != "1"
if not MAY_SKIP:
    pytest.importorskip = lambda name, *_, **__: importlib.import_module(name)

# Hypothesis draws on the constants of the loaded modules. With all loaded, the order of the tests changes none.
for _module in pkgutil.walk_packages(ai_sdk_conversation.__path__, "ai_sdk_conversation.", onerror=lambda _: None):
    # These take seconds to import their frameworks.
    if not _module.name.endswith((".integrations.langchain", ".integrations.pydantic_ai", ".openai_agents")):
        with suppress(ImportError):
            importlib.import_module(_module.name)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
# For a longer search with a fresh seed: HYPOTHESIS_PROFILE=explore pytest
settings.register_profile("explore", settings.get_profile("seeded"), derandomize=False, max_examples=2000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


def skip_for(reason):
    if reason:
        (pytest.skip if MAY_SKIP else pytest.fail)(reason)


@pytest.fixture(scope="session")
def postgres():
    skip_for(postgres_server.lacking())
    # The tests kill writers and never the server, so it need not wait for the disk.
    with postgres_server.running("fsync=off") as server:
        yield server


@pytest.fixture
def own_postgres():
    """A server that the test may stop."""
    skip_for(postgres_server.lacking())
    with postgres_server.running("fsync=off") as server:
        yield server


@pytest.fixture
def pooled(postgres):
    """A URL that leads through PgBouncer, whose clients share two sessions of the server."""
    skip_for(postgres_server.lacking_pooler())
    with postgres_server.pooler(postgres, size=2) as url:
        yield url


@pytest.fixture(params=["memory", "folder", "sqlite", "postgres"])
def store_kind(request):
    return request.param


@pytest.fixture
def new_address(store_kind, request, tmp_path):
    """Gives what `open_store` takes, each time for another empty store."""
    if store_kind == "postgres":
        return request.getfixturevalue("postgres").new_url
    names = (str(tmp_path / f"store{number}{'.db' * (store_kind == 'sqlite')}") for number in count())
    return lambda: "memory://" if store_kind == "memory" else next(names)


@pytest.fixture
def address(new_address):
    return new_address()


@pytest.fixture
def store(address):
    with stores.open_store(address) as opened:
        yield opened


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Every test works in an empty folder, and its subprocesses write UTF-8."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")
