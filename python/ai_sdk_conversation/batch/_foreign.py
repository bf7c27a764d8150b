"""Records of other libraries' formats, as JSON text. The formats are imported only when one is asked for."""

import json
import re
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .. import Conversation, ConversationException
from .._shared.names import FORMATS, OWN

if TYPE_CHECKING:
    from ..formats import Loss

# A literal beyond the range of a float is read as infinity, and Python writes that as a word that JSON lacks.
_FOR_WORDS = {"Infinity": "1e999", "NaN": "null"}
_STRING_OR_WORD = re.compile(r'"(?:[^"\\]++|\\.)*+"|Infinity|NaN')


def require_format(name: str, option: str) -> None:
    if name not in FORMATS:
        raise ValueError(f"{option} must be one of {', '.join(FORMATS)}, not {name!r}")


def _module(format: str) -> Any:
    return import_module(f"..formats.{format}", __package__)


def reader(format: str) -> Callable[[bytes], Conversation | tuple[str, str, str]] | None:
    """What the engine calls with each record, whose syntax it has checked."""
    if format == OWN:
        return None
    read = _module(format).read

    def imported(text: bytes) -> Conversation | tuple[str, str, str]:
        try:
            conversation: Conversation = read(json.loads(text))
        except ConversationException as error:
            return error.code, error.path, error.reason
        except RecursionError:
            return "too_deep", "$", "the record is nested too deeply to read"
        except ValueError:  # Python refuses an integer of thousands of digits
            return "non_finite_number", "$", "the record holds a number that is too long to read"
        return conversation

    return imported


def exported(
    conversation: Conversation, format: str, indent: int | None, on_loss: "Callable[[Loss], object] | None"
) -> bytes:
    record = _module(format).write(conversation, on_loss=on_loss)
    separators = (",", ":") if indent is None else None
    text = json.dumps(record, ensure_ascii=False, indent=indent, separators=separators)
    if "Infinity" in text or "NaN" in text:
        text = _STRING_OR_WORD.sub(lambda match: _FOR_WORDS.get(match[0], match[0]), text)
    return text.encode("utf-8", "backslashreplace")
