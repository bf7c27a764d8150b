"""The regression gate: instruction counts under valgrind, relative to a peer's, against committed budgets."""

PEER = "msgspec"
