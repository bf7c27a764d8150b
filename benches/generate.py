"""The built-in workloads. They are written with the standard library alone, and are the same on every run."""

import base64
import json
from collections.abc import Callable
from functools import cache
from random import Random
from typing import Any

from . import prose

Json = dict[str, Any]
NAMES = ("agent", "chat", "small", "media")


def compact(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def snapshot(messages: list[Json], id: str = "conversation") -> Json:
    return {"schemaVersion": 1, "id": id, "messages": messages}


def _id(rng: Random, prefix: str) -> str:
    return f"{prefix}_{rng.getrandbits(64):016x}"


def message(rng: Random, role: str, *parts: Json, metadata: Json | None = None) -> Json:
    head = {"id": _id(rng, "msg"), "role": role, "status": "complete"}
    if metadata:
        head["metadata"] = metadata
    return head | {"parts": [{"id": _id(rng, "part")} | part for part in parts]}


def text(content: str) -> Json:
    return {"type": "text", "text": content}


def _usage(rng: Random) -> Json:
    return {"model": "large-2", "usage": {"inputTokens": rng.randrange(9000), "outputTokens": rng.randrange(900)}}


def _chat(rng: Random) -> list[Json]:
    language = rng.choice(prose.LANGUAGES)
    messages = []
    for _ in range(rng.randint(1, 5)):
        messages.append(message(rng, "user", text(prose.paragraph(rng, language))))
        messages.append(message(rng, "assistant", text(prose.answer(rng, language))))
    return messages


def _order(rng: Random) -> Json:
    return {
        "order_id": f"A{rng.randrange(10**7):07}",
        "placed_at": f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T{rng.randrange(24):02}:00:00Z",
        "state": rng.choice(["open", "packed", "shipped", "returned"]),
        "gift": rng.random() < 0.2,
        "coupon": None,
        "items": [
            {"title": prose.words(rng, "en", 3), "quantity": rng.randint(1, 4), "price": rng.randrange(20000) / 100}
            for _ in range(rng.randint(1, 3))
        ],
    }


def _tool_use(rng: Random) -> tuple[str, Json, Any]:
    """A tool's name, its arguments and its output."""
    match rng.randrange(4):
        case 0:
            order = _order(rng)
            return "get_order", {"order_id": order["order_id"]}, order
        case 1:
            query = {"query": prose.words(rng, "en", 4), "filter": {"states": ["open", "packed"]}, "limit": 5}
            return "find_orders", query, [_order(rng) for _ in range(rng.randint(0, 5))]
        case 2:
            return "read_file", {"path": f"app/{_id(rng, 'module')}.py"}, prose.code(rng, rng.randint(5, 40))
        case _:
            return "add_note", {"note": prose.sentence(rng, "en"), "notify": True}, "Saved."


def _agent_run(rng: Random) -> list[Json]:
    messages = [message(rng, "user", text(prose.paragraph(rng, "en")))]
    for _ in range(rng.randint(1, 6)):
        calls, results = [], []
        if rng.random() < 0.3:
            signature = base64.b64encode(rng.randbytes(96)).decode()
            calls.append({"type": "reasoning", "text": prose.paragraph(rng, "en"), "signature": signature})
        for _ in range(rng.choice([1, 1, 1, 2])):
            call_id, (name, arguments, output) = _id(rng, "call"), _tool_use(rng)
            calls.append({"type": "tool_call", "callId": call_id, "name": name, "arguments": arguments})
            results.append({"type": "tool_result", "callId": call_id, "output": output, "isError": False})
        messages += [message(rng, "assistant", *calls), message(rng, "tool", *results)]
    return [*messages, message(rng, "assistant", text(prose.answer(rng, "en")), metadata=_usage(rng))]


def _picture(rng: Random, size: int) -> list[Json]:
    data = {"kind": "bytes", "base64": base64.b64encode(rng.randbytes(size)).decode()}
    image = {"type": "image", "mimeType": "image/jpeg", "data": data}
    question = message(rng, "user", text(prose.sentence(rng, "en")), image)
    return [question, message(rng, "assistant", text(prose.answer(rng, "en")))]


def _joined(episode: Callable[[Random], list[Json]], rng: Random, count: int) -> Json:
    return snapshot([message for _ in range(count) for message in episode(rng)])


@cache
def documents(name: str, scale: float = 1) -> tuple[bytes, ...]:
    """The snapshots of one workload: a few megabytes at scale 1."""
    rng = Random(name)

    def scaled(count: int) -> int:
        return max(1, round(count * scale))

    match name:
        case "agent":
            return (compact(_joined(_agent_run, rng, scaled(500))),)
        case "chat":
            return (compact(_joined(_chat, rng, scaled(900))),)
        case "small":
            episodes = rng.choices([_chat, _agent_run], weights=[3, 1], k=scaled(800))
            return tuple(compact(snapshot(episode(rng), _id(rng, "chat"))) for episode in episodes)
        case "media":
            return (compact(_joined(lambda rng: _picture(rng, scaled(rng.randint(100_000, 900_000))), rng, 12)),)
    raise KeyError(name)
