"""What providers refuse in a request that has the right types. Each check yields its complaints.

A request may end in calls without results, as it does while the tools run.
"""

import json
import re
from collections import Counter


def is_plain(name, longest=64):
    return re.fullmatch(rf"[\w-]{{1,{longest}}}", name, re.ASCII)


def of_openai(request):
    waiting = Counter()
    for message in request["messages"]:
        role, content, calls = message["role"], message.get("content"), message.get("tool_calls") or ()
        if role == "function":
            continue
        if role == "tool":
            if not waiting.pop(message["tool_call_id"], None):
                yield "a result of no open call"
            if not isinstance(content, str) and {block["type"] for block in content} != {"text"}:
                yield "a result that is not text"
            continue
        if waiting:
            yield "a message before the results"
        if content in (None, []) and not calls and not message.get("function_call"):
            yield "an empty message"
        waiting = Counter(call["id"] for call in calls)
        if any(count > 1 or not 0 < len(id) <= 40 for id, count in waiting.items()):
            yield "a bad id"
        for function in (call["function"] for call in calls if "custom" not in call):
            if not is_plain(function["name"]):
                yield "a bad name"
            if not re.match(r"\s*\{", function["arguments"]) or json.loads(function["arguments"]) is None:
                yield "arguments that are no object"
        for file in (block["file"] for block in content if "file" in block) if isinstance(content, list) else ():
            if "file_data" in file and not (file.get("filename") and "application/pdf;" in file["file_data"][:30]):
                yield "a file that is no named PDF"


def of_anthropic(request):
    waiting, used, content = [], set(), []
    for message in request["messages"]:
        content = message["content"]
        content = [{"type": "text", "text": content}] if isinstance(content, str) else content
        kinds = [block["type"] for block in content]
        if not kinds or kinds[-1].endswith("thinking"):
            yield "a message that is empty, or ends in thinking"
        first = content[: len(waiting)]
        if kinds.count("tool_result") != len(waiting) or {each.get("tool_use_id") for each in first} != set(waiting):
            yield "results that are not those of the calls before, or not first"
        waiting = [block["id"] for block in content if block["type"] == "tool_use"]
        if len(used | set(waiting)) < len(used) + len(waiting) or not all(map(is_plain, waiting)):
            yield "a bad id"
        used.update(waiting)
        for block in content:
            yield from _of_block(block)
    if content and message["role"] == "assistant" and content[-1].get("text", "x")[-1:].isspace():
        yield "white space at the end"


def _of_block(block):
    match block:
        case {"type": "text", "text": text} if not text.strip():
            yield "a blank text"
        case {"type": "thinking"} if not block.get("signature"):
            yield "thinking with no signature"
        case {"type": "tool_use"} if not is_plain(block["name"]) or not isinstance(block["input"], dict):
            yield "a bad name or input"
        case {"type": "tool_result", "is_error": True} if not block.get("content"):
            yield "an empty error"
        case {"type": "tool_result", "content": list(inner)}:
            for each in inner:
                yield from _of_block(each)
        case {"source": {"type": "url", "url": url}} if not url.startswith("http"):
            yield "a URL that cannot be fetched"


def of_responses(request):
    items, waiting = request["input"], set()
    for item, following in zip(items, [*items[1:], {"role": "user"}], strict=False) if isinstance(items, list) else ():
        kind = item.get("type", "message")
        if kind in ("function_call", "custom_tool_call"):
            if item["call_id"] in waiting or not 0 < len(item["call_id"]) <= 64 or not is_plain(item["name"]):
                yield "a bad id or name"
            waiting.add(item["call_id"])
        elif kind.endswith("call_output"):
            if item["call_id"] not in waiting and "previous_response_id" not in request:
                yield "an output of no open call"
            waiting.discard(item["call_id"])
        elif kind == "reasoning" and (following.get("role") == "user" or "id" not in item):
            yield "reasoning without its id or its item"
        elif kind == "message" and (item["content"] == [] or (waiting and item["role"] != "assistant")):
            yield "a message that is empty, or comes before the outputs"


def _all(parts, *keys):
    return [part[key] for part in parts for key in keys if key in part]


def of_gemini(request):
    contents, waiting, before = request["contents"], [], None
    for content in contents if isinstance(contents, list) else ():
        role, parts = content.get("role", "user"), content["parts"]
        calls, results = (
            _all(parts, "functionCall", "function_call"),
            _all(parts, "functionResponse", "function_response"),
        )
        if not parts or role not in ("user", "model"):
            yield "an empty content, or an unknown role"
        if sorted(each["name"] for each in results) != sorted(waiting):
            yield "responses that are not one for each call before"
        if not all(isinstance(each["response"], dict) for each in results):
            yield "a response that is no object"
        if calls and (before != "user" or not _all(parts, "thoughtSignature", "thought_signature")):
            yield "a call that follows no user's turn, or has no signature"
        if not all(re.fullmatch(r"[A-Za-z_][\w.:-]{0,63}", each["name"], re.ASCII) for each in calls):
            yield "a bad name"
        waiting, before = [each["name"] for each in calls], role


RULES = {"openai": of_openai, "anthropic": of_anthropic, "responses": of_responses, "gemini": of_gemini}


def broken(format, request):
    complaints = list(RULES[format](request))
    return complaints + ["a lone surrogate"] * bool(
        re.search("[\ud800-\udfff]", json.dumps(request, ensure_ascii=False))
    )
