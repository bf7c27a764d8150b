"""A session of the OpenAI Agents SDK, over any store."""

from collections.abc import Callable, Iterator
from typing import Any

from .. import Conversation, Part, ToolResultPart, formats, new_id
from .._shared.branches import lines_in
from .._shared.calls import is_pending
from .._shared.extras import needs_extra
from .._shared.losses import OnLoss
from .._shared.mcp import answer_in, approval_of
from .._shared.native import FORMAT_NAMES
from ..stores import AsyncStore, ConflictException, ConversationStore
from ._messages import record_of

with needs_extra("openai-agents", "this integration"):
    from agents import SessionSettings, TResponseInputItem

__all__ = ["StoreSession"]


class StoreSession:
    """An `agents.Session` whose items are the conversation `id` of a store. Any number may write to it at once.

    `on_loss` is for a conversation begun elsewhere. Without it, one with content that no item can hold raises.
    """

    def __init__(
        self,
        store: ConversationStore | AsyncStore,
        id: str,
        *,
        session_settings: SessionSettings | None = None,
        on_loss: OnLoss | None = None,
    ) -> None:
        self._empty = Conversation(id=id, messages=[])
        self.session_id: str = id
        self.session_settings: SessionSettings | None = session_settings
        self._store, self._on_loss = AsyncStore.over(store), on_loss
        self._seen: Conversation | None = None
        """What the store held last, so that adding to a long thread need not read it again."""

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """Return the items, or the newest `limit` of them, oldest first."""
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        items = _items_of(await self._load() or self._empty, self._on_loss)
        return items if limit is None else items[max(len(items) - limit, 0) :]

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Add items, all or none. Raises a ConversationException if one is not of the Responses API."""
        if items:
            await self._change(self._seen, lambda thread: formats.responses.read({"input": items}, after=thread))

    async def pop_item(self) -> TResponseInputItem | None:
        """Remove the newest item and return it, or None if there is none."""
        popped: list[TResponseInputItem] = []

        def pop(thread: Conversation) -> Conversation:
            items = _items_of(thread, self._on_loss)
            popped.clear()
            for shorter, removed in _ever_shorter(thread) if items else ():
                if isinstance(removed, ToolResultPart):
                    popped.extend(_item_of(removed, thread, items))
                elif len(_items_of(shorter, _ignore)) < len(items):
                    popped.append(items[-1])
                if popped:
                    return shorter
            return thread

        await self._change(await self._load(), pop)
        return next(iter(popped), None)

    async def clear_session(self) -> None:
        """Remove every item. The thread stays, with its metadata, since compaction clears a session to refill it."""
        await self._change(await self._load(), _emptied)

    async def _load(self) -> Conversation | None:
        self._seen = stored = await self._store.load(self.session_id)
        return stored

    async def _change(self, stored: Conversation | None, change: Callable[[Conversation], Conversation]) -> None:
        while (changed := change(thread := stored or self._empty)) is not thread:
            try:
                await self._store.save(changed, expected=stored)
            except ConflictException:
                stored = await self._load()
            else:
                self._seen = changed
                return


def _items_of(thread: Conversation, on_loss: OnLoss | None) -> list[Any]:
    request = record_of(thread, "responses", on_loss)
    prompt = [{"role": "system", "content": request["instructions"]}] if "instructions" in request else []
    return [*prompt, *request["input"]]


def _ignore(loss: object) -> None:
    """For a thread whose losses have been reported already."""


def _item_of(result: ToolResultPart, thread: Conversation, items: list[Any]) -> list[Any]:
    """The item that changes with this result, if any. The last item may be a stand-in for another call's result."""
    message = next(message for message in reversed(thread.messages) if result in message.parts)
    parts = [result.replace(output=new_id(), output_kind=None) if part == result else part for part in message.parts]
    marked = _items_of(thread.with_message(message.replace(parts=parts)), _ignore)
    return [item for item, other in zip(items, marked, strict=False) if item != other][:1]


def _emptied(thread: Conversation) -> Conversation:
    hints = {f"x-{format}" for format in FORMAT_NAMES}
    extra = {key: value for key, value in thread.extra.items() if key not in hints}
    return thread.replace(messages=[], extra=extra) if thread.messages else thread


def _ever_shorter(thread: Conversation) -> Iterator[tuple[Conversation, Part]]:
    """The thread without its last part, and that part; then the same again. An item may be several parts."""
    for index in reversed(range(len(thread.messages))):
        for _ in thread.messages[index].parts:
            *parts, removed = (last := thread.messages[index]).parts
            is_answered = last.status == "pending_approval" and not any(map(is_pending, parts))
            last = last.replace(parts=parts, status="complete" if is_answered else last.status)
            # An emptied message stays only for the sake of its other versions.
            kept = [last] if parts or lines_in(last) else []
            thread = thread.replace(messages=[*thread.messages[:index], *kept, *thread.messages[index + 1 :]])
            yield (thread := _undecided(thread, removed)), removed


def _undecided(thread: Conversation, removed: Part) -> Conversation:
    """An answer to an MCP request takes its decision along, or an export would write the answer again."""
    if not ((answer := answer_in(removed)) and (approval := approval_of(thread, answer))):
        return thread
    message, asking = thread.messages[approval.message], approval.part.replace(status="pending", extra=None)
    parts = [asking if part.id == asking.id else part for part in message.parts]
    return thread.with_message(message.replace(parts=parts))
