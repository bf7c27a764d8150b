"""Other programs' transcripts, in and out. Each format is a module with `read` and `write`.

What was read and left alone is written back equal. Everything else is written so that its receiver accepts it.
"""

from .._public import publish
from . import anthropic, bit, chatgpt, gemini, langchain, openai, pydantic_ai, responses, sharegpt, vercel
from ._format import detect
from ._writing import Loss, LossWarning

__all__ = [
    "Loss",
    "LossWarning",
    "anthropic",
    "bit",
    "chatgpt",
    "detect",
    "gemini",
    "langchain",
    "openai",
    "pydantic_ai",
    "responses",
    "sharegpt",
    "vercel",
]
publish(globals())
