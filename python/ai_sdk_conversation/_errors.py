from __future__ import annotations

# Importing `typing` would take longer than importing this whole package.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self


class ConversationException(ValueError):
    """Data that is not a valid conversation. The message says what is wrong and where."""

    code: str
    """A stable name for the broken rule, such as `duplicate_id`."""
    path: str
    """Where it is broken, such as `$.messages[3].parts[0].callId`."""
    reason: str
    """What is wrong: the message without the place."""

    def __init__(self, message: str, code: str = "invalid", path: str = "$", reason: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.path = path
        self.reason = message if reason is None else reason

    @classmethod
    def at(cls, path: str, reason: str, code: str) -> Self:
        """Return an exception whose message is the path and then the reason."""
        return cls(f"{path}: {reason}", code, path, reason=reason)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self.code), self.__dict__

    def __setstate__(self, state: dict[str, Any] | None) -> None:
        super().__setstate__(state)
        if "reason" not in (state or ()):  # a pickle of version 0.1.0 has only the message
            self.reason = self.reason.removeprefix(f"{self._place}: ")

    @property
    def _place(self) -> str:
        return self.path


class ConversationSchemaException(ConversationException):
    """The snapshot's `schemaVersion` is missing, or is not one that this release reads."""


class ConversationValidationException(ConversationException):
    """The data breaks a rule of the format."""


class ConversationSyntaxException(ConversationValidationException):
    """The text is not UTF-8, or not JSON."""

    line: int
    """Counted from 1."""
    column: int
    """Counted from 1, in characters."""

    def __init__(
        self,
        message: str,
        code: str = "invalid",
        path: str = "$",
        line: int = 1,
        column: int = 1,
        reason: str | None = None,
    ) -> None:
        super().__init__(message, code, path, reason)
        self.line = line
        self.column = column

    @property
    def _place(self) -> str:
        return f"line {self.line}, column {self.column}"
