"""Load a snapshot, read it, edit it, save it, and see what bad data looks like."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ai_sdk_conversation import (
    ConversationException,
    ConversationMessage,
    TextPart,
    ToolResultPart,
    dump,
    dumps,
    load,
    loads,
)

trip = load(Path(__file__).with_name("trip.json"))
print(f"Loaded {trip.metadata['title']!r}: {len(trip.messages)} messages")

for message in trip.messages:
    for part in message.parts:
        match part:
            case ToolResultPart(call_id=call_id, output=output):
                call = trip.tool_call(call_id)
                print(f"{call.name}({call.arguments}) returned {output}")

# Every edit returns a new conversation, and `trip` stays as it was.
reply = trip.messages[-1]
text = reply.parts[0].replace(text=f"{reply.text} lined with painted tiles.")
edited = trip.with_message(reply.replace(parts=[text], status="complete"))
edited = edited.append(ConversationMessage(id="m8", role="user", parts=[TextPart(id="p11", text="Thanks!")]))
for version in trip, edited:
    reply = version.message("m7")
    print(f"{reply.status}: {reply.text}")

with TemporaryDirectory() as folder:
    path = Path(folder, "trip.json")
    dump(edited, path)
    print(f"Saved {path.stat().st_size:,} bytes. Equal when read back: {load(path) == edited}")

try:
    loads(dumps(trip).replace(b'"id":"p9"', b'"id":"p2"'))
except ConversationException as error:
    print(f"A damaged copy is refused with {error.code}: {error}")
