"""The timed operations, each defined once for every library."""

import json
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Any

from ai_sdk_conversation import ConversationCodec, loads

from . import building, libraries, reading
from .libraries import Library
from .spellings import Spelling

Pass = Callable[[], None]


class Operation(StrEnum):
    LOAD = "load"
    LOAD_READ = "load, read all"
    READ_AGAIN = "read again"
    DUMP = "dump"
    TURN = "turn (load, append, dump)"
    DECODE = "decode dict"
    DECODE_DUMP = "decode, dump"
    ENCODE = "encode dict"
    LOAD_ENCODE = "load, encode"
    BUILD = "build"
    BUILD_DUMP = "build, dump"


@dataclass(frozen=True)
class Steps:
    run: Callable[[Any], Any]
    content: Callable[[Any], Any]  # from the result of `run` to a value that compares across libraries
    prepare: Callable[[bytes], Any] | None = None  # from a snapshot to the argument of `run`, where they differ

    def arguments(self, documents: Sequence[bytes], spelling: Spelling) -> list[Any]:
        if self.prepare:
            return list(map(self.prepare, documents))
        return [document.decode() for document in documents] if spelling is Spelling.STR else list(documents)


def steps(operation: Operation, library: Library, documents: Sequence[bytes]) -> Steps:
    load, dump, append, model = library.load, library.dump, library.append, library.model

    def written(conversation: Any) -> Any:
        return loads(dump(conversation))

    def read_once(document: bytes) -> Any:
        read(conversation := load(document))
        return conversation

    match operation:
        case Operation.LOAD:
            return Steps(load, written)
        case Operation.LOAD_READ:
            read = reading.reader(library, documents)
            return Steps(lambda document: read(load(document)), reading.comparable)
        case Operation.READ_AGAIN:
            read = reading.reader(library, documents)
            return Steps(read, reading.comparable, prepare=read_once)
        case Operation.DUMP:
            return Steps(dump, loads, prepare=load)
        case Operation.TURN if append:
            return Steps(lambda document: dump(append(load(document))), loads)
        case Operation.DECODE if model:
            return Steps(model.decode, written, prepare=json.loads)
        case Operation.DECODE_DUMP if model:
            return Steps(lambda plain: dump(model.decode(plain)), loads, prepare=json.loads)
        case Operation.ENCODE if model:
            return Steps(model.encode, ConversationCodec.decode, prepare=load)
        case Operation.LOAD_ENCODE if model:
            return Steps(lambda document: model.encode(load(document)), ConversationCodec.decode)
        case Operation.LOAD_ENCODE:  # an untyped library loads straight to dicts
            return Steps(load, ConversationCodec.decode)
        case Operation.BUILD if model:
            return Steps(operator.call, written, prepare=partial(building.builder, model))
        case Operation.BUILD_DUMP if model:
            return Steps(lambda build: dump(build()), loads, prepare=partial(building.builder, model))
    raise KeyError(operation)


def one_pass(
    operation: Operation, library: str, documents: Sequence[bytes], spelling: Spelling = Spelling.AS_IS
) -> Pass:
    """A call that does the operation once on each document. It drops the results, so freeing them is timed too."""
    chosen = steps(operation, libraries.get(library), documents)
    run, arguments = chosen.run, chosen.arguments(documents, spelling)

    def call() -> None:
        for argument in arguments:
            run(argument)

    return call


def pass_maker(
    operation: Operation, library: str, documents: Sequence[bytes], spelling: Spelling
) -> Callable[[], Pass]:
    """A source of passes. Each pass from `str` gets new strings, because CPython caches a string's UTF-8 form."""
    make = partial(one_pass, operation, library, documents, spelling)
    if spelling is Spelling.STR:
        return make
    call = make()
    return lambda: call
