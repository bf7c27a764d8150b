"""msgspec used lazily: it checks the root's fields, and keeps each message as a slice of the input."""

import msgspec

from . import FOLLOW_UP, RAW, Library
from .schema import Tree


class Conversation(msgspec.Struct, frozen=True, gc=False, omit_defaults=True, rename="camel"):
    schema_version: int
    id: str
    messages: tuple[msgspec.Raw, ...]
    metadata: Tree | None = None


_follow_up = msgspec.Raw(msgspec.json.encode(FOLLOW_UP))

LIBRARIES = {
    RAW: Library(
        load=msgspec.json.Decoder(Conversation).decode,
        dump=msgspec.json.Encoder().encode,
        append=lambda old: msgspec.structs.replace(old, messages=(*old.messages, _follow_up)),
    )
}
