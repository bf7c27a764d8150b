"""Documents that a conversation makes and revises."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from .. import Conversation
from .._shared.native import unpacked
from ._builtin import check_fields, known_fields, stored
from ._from_json import from_json_value

TYPE = "x-artifact"


@dataclass(frozen=True, kw_only=True)
class ArtifactVersion:
    """One version of a document. `PartRegistry().snapshot` makes it a part for the message that wrote it."""

    artifact_id: str
    version: int = 1
    content: str = ""
    title: str = ""
    kind: str = "document"
    """Any text. Usual ones are document, code, html, json, table, chart, image, svg and diagram."""
    language: str | None = None
    url: str | None = None
    summary: str | None = None
    """What changed in this version."""
    is_streaming: bool = False
    created_at: datetime | None = None
    updated_at: datetime | None = None
    metadata: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        check_fields(self)


def from_wire(wire: Any) -> ArtifactVersion:
    version: ArtifactVersion = from_json_value(ArtifactVersion, known_fields(ArtifactVersion, unpacked(wire)))
    return version


def artifacts(conversation: Conversation) -> dict[str, list[ArtifactVersion]]:
    """Return each artifact's versions by its id, lowest version first.

    A version that was streaming gives way to a later part with the same number.
    """
    found: dict[str, dict[int, list[ArtifactVersion]]] = {}
    for version in stored(conversation, TYPE, "x-artifacts", from_wire):
        same = found.setdefault(version.artifact_id, {}).setdefault(version.version, [])
        if same and same[-1].is_streaming:
            same.pop()
        same.append(version)
    return {id: [each for number in sorted(numbered) for each in numbered[number]] for id, numbered in found.items()}
