"""`aiconv show`."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from typing import assert_never

from .. import (
    ApprovalPart,
    Conversation,
    ConversationFileBytes,
    DocumentSourcePart,
    FilePart,
    ImagePart,
    Part,
    ReasoningFilePart,
    ReasoningPart,
    RedactedReasoningPart,
    SourcePart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    UnknownPart,
    batch,
)
from . import _filter
from ._batch import BadRecords, add_format_option, say_formats
from ._terminal import BAD_DATA, CANNOT_RUN, OK, Commands, complain, harmless

_BRIEF = 400
"""Characters shown of a tree or a URI, either of which can hold a whole file."""


def register(commands: Commands) -> None:
    parser = commands.add_parser("show", help="print a transcript", description="Print snapshots as transcripts.")
    parser.add_argument(
        "sources", nargs="+", metavar="SOURCE", help="a snapshot or an archive of them, or - for standard input"
    )
    add_format_option(parser)
    _filter.add_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    status, gap, by_format, bad = OK, "", Counter[str](), BadRecords(complain)
    where = _filter.filter_of(arguments)
    for record in batch.scan(*arguments.sources, where=where, format=arguments.format):
        if record.conversation is not None:
            print(gap, end="")
            for line in transcript(record.conversation):
                print(harmless(line))
            gap = "\n"
            by_format[record.format] += 1
        elif record.error is not None:
            bad(record)
            status = max(status, CANNOT_RUN if record.error.code == "unreadable" else BAD_DATA)
    say_formats(arguments, by_format)
    if where and not by_format:
        complain("no conversation matches")
        return max(status, BAD_DATA)
    return status


def transcript(conversation: Conversation) -> Iterator[str]:
    count = len(conversation.messages)
    title = conversation.metadata.get("title")
    name = f"{conversation.id}: {title}" if title and isinstance(title, str) else conversation.id
    yield f"Conversation {name} ({count} message{'' if count == 1 else 's'})"
    for message in conversation.messages:
        yield ""
        yield f"{message.role} ({message.id}{'' if message.status == 'complete' else f', {message.status}'})"
        for part in message.parts:
            # Content is always indented, so it cannot pass for the heading of another message.
            for line in _describe(part).replace("\r\n", "\n").split("\n"):
                yield f"  {line}" if line else ""


def _describe(part: Part) -> str:
    match part:
        case TextPart():
            return part.text
        case ReasoningPart():
            return f"[reasoning] {part.text}"
        case RedactedReasoningPart():
            return f"[redacted reasoning] {len(part.data):,} bytes"
        case ImagePart():
            return _labelled("image", part.mime_type, _location(part))
        case FilePart() | ReasoningFilePart():
            return _labelled(part.type.replace("_", " "), part.name, part.mime_type, _location(part))
        case SourcePart():
            return _labelled("source", part.title, _brief(part.uri))
        case DocumentSourcePart():
            return _labelled("source", part.title, part.name, part.media_type)
        case ToolCallPart():
            return f"[call {part.call_id}] {part.name} {_tree(part.arguments)}"
        case ToolResultPart():
            label = "error" if part.is_error else "preliminary result" if part.preliminary else "result"
            return _labelled(f"{label} {part.call_id}", _tree(part.output), part.execution_denied_reason)
        case ApprovalPart():
            return f"[approval {part.call_id}] {part.status}"
        case UnknownPart():
            return f"[{part.type}] {_tree({key: part.raw[key] for key in part.raw if key not in ('id', 'type')})}"
        case _:
            assert_never(part)


def _labelled(label: str, *details: str | None) -> str:
    return f"[{label}] {', '.join(filter(None, details))}"


def _location(part: ImagePart | FilePart | ReasoningFilePart) -> str:
    if part.data is None:
        return _brief(part.uri or "")
    if isinstance(part.data, ConversationFileBytes):
        return f"{len(part.data.bytes):,} bytes"
    return f"{part.data.id} at {part.data.namespace}"


def _tree(value: object) -> str:
    return _brief(json.dumps(value, ensure_ascii=False))


def _brief(text: str) -> str:
    return text if len(text) <= _BRIEF else f"{text[:_BRIEF]}... ({len(text) - _BRIEF:,} more characters)"
