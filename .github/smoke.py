"""Check an installed distribution: the extension loads, round-trips, refuses bad input and ships its types."""

import json
import subprocess
import sys
import sysconfig
from importlib.resources import files

import ai_sdk_conversation as api

# Long enough, and varied enough, to reach the vector code.
text = 'Grüße, "мир", 世界 🙂\n' * 100
parts = [api.TextPart(id="p1", text=text), api.ImagePart(id="p2", data=bytes(range(256)))]
conversation = api.Conversation(id="c", messages=[api.ConversationMessage(id="m", role="user", parts=parts)])
wire = api.dumps(conversation)

assert json.loads(wire)["messages"][0]["parts"][0]["text"] == text
assert api.loads(wire).messages[0].parts[1].data.bytes == bytes(range(256))
assert api.dumps(api.loads(json.dumps(json.loads(wire), sort_keys=True, indent=2))) == wire
try:
    api.loads(wire[:-1])
except api.ConversationSyntaxException:
    pass
else:
    sys.exit("a cut snapshot was accepted")

assert all(files(api).joinpath(name).is_file() for name in ("py.typed", "_core.pyi"))
if sysconfig.get_config_var("Py_GIL_DISABLED"):
    assert not sys._is_gil_enabled(), "the import switched the GIL back on"
subprocess.run(["aiconv", "--help"], check=True)
