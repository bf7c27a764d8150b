"""msgspec: frozen structs that the collector does not track, a tagged union, and one reused decoder and encoder."""

from functools import partial, reduce
from operator import or_

import msgspec

from . import FOLLOW_UP, Library, Model
from .schema import REQUIRED, Fields, Role, Status, Tree, attachment_getter, part_fields


class Record(msgspec.Struct, frozen=True, gc=False, omit_defaults=True, rename="camel"):
    pass


class Inline(Record, tag_field="kind", tag="bytes"):
    base64: bytes


class Reference(Record, tag_field="kind", tag="provider_reference"):
    namespace: str
    id: str


def _part(kind: str, fields: Fields) -> type:
    specs = [
        (name, annotation, msgspec.NODEFAULT if default is REQUIRED else default)
        for name, (annotation, default) in fields.items()
    ]
    return msgspec.defstruct(kind, [("id", str), *specs], bases=(Record,), tag_field="type", tag=kind)


PARTS = {kind: _part(kind, fields) for kind, fields in part_fields(Inline, Reference).items()}
Part = reduce(or_, PARTS.values())


class Message(Record):
    id: str
    role: Role
    status: Status
    parts: tuple[Part, ...]
    metadata: Tree | None = None


class Conversation(Record):
    schema_version: int
    id: str
    messages: tuple[Message, ...]
    metadata: Tree | None = None


_follow_up = msgspec.convert(FOLLOW_UP, Message)

LIBRARIES = {
    "msgspec": Library(
        load=msgspec.json.Decoder(Conversation).decode,
        dump=msgspec.json.Encoder().encode,
        attachment=attachment_getter(Inline),
        append=lambda old: msgspec.structs.replace(old, messages=(*old.messages, _follow_up)),
        model=Model(
            conversation=Conversation,
            message=Message,
            parts=PARTS,
            data=partial(msgspec.convert, type=Inline | Reference),
            decode=partial(msgspec.convert, type=Conversation),
            encode=msgspec.to_builtins,
        ),
    )
}
