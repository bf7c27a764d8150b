"""The messages and blocks that test records are made of."""

import base64

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(200, 256)) * 2 + b"!"
BASE64 = base64.b64encode(PICTURE).decode()
URL = f"data:image/png;base64,{BASE64}"
CACHED = {"cache_control": {"type": "ephemeral"}}


def text(words="Hello", **more):
    return {"type": "text", "text": words, **more}


def turn(role, content, **more):
    return {"role": role, "content": content, **more}


def function(id, arguments="{}", name="weather"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def calling(*calls, **more):
    return turn("assistant", None, tool_calls=list(calls), **more)


def answer(id, content="Sunny", **more):
    return turn("tool", content, tool_call_id=id, **more)


def use(id, **arguments):
    return {"type": "tool_use", "id": id, "name": "weather", "input": arguments}


def used(id, content="Sunny", **more):
    return {"type": "tool_result", "tool_use_id": id, "content": content, **more}


def image(data=BASE64, type="image", media_type="image/png"):
    return {"type": type, "source": {"type": "base64", "media_type": media_type, "data": data}}


def bit_message(*parts, id="m", **more):
    return {"messageId": id, "parts": [{"partId": f"p{n}", **part} for n, part in enumerate(parts)], **more}


def bit_snapshot(*messages, **more):
    return {"conversationId": "c", "messages": list(messages), **more}


def bit_call(id="k", **more):
    return {"kind": "tool-call", "toolCallId": id, "toolName": "weather", **more}
