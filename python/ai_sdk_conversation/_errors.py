class ConversationException(ValueError):
    """Data that is not a valid conversation. The message says what is wrong and where."""

    code: str
    """A stable name for the broken rule, such as `duplicate_id`."""
    path: str
    """Where it is broken, such as `$.messages[3].parts[0].callId`."""

    def __init__(self, message: str, code: str, path: str = "$") -> None:
        super().__init__(message)
        self.code = code
        self.path = path

    def __reduce__(self) -> tuple[object, ...]:

        return type(self), (str(self), self.code), self.__dict__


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

    def __init__(self, message: str, code: str, path: str = "$", line: int = 1, column: int = 1) -> None:
        super().__init__(message, code, path)
        self.line = line
        self.column = column
