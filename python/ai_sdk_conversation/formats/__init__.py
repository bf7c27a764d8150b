"""Stored transcripts of other libraries, in and out: `formats.bit`, `formats.openai` and `formats.anthropic`.

Each has `read(record, *, id=None)` and `write(conversation, *, on_loss=None)`. What was read is written back
equal, with any edits since. They call no provider, and do not promise that one accepts another's history.
"""

from .._public import publish
from . import anthropic, bit, openai
from ._writing import Loss, LossWarning

__all__ = ["Loss", "LossWarning", "anthropic", "bit", "openai"]
publish(globals())
