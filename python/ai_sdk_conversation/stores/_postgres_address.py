"""Where a PostgreSQL store is: its URL, which no error may quote, and its schema."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import StoreException

if TYPE_CHECKING:
    import psycopg

# A password with a bare `@` or `/` in it. libpq would take its pieces for a host, a port or a database, and name them.
_SPLIT_PASSWORD = re.compile(r"postgres(?:ql)?://[^:/]*:(?:[^/@]*@[^/?]*@|[^/]*/[^?]*@)")
_SEARCH_PATH = re.compile(r"(?:^|\s)(?:-c\s*|--)search[_-]path=((?:\\.|\S)*)", re.IGNORECASE)
# The current schema, and the first one of the path that has a store, with whether that is the role's own.
_SCHEMAS = """SELECT quote_ident(current_schema()), quote_ident(nspname),
        pg_get_userbyid(relowner) = current_user AND current_schema() = current_user
        AND current_setting('search_path') LIKE '"$user"%'
    FROM (SELECT) AS one LEFT JOIN pg_class ON relname = 'aiconv_layout'
        AND relnamespace IN (SELECT oid FROM pg_namespace WHERE nspname = ANY (current_schemas(false)))
    LEFT JOIN pg_namespace ON pg_namespace.oid = relnamespace
    ORDER BY array_position(current_schemas(false), nspname) LIMIT 1"""


def check_url(url: str) -> None:
    import psycopg

    if not isinstance(url, str):
        raise TypeError(f"url must be a str, not {type(url).__name__}")
    with suppress(psycopg.Error, UnicodeError):  # these quote the URL, password and all
        port = psycopg.conninfo.conninfo_to_dict(url).get("port", "")
        if re.fullmatch(r"[\d, ]*", str(port)) and not _SPLIT_PASSWORD.match(url):
            return
    raise ValueError("the PostgreSQL URL is malformed; percent-encode any special characters in it")


class Schema(NamedTuple):
    name: str
    """Quoted for SQL."""
    has_store: bool
    hides: str | None = None
    """A later schema of the path that has a store."""


def find_schema(connection: "psycopg.Connection[Any]") -> Schema:
    """The schema that the store is in, or belongs in. The connection is in a transaction."""
    # A pooler may drop the URL's options, and every tenant would then share the default schema.
    if asked := _SEARCH_PATH.findall(connection.info.options):
        connection.execute("SELECT set_config('search_path', %s, true)", [re.sub(r"\\(.)", r"\1", asked[-1])])
    ((current, with_store, is_own),) = connection.execute(_SCHEMAS).fetchall()
    if current is None:
        raise StoreException("PostgreSQL: no schema of the search_path exists and may be used")
    # The default path leads to a schema of the role's name as soon as there is one. That does not move its store.
    if with_store == current or is_own:
        return Schema(with_store, has_store=True)
    return Schema(current, has_store=False, hides=with_store)
