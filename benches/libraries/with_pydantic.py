"""pydantic: frozen models and a discriminated union, with the core validator and serializer called directly."""

from functools import partial, reduce
from operator import or_
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, create_model
from pydantic.alias_generators import to_camel

from . import FOLLOW_UP, Library, Model
from .schema import Role, Status, Tree, attachment_getter, part_fields


class Record(
    BaseModel,
    frozen=True,
    alias_generator=to_camel,
    validate_by_name=True,
    val_json_bytes="base64",
    ser_json_bytes="base64",
):
    pass


class Inline(Record):
    kind: Literal["bytes"]
    base64: bytes


class Reference(Record):
    kind: Literal["provider_reference"]
    namespace: str
    id: str


PARTS = {
    kind: create_model(kind, __base__=Record, id=str, type=Literal[kind], **fields)
    for kind, fields in part_fields(Inline, Reference).items()
}
Part = Annotated[reduce(or_, PARTS.values()), Field(discriminator="type")]


class Message(Record):
    id: str
    role: Role
    status: Status
    parts: tuple[Part, ...]
    metadata: Tree | None = None


class Conversation(Record):
    schema_version: Literal[1]
    id: str
    messages: tuple[Message, ...]
    metadata: Tree | None = None


_validator, _serializer = Conversation.__pydantic_validator__, Conversation.__pydantic_serializer__
_follow_up = Message.model_validate(FOLLOW_UP)

LIBRARIES = {
    "pydantic": Library(
        # Looking fields up by name too is only for the constructors.
        load=partial(_validator.validate_json, by_name=False),
        dump=partial(_serializer.to_json, by_alias=True, exclude_unset=True),
        attachment=attachment_getter(Inline),
        append=lambda old: old.model_copy(update={"messages": (*old.messages, _follow_up)}),
        model=Model(
            conversation=Conversation,
            message=Message,
            parts=PARTS,
            data=TypeAdapter(Inline | Reference).validate_python,
            decode=partial(_validator.validate_python, by_name=False),
            encode=partial(_serializer.to_python, mode="json", by_alias=True, exclude_unset=True),
            takes_type=True,
        ),
    )
}
