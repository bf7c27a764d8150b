"""The value types as fields of pydantic, FastAPI and SQLAlchemy."""

import json
import pickle
from typing import Annotated

import pydantic
import pytest

import ai_sdk_conversation as api
from tests import samples
from tests.samples import each_class
from tests.support import ROOT, conversation, document, said
from tests.test_docs import blocks


def whole(value):
    """The sample without its lone surrogate, which has tests of its own."""
    return api.loads(api.dumps(value).replace(rb"\ud83d", b""), type=type(value))


VALUES = {cls: whole(value) for cls, value in samples.VALUES.items()}
CONVERSATION, PARTS = VALUES[api.Conversation], list(map(whole, samples.PARTS))


class Ticket(pydantic.BaseModel):
    chat: api.Conversation
    last: api.ConversationMessage | str | None = None
    parts: list[api.Part] = []


@each_class
def test_every_value_is_a_field(cls):
    adapter, value = pydantic.TypeAdapter(cls), VALUES[cls]
    assert adapter.validate_python(value) is value
    assert adapter.dump_python(value) == api.ConversationCodec.encode(value)
    assert adapter.validate_json(adapter.dump_json(value)) == value
    assert adapter.json_schema(mode="serialization")["title"] == cls.__name__


@pytest.mark.parametrize("last", [None, "words", said("m")])
def test_a_model_with_unions_goes_there_and_back(last):
    ticket = Ticket(chat=CONVERSATION, last=last, parts=PARTS)
    assert Ticket.model_validate_json(ticket.model_dump_json()) == Ticket.model_validate(ticket.model_dump()) == ticket
    assert pickle.loads(pickle.dumps(ticket)) == ticket.model_copy(deep=True) == ticket


@pytest.mark.parametrize("wrong", [5, "{}", [], None, said("m"), {"schemaVersion": 1, "id": object()}])
def test_anything_else_is_a_validation_error(wrong):
    with pytest.raises(pydantic.ValidationError, match="chat"):
        Ticket(chat=wrong)


def test_what_is_excluded_is_left_out():
    ticket = Ticket(chat=conversation(said("m", "swordfish")))
    assert "swordfish" not in ticket.model_dump_json(exclude={"chat": {"messages"}})
    assert ticket.model_dump(include={"chat": {"id"}}) == {"chat": {"id": "c"}}


def test_an_error_in_a_union_names_its_members():
    with pytest.raises(pydantic.ValidationError) as caught:
        pydantic.TypeAdapter(api.TextPart | api.ToolCallPart).validate_python({})
    assert [fault["loc"][0] for fault in caught.value.errors()] == [
        "function-plain[TextPart()]",
        "function-plain[ToolCallPart()]",
    ]


def test_a_lone_surrogate_is_replaced_only_where_pydantic_writes_json():
    ticket = Ticket(chat=conversation(said("m", "a\ud83d \\ud83d 🧭")))
    assert Ticket.model_validate(ticket.model_dump()) == ticket
    assert Ticket.model_validate_json(ticket.model_dump_json()).chat.messages[0].text == "a\ufffd \\ud83d 🧭"


@pytest.fixture
def client():
    fastapi = pytest.importorskip("fastapi")
    app = fastapi.FastAPI()

    @app.post("/echo")
    def echo(chat: Annotated[api.Conversation, fastapi.Body()]) -> api.Conversation:
        return chat

    @app.post("/ticket")
    def ticket(ticket: Ticket) -> list[api.ConversationMessage]:
        return list(ticket.chat.messages)

    with pytest.importorskip("fastapi.testclient").TestClient(app) as client:
        yield client


def post(client, path, body):
    return client.post(path, content=json.dumps(body), headers={"content-type": "application/json"})


def test_a_route_takes_and_returns_a_conversation(client):
    encoded = api.ConversationCodec.encode(CONVERSATION)
    assert api.loads(post(client, "/echo", encoded).content) == CONVERSATION
    assert post(client, "/ticket", {"chat": encoded}).json() == encoded["messages"]


def test_bad_data_gives_422_with_our_path_and_not_the_input(client):
    response = post(
        client, "/ticket", {"chat": document({"id": "p", "type": "text", "text": 5, "secret": "swordfish"})}
    )
    (fault,) = response.json()["detail"]
    assert (response.status_code, fault["type"], "swordfish" in response.text) == (422, "wrong_type", False)
    assert fault["loc"] == ["body", "chat", "messages", 0, "parts", 0, "text"]
    assert fault["msg"].startswith("$.messages[0].parts[0].text: ")


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"metadata": {"\ud83d": "\udc00"}}, 200),
        ({"metadata": {"\ud83d{path}": float("nan")}}, 422),
        ({"metadata": "\ud83d"}, 422),
        ({"messages": [{"id": "m", "role": "\ud83d", "status": "complete", "parts": []}]}, 422),
    ],
)
def test_a_lone_surrogate_gives_no_500(client, fields, status):
    assert post(client, "/echo", {"schemaVersion": 1, "id": "c", "messages": [], **fields}).status_code == status


def test_openapi_has_the_real_schema(client):
    from tests.integrations.test_schema import disagreements, jsonschema

    described = client.get("/openapi.json").json()
    route = described["paths"]["/echo"]["post"]
    taken, given = (
        each["content"]["application/json"]["schema"] for each in (route["requestBody"], route["responses"]["200"])
    )
    assert taken == given == {"$ref": "#/components/schemas/Conversation"}
    assert list(disagreements(jsonschema.Draft202012Validator({**taken, "components": described["components"]}))) == []


def test_the_manuals_columns_work_on_postgres(postgres):
    sqlalchemy = pytest.importorskip("sqlalchemy")
    (source,) = (each for _, each in blocks(ROOT / "docs" / "python.md", "python") if "TypeDecorator" in each)
    exec(source, names := {})
    engine = sqlalchemy.create_engine(postgres.new_url().replace("postgresql:", "postgresql+psycopg:"))
    odd = conversation(said("m", "NUL \0 and half \ud83d"))
    table = names["tickets"]
    table.create(engine)
    with engine.begin() as connection:
        connection.execute(table.insert(), [{"id": 1, "exact": odd, "searchable": CONVERSATION}])
        connection.execute(table.insert(), [{"id": 2, "exact": None, "searchable": None}])
        assert connection.execute(table.select().order_by("id")).all() == [(1, odd, CONVERSATION), (2, None, None)]
        assert connection.exec_driver_sql("SELECT pg_typeof(searchable)::text FROM tickets").scalar() == "jsonb"
        with pytest.raises(sqlalchemy.exc.DataError):
            connection.execute(table.insert(), [{"id": 3, "searchable": odd}])
    engine.dispose()
