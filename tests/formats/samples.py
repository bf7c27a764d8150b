"""Small records of the formats beyond OpenAI's, Anthropic's and Bit's, with what each of them hides."""

import base64
import json

from tests.formats.shapes import BASE64, PICTURE, URL, text, turn

SAFE = base64.urlsafe_b64encode(PICTURE).decode()
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
FARO = '{"city": "Faro"}'


def item(type, **fields):
    return {"type": type, **fields}


def said(words, *annotations, **more):
    block = text(words, type="output_text", annotations=list(annotations))
    return item("message", role="assistant", id="msg_1", status="completed", content=[block], **more)


CITED = item("url_citation", url="https://example.com", title="Tides", start_index=0, end_index=3)
RESPONSES = {
    "agent": {
        "model": "small",
        "instructions": "Be brief.",
        "tools": [item("function", name="weather", parameters=SCHEMA)],
        "input": [
            turn("developer", "In metres."),
            turn("user", [text("Weather?", type="input_text"), item("input_image", image_url=URL, detail="low")]),
            item(
                "reasoning",
                id="rs_1",
                summary=[text(each, type="summary_text") for each in ("Ask.", "Then say.")],
                encrypted_content="sig",
            ),
            said("Looking.", phase="commentary"),
            item("function_call", id="fc_1", call_id="k", name="weather", arguments=FARO),
            item("custom_tool_call", call_id="l", name="shell", input="ls"),
            item("function_call_output", call_id="k", output="Sunny"),
            item(
                "custom_tool_call_output",
                call_id="l",
                output=[text("a.txt", type="input_text"), item("input_file", file_id="f")],
            ),
            item("reasoning", id="rs_2", summary=[]),
            item("web_search_call", id="ws_1", status="completed", action=item("search", query="tides")),
            said("Low tide.", CITED, item("file_path", file_id="f", index=0)),
        ],
    },
    "continued": {
        "previous_response_id": "resp_0",
        "input": [
            item("function_call_output", call_id="earlier", output="Sunny"),
            item("mcp_approval_request", id="mcpr_1", name="book", arguments="{}", server_label="rail"),
            item("mcp_approval_response", approval_request_id="mcpr_1", approve=True),
            item(
                "mcp_call",
                id="mcp_1",
                approval_request_id="mcpr_1",
                name="book",
                arguments="{}",
                server_label="rail",
                output="Done",
            ),
            turn("user", [item("input_file", file_data="data:application/pdf;base64,JVBERi0x", filename="a.pdf")]),
        ],
    },
    "question": {"model": "small", "input": "Tide?"},
    "reply": {
        "id": "resp_1",
        "object": "response",
        "created_at": 1772530865,
        "model": "small",
        "instructions": "Be brief.",
        "output": [
            item("reasoning", id="rs_1", summary=[], content=[text("Hm.", type="reasoning_text")]),
            said("Low."),
        ],
        "output_text": "Low.",
        "usage": {"input_tokens": 7, "output_tokens": 5, "output_tokens_details": {"reasoning_tokens": 2}},
    },
    "batch": {"custom_id": "a", "url": "/v1/responses", "body": {"model": "small", "input": [turn("user", "Tide?")]}},
}


def content(role, *parts):
    return {"role": role, "parts": list(parts)}


GEMINI = {
    "agent": {
        "systemInstruction": content("user", {"text": "Be brief."}),
        "tools": [
            {
                "functionDeclarations": [
                    {"name": "weather", "parameters": {"type": "OBJECT", "properties": {"city": {"type": "STRING"}}}}
                ]
            }
        ],
        "contents": [
            content("user", {"text": "Weather?"}, {"inlineData": {"mimeType": "image/png", "data": SAFE}}),
            content(
                "model",
                {"text": "Ask.", "thought": True, "thoughtSignature": "c2ln"},
                {"functionCall": {"name": "weather", "args": {"city": "Faro"}}, "thoughtSignature": "b3RoZXI="},
                {"function_call": {"name": "tide", "args": {}, "id": "k"}},
            ),
            content(
                "user",
                {"function_response": {"name": "tide", "id": "k", "response": {"error": "Down"}}},
                {
                    "functionResponse": {
                        "name": "weather",
                        "response": {"sky": "clear"},
                        "parts": [{"inlineData": {"mimeType": "image/png", "data": BASE64}}],
                    }
                },
            ),
            content("model", {"executableCode": {"language": "PYTHON", "code": "1"}}, {"text": "Clear."}),
            {
                "parts": [
                    {"text": "And this?"},
                    {"fileData": {"file_uri": "gs://a/b.mp4", "mime_type": "video/mp4"}, "videoMetadata": {"fps": 1.0}},
                ]
            },
        ],
    },
    "question": {"model": "small", "system_instruction": "Be brief.", "contents": "Tide?"},
    "reply": {
        "responseId": "r",
        "modelVersion": "small",
        "createTime": "2026-03-03T09:41:05Z",
        "candidates": [
            {
                "content": content("model", {"text": "The tide is low at noon. Go then."}),
                "finishReason": "STOP",
                "groundingMetadata": {
                    "groundingChunks": [{"web": {"uri": "https://example.com", "title": "Tides"}}],
                    "groundingSupports": [
                        {"segment": {"text": "The tide is low at noon."}, "groundingChunkIndices": [0]}
                    ],
                },
            },
            {"finishReason": "OTHER"},
        ],
        "usageMetadata": {"promptTokenCount": 7, "candidatesTokenCount": 3, "thoughtsTokenCount": 2},
    },
}


def ui(id, role, *parts, **more):
    return {"id": id, "role": role, "parts": list(parts), **more}


def tool(id, state, type="tool-weather", **more):
    return item(type, toolCallId=id, state=state, **{"input": {"city": "Faro"}} | more)


STEP = item("step-start")
INVOKED = {
    "state": "result",
    "step": 0,
    "toolCallId": "k",
    "toolName": "weather",
    "args": {"city": "Faro"},
    "result": "Sunny",
}
VERCEL = {
    "agent": {
        "id": "chat-1",
        "messages": [
            ui("u", "user", text("Weather?"), item("file", mediaType="image/png", url=URL, filename="a.png")),
            ui(
                "",
                "assistant",
                STEP,
                text("Ask.", type="reasoning", state="done", providerMetadata={"anthropic": {"signature": "sig"}}),
                tool("k", "output-available", output={"sky": "clear"}, approval={"id": "a1", "approved": True}),
                tool("l", "output-error", "dynamic-tool", toolName="tide", errorText="Down"),
                STEP,
                tool("m", "output-denied", approval={"id": "a2", "approved": False, "reason": "No"}),
                STEP,
                text("Clear.", state="done"),
                item("source-url", sourceId="s", url="https://example.com"),
                item("data-map", data={"zoom": 3}),
                tool("n", "approval-requested", approval={"id": "a3"}),
                metadata={"model": "small", "mood": "calm"},
            ),
        ],
    },
    "streaming": {
        "messages": [
            ui(
                "a",
                "assistant",
                text("So", state="streaming"),
                tool("k", "output-available", output=1, preliminary=True),
                tool("l", "input-streaming"),
                STEP,
            )
        ]
    },
    "version-4": {
        "messages": [
            turn("user", "Weather?", id="u", experimental_attachments=[{"url": URL, "contentType": "image/png"}]),
            turn("assistant", "Sunny, it says.", id="a", toolInvocations=[INVOKED]),
            ui(
                "b",
                "assistant",
                item("tool-invocation", toolInvocation=INVOKED),
                text("Sunny, it still says."),
                content="Sunny, it still says.",
                toolInvocations=[INVOKED],
            ),
        ]
    },
}


def row(*turns, **more):
    return {"conversations": [{"from": speaker, "value": value} for speaker, value in turns], **more}


CALL = {"name": "weather", "arguments": {"city": "Évora"}}
SHAREGPT = {
    "agent": row(
        ("human", "Weather?"),
        ("function_call", json.dumps(CALL)),
        ("observation", '{"sky": "clear"}'),
        ("function_call", "<think>Both.</think>\n" + json.dumps([CALL, CALL | {"name": "tide"}], ensure_ascii=False)),
        ("observation", '["Sunny", {"metres": 2}]'),
        ("gpt", "Clear."),
        system="Be brief.",
        tools=json.dumps([{"name": "weather", "parameters": SCHEMA}]),
        id=7,
    ),
    "odd": row(
        ("system", "Be brief."), ("user", "Hi"), ("user", "Hello?"), ("bard", ""), ("tool", "Stray"), label=True
    ),
}


def export(*nodes, current, **more):
    """Each node is its key, its parent's, a role, its content and other fields of its message."""
    mapping = {"root": {"id": "root", "message": None, "parent": None, "children": []}}
    for key, parent, role, content, fields in nodes:
        content = {"content_type": "text", "parts": [content]} if isinstance(content, str) else content
        message = {
            "id": key,
            "author": {"role": role},
            "create_time": 1772530865.5,
            "content": content,
            "recipient": "all",
        }
        mapping[key] = {"id": key, "message": message | {"metadata": {}} | fields, "parent": parent, "children": []}
        mapping[parent]["children"].append(key)
    return {
        "title": "Tides",
        "create_time": 1772530865,
        "mapping": dict(reversed(mapping.items())),
        "current_node": current,
        **more,
    }


POINTER = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://file-1", "width": 8}
UPLOADS = [{"id": "file-1", "name": "a.png"}, {"id": "file-2", "name": "a.csv", "mime_type": "text/csv"}]
PROGRAM = "print(tide_table.lowest())"
CHATGPT = {
    "branched": export(
        ("s", "root", "system", "", {"metadata": {"is_visually_hidden_from_conversation": True}}),
        ("p", "s", "user", {"content_type": "user_editable_context", "user_profile": "I sail."}, {}),
        (
            "u",
            "p",
            "user",
            {"content_type": "multimodal_text", "parts": [POINTER, "Tide?"]},
            {"metadata": {"attachments": UPLOADS}},
        ),
        ("retried", "u", "assistant", "No idea.", {}),
        (
            "t",
            "u",
            "assistant",
            {"content_type": "thoughts", "thoughts": [{"summary": "Plan", "content": "Compute."}]},
            {},
        ),
        ("c", "t", "assistant", {"content_type": "code", "text": PROGRAM}, {"recipient": "python"}),
        (
            "r",
            "c",
            "tool",
            {"content_type": "execution_output", "text": "12:10"},
            {"metadata": {"aggregate_result": {"code": PROGRAM}}},
        ),
        ("d", "r", "assistant", '{"prompt": "A beach"}', {"recipient": "dalle.text2im"}),
        ("i", "d", "tool", {"content_type": "multimodal_text", "parts": [POINTER]}, {}),
        ("j", "i", "tool", "One image was shown.", {"weight": 1.0}),
        (
            "a",
            "j",
            "assistant",
            "At noon.",
            {"metadata": {"model_slug": "small", "citations": [{"metadata": {"url": "https://example.com"}}]}},
        ),
        current="a",
        conversation_id="c-1",
    ),
}


def stored(type, content, **more):
    return {"type": type, "data": {"content": content, "additional_kwargs": {}, "type": type, "id": None, **more}}


ASKS = {"name": "weather", "args": {"city": "Faro"}, "id": "k", "type": "tool_call"}
PICTURED = item("image", base64=BASE64, mime_type="image/png")
LANGCHAIN = {
    "agent": {
        "messages": [
            stored("system", "Be brief."),
            stored("human", ["Weather?", PICTURED, item("image_url", image_url={"url": "https://example.com/a.png"})]),
            stored(
                "ai",
                [
                    item("thinking", thinking="Ask.", signature="sig"),
                    item("tool_use", id="k", name="weather", input={"city": "Faro"}),
                ],
                tool_calls=[ASKS],
                response_metadata={"model_provider": "anthropic", "model_name": "small"},
                usage_metadata={"input_tokens": 7, "output_tokens": 5},
            ),
            stored("tool", [text("Sunny"), PICTURED], tool_call_id="k", status="success", artifact={"rows": 1}),
            stored(
                "ai",
                "",
                tool_calls=[ASKS],
                additional_kwargs={
                    "tool_calls": [{"id": "k", "type": "function", "function": {"name": "weather", "arguments": FARO}}]
                },
            ),
            stored("tool", "Down", tool_call_id="k", status="error"),
            stored("ai", [item("reasoning", reasoning="Say."), text("Sunny.")]),
        ]
    },
    "spellings": {
        "messages": [
            {"lc": 1, "type": "constructor", "id": ["langchain", "HumanMessage"], "kwargs": {"content": "Weather?"}},
            item("ai", content="Hm.", invalid_tool_calls=[{"name": "weather", "args": '{"ci', "id": None}]),
        ]
    },
}


def part(kind, content, **more):
    return {"part_kind": kind, "content": content, **more}


def request(*parts, **more):
    return {"kind": "request", "parts": list(parts), **more}


def response(*parts, **more):
    return {"kind": "response", "parts": list(parts), **more}


BINARY = {"kind": "binary", "data": SAFE, "media_type": "image/png", "identifier": "a"}
PYDANTIC_AI = {
    "agent": {
        "messages": [
            request(
                part("system-prompt", "Be brief."),
                part("user-prompt", ["Weather?", BINARY, {"kind": "cache-point"}]),
                instructions="In metres.",
            ),
            response(
                part("thinking", "Ask.", signature="sig", provider_name="anthropic"),
                *(
                    {"part_kind": "tool-call", "tool_name": "weather", "args": args, "tool_call_id": id}
                    for id, args in [("k", FARO), ("l", {}), ("m", None)]
                ),
                model_name="small",
                usage={"input_tokens": 7, "output_tokens": 5},
                timestamp="2026-03-03T09:41:05Z",
            ),
            request(
                part("tool-return", ["Sunny", BINARY], tool_name="weather", tool_call_id="k", outcome="success"),
                part("retry-prompt", [{"msg": "No city"}], tool_name="weather", tool_call_id="l"),
                part("tool-return", "No", tool_name="weather", tool_call_id="m", outcome="denied"),
                part("user-prompt", "Go on"),
            ),
            response(part("text", "Sunny."), part("file", BINARY)),
        ]
    }
}
