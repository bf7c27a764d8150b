"""The value types as pydantic fields. The core imports this when pydantic first asks for a schema."""

import json
import re
from functools import partial
from typing import Any

from pydantic import GetJsonSchemaHandler
from pydantic_core import PydanticCustomError, PydanticSerializationUnexpectedValue, ValidationError, core_schema

from . import ConversationCodec, ConversationException, _core, dumps
from ._schema import definition
from ._shared.native import Record
from ._shared.text import without_surrogates

_PLAIN_START = re.compile(r"(?:\.\w+|\[\d+\])*", re.ASCII)


def core_schema_of(cls: type[Record], *_: object) -> core_schema.CoreSchema:
    def validate(value: Any) -> Record:
        return _validated(cls, value)

    # An error in a union names each member by its function.
    validate.__name__ = cls.__name__
    return core_schema.no_info_plain_validator_function(
        validate,
        ref=f"{cls.__module__}.{cls.__name__}",
        serialization=core_schema.wrap_serializer_function_ser_schema(
            partial(_serialized, cls), schema=core_schema.any_schema(), info_arg=True
        ),
        metadata={"pydantic_js_functions": [partial(_described, cls)]},
    )


def _validated(cls: type[Record], value: Any) -> Record:
    if isinstance(value, cls):
        return value
    try:
        return ConversationCodec.decode(value, type=cls)
    except ConversationException as error:
        raise _refusal(cls, error) from None
    except TypeError:
        expected = f"expected an object or a {cls.__name__}"
        raise _refusal(cls, ConversationException.at("$", expected, "wrong_type")) from None


def _refusal(cls: type[Record], error: ConversationException) -> ValidationError:
    """It leaves the input out. FastAPI would send all of that back, and fail on a lone surrogate or a NaN in it."""
    start = _PLAIN_START.match(error.path, 1)
    steps = re.findall(r"\.(\w+)|\[(\d+)\]", start[0] if start else "")
    context = {"path": without_surrogates(error.path), "message": without_surrogates(str(error))}
    fault = PydanticCustomError(error.code, "{message}", context)
    place = tuple(key or int(index) for key, index in steps)
    return ValidationError.from_exception_data(cls.__name__, [{"type": fault, "loc": place, "input": None}])


def _serialized(
    cls: type[Record],
    value: Any,
    select: core_schema.SerializerFunctionWrapHandler,
    info: core_schema.SerializationInfo,
) -> Any:
    if not isinstance(value, cls):
        # In a union, pydantic offers each member every value.
        raise PydanticSerializationUnexpectedValue(f"expected a {cls.__name__}")
    plain = ConversationCodec.encode(value)
    # pydantic cannot write a lone surrogate as JSON. In our own JSON, each is an escape that begins so.
    if info.mode_is_json() and rb"\ud" in dumps(value):
        plain = json.loads(without_surrogates(json.dumps(plain, ensure_ascii=False)))
    return plain if info.include is None and info.exclude is None else select(plain)


def _described(cls: type[Record], _: object, handler: GetJsonSchemaHandler) -> dict[str, Any]:
    def refer(name: str) -> dict[str, Any]:
        # Only a schema inside another becomes a definition with a reference to it.
        reference: dict[str, Any] = handler(core_schema.list_schema(core_schema_of(getattr(_core, name))))["items"]
        return reference

    return definition(cls.__name__, refer)
