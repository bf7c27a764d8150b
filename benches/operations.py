"""The timed operations, each defined once for every library."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ai_sdk_conversation import ConversationCodec, loads

from . import building, libraries
from .libraries import Library

# Each operation, with the libraries that offer it.
OPERATIONS = {
    "load": libraries.NAMES,
    "load, read all": libraries.NAMES,
    "dump": libraries.NAMES,
    "load, append, dump": libraries.NAMES,
    "decode dict": libraries.TYPED,
    "encode dict": libraries.TYPED,
    "build": libraries.TYPED,
}


@dataclass(frozen=True)
class Steps:
    prepare: Callable[[bytes], Any]  # from a snapshot to the argument of `run`; not timed
    run: Callable[[Any], Any]
    content: Callable[[Any], Any]  # from the result of `run` to a value that compares across libraries


def steps(operation: str, library: Library) -> Steps:
    load, dump, read, append, model = library.load, library.dump, library.read, library.append, library.model

    def written(conversation: Any) -> Any:
        return loads(dump(conversation))

    match operation:
        case "load":
            return Steps(bytes, load, written)
        case "load, read all":
            return Steps(bytes, lambda document: read(load(document)), list)
        case "dump":
            return Steps(load, dump, loads)
        case "load, append, dump":
            return Steps(bytes, lambda document: dump(append(load(document))), loads)
        case "decode dict" if model:
            return Steps(json.loads, model.decode, written)
        case "encode dict" if model:
            return Steps(load, model.encode, ConversationCodec.decode)
        case "build" if model:
            return Steps(partial(building.plan, model), partial(building.build, model), written)
    raise KeyError(operation)


def one_pass(operation: str, library: str, documents: Sequence[bytes]) -> Callable[[], None]:
    """A call that does the operation once on each document. It drops the results, so freeing them is timed too."""
    chosen = steps(operation, libraries.get(library))
    run, arguments = chosen.run, [chosen.prepare(document) for document in documents]

    def call() -> None:
        for argument in arguments:
            run(argument)

    return call
