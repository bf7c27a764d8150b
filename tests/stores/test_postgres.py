"""PostgreSQL behind a pooler, across restarts, and with several schemas."""

import signal
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count
from urllib.parse import quote

import pytest

from ai_sdk_conversation import stores
from ai_sdk_conversation.stores import _postgres
from ai_sdk_conversation.stores.testing import StoreContract
from tests.postgres_server import PASSWORD, execute
from tests.stores.support import append_retrying, chat, exit_code, forked, forks, ids, sql
from tests.support import said

_numbers = count()


@pytest.fixture
def database(postgres):
    """The end of a URL that leads to an empty database."""
    sql(postgres.url, f"CREATE DATABASE {(name := f'db_{next(_numbers)}')}")
    return f"&dbname={name}"


@pytest.fixture(params=["direct", "pooled"])
def url(request, postgres, database):
    return (postgres.url if request.param == "direct" else request.getfixturevalue("pooled")) + database


def with_path(url, path):
    return f"{url}&options={quote(f'-c search_path={path}')}"


def ids_at(url):
    with stores.PostgresStore(url) as store:
        return ids(store)


def save_at(url, id):
    with stores.PostgresStore(url) as store:
        store.save(chat(id))


class TestContractThroughAPooler(StoreContract):
    @pytest.fixture
    def store(self, postgres, pooled):
        with stores.PostgresStore(postgres.new_url().replace(postgres.url, pooled)) as store:
            yield store


@forks
def test_workers_that_share_a_poolers_sessions_lose_nothing_and_leave_nothing_in_them(pooled, database):
    def work(worker):
        with stores.PostgresStore(pooled + database) as store:
            for number in range(15):
                append_retrying(store, said(f"{worker}-{number}"))
                store.scoped(worker).save(chat(str(number), "a", "b"))
                assert worker in store.scopes()

    assert [exit_code(process) for process in [forked(work, worker) for worker in "abcd"]] == [0] * 4
    with stores.PostgresStore(pooled + database) as store:
        assert len(store.load("chat").messages) == 60
    left = "SELECT name FROM pg_prepared_statements UNION ALL SELECT mode FROM pg_locks WHERE locktype = 'advisory'"
    assert [sql(pooled + database, left) for _ in range(2)] == [[], []]


def test_a_search_path_that_another_client_leaves_in_a_pooler_moves_no_store(pooled, database):
    sql(url := pooled + database, "CREATE SCHEMA other")
    save_at(with_path(url, "other"), "theirs")
    with stores.PostgresStore(url) as store:
        for _ in range(2):
            sql(url, "SET search_path = other")
        store.save(chat("ours"))
        assert ids(store) == ["ours"]
    assert ids_at(with_path(url, "other")) == ["theirs"]


@pytest.mark.parametrize("schema", ["tenant", '"Odd%s?aiconv_x"'])
def test_a_tenant_does_not_see_the_store_of_a_later_schema(url, schema, caplog):
    save_at(url, "public")
    execute(url, f"CREATE SCHEMA {schema}")
    tenant = with_path(url, f"{schema},public")
    assert not _postgres.has_store(tenant)
    save_at(tenant, "own")
    assert (ids_at(tenant), ids_at(url)) == (["own"], ["public"])
    (warning,) = caplog.messages
    assert f"in schema {schema}; to open the one in public" in warning


def test_a_store_stays_in_sight_when_its_role_gets_a_schema(url):
    save_at(url, "old")
    sql(url, "CREATE SCHEMA postgres")
    save_at(url, "new")
    assert ids_at(url) == ids_at(with_path(url, "public")) == ["new", "old"]


def test_a_role_with_a_schema_does_not_get_another_roles_store(postgres, database):
    save_at(url := postgres.url + database, "public")
    sql(url, "CREATE ROLE ann LOGIN; CREATE SCHEMA AUTHORIZATION ann; GRANT ALL ON ALL TABLES IN SCHEMA public TO ann")
    assert ids_at(f"{url}&user=ann") == []


def test_a_path_with_no_schema_is_refused(url):
    with pytest.raises(stores.StoreException, match="search_path"):
        stores.PostgresStore(with_path(url, "absent"))


def test_a_session_that_may_only_read_opens_a_store(postgres):
    save_at(url := postgres.new_url(), "chat")
    with stores.PostgresStore(url + quote(" -cdefault_transaction_read_only=on")) as store:
        assert (store.load("chat"), store.scopes()) == (chat(), [])
        with pytest.raises(stores.StoreException, match="read-only"):
            store.delete("chat")


def fill_pool(store):
    with ExitStack() as held:
        for number in range(10):
            held.enter_context(store._database.transaction(b"%d" % number))


def test_after_a_restart_under_a_full_pool_the_next_call_succeeds(own_postgres, monkeypatch):
    import psycopg_pool.pool

    pauses = []
    monkeypatch.setattr(psycopg_pool.pool, "sleep", pauses.append)
    with stores.PostgresStore(own_postgres.url) as store:
        for call in (lambda: store.save(chat(), expected=None), lambda: store.load("chat")):
            fill_pool(store)
            own_postgres.stop(signal.SIGINT)
            own_postgres.start()
            outcome = call()
        assert (outcome, pauses) == (chat(), [])


def test_a_call_waits_out_an_outage_or_fails_and_leaves_no_backlog(own_postgres, monkeypatch, caplog):
    with stores.PostgresStore(own_postgres.url) as store:
        fill_pool(store)
        own_postgres.stop(signal.SIGINT)
        with monkeypatch.context() as patch:
            patch.setattr(_postgres, "PATIENCE_SECONDS", 0.1)
            with pytest.raises(stores.StoreException, match="server is down"):
                store.list()
        (starting := threading.Thread(target=own_postgres.start)).start()
        store.save(chat())
        starting.join()
        assert ids(store) == ["chat"]
    assert "error connecting" in caplog.text
    assert PASSWORD not in caplog.text


def test_a_turn_is_five_round_trips(postgres, monkeypatch):
    import psycopg

    with stores.PostgresStore(postgres.new_url()) as store:
        store.save(thread := chat("chat", "a"))
        waits, wait = [], psycopg.Connection.wait
        monkeypatch.setattr(psycopg.Connection, "wait", lambda *given, **more: waits.append(1) or wait(*given, **more))
        store.save(thread.append(said("new")), expected=thread)
        assert len(waits) == 5


def test_no_append_is_lost_whatever_the_default_isolation(postgres):
    with stores.PostgresStore(postgres.new_url("default_transaction_isolation=serializable")) as store:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda number: append_retrying(store, said(f"n{number}")), range(40)))
        assert len(store.load("chat").messages) == 40


def test_a_connection_that_the_server_ended_is_replaced(postgres):
    with stores.PostgresStore(postgres.new_url() + "&application_name=ended", max_connections=1) as store:
        store.save(chat())
        end = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'ended'"
        assert (True,) in sql(postgres.url, end)
        assert ids(store) == ["chat"]


def test_a_wrong_address_fails_without_showing_the_password(postgres):
    with pytest.raises(stores.StoreException, match="absent") as caught:
        stores.PostgresStore(postgres.url + "&dbname=absent")
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("form", ["{}%zz", "a@{}", "{}/a", "1/{}", "a@b/{}", "{}\ud83d", "a/b?{}"])
def test_a_password_that_breaks_its_url_is_not_shown(postgres, form):
    with pytest.raises(ValueError, match="malformed") as caught:
        stores.PostgresStore(postgres.url.replace(PASSWORD, form.format(PASSWORD)))
    assert PASSWORD not in str(caught.value)
    assert caught.value.__context__ is None


def test_an_encoded_password_and_an_at_sign_among_the_options_are_fine(postgres):
    assert ids_at(postgres.new_url().replace(PASSWORD, quote("a@b/c", safe="")) + "&application_name=a@b") == []


def test_it_names_its_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "psycopg_pool", None)
    with pytest.raises(ImportError, match=r"\[postgres\]"):
        stores.open_store(f"postgresql:///chats?host={tmp_path}")
