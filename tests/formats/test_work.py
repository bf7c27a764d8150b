"""Imported artifacts reach `extensions`, however they had to be packed."""

import pytest

from ai_sdk_conversation import extensions, formats

PICTURE = "data:image/png;base64,AAEC"


@pytest.mark.parametrize("count", [1, 5000])
def test_artifacts_that_no_message_made(count):
    artifacts = [{"artifactId": f"a{number}", "content": PICTURE} for number in range(count)]
    found = extensions.artifacts(formats.bit.read({"conversationId": "c", "artifacts": artifacts}))
    assert [(id, version.content) for id, (version,) in found.items()] == [(f"a{n}", PICTURE) for n in range(count)]


def test_an_artifact_in_a_message_that_is_a_data_url():
    message = {"messageId": "m", "parts": [{"partId": "p", "kind": "artifact", "artifactId": "a"}]}
    record = {"conversationId": "c", "messages": [message], "artifacts": [{"artifactId": "a", "content": PICTURE}]}
    conversation = formats.bit.read(record)
    restored = extensions.PartRegistry().restore(conversation.messages[0].parts[0])
    assert restored.content == PICTURE
    assert extensions.artifacts(conversation) == {"a": [restored]}
