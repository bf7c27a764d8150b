"""Artifacts and runs. Bit lists them beside the messages, and we keep each version in the message that made it."""

from collections.abc import Iterable
from typing import Any

from ..._shared.content import Json, object_or_empty
from .. import _content as content
from .._residue import difference, restored
from .._writing import Losses
from . import _values as values

ARTIFACT, RUN = "x-artifact", "x-agent-run"
ARTIFACTS, RUNS = "x-artifacts", "x-agent-runs"
_VERSION_FIELDS = ("artifactId", "version", "content", "title", "kind", "language", "url", "summary", "isStreaming")


def versions_of(artifact: Json) -> list[Json]:
    """An artifact as the data of ArtifactVersions. The current one is among its `versions` unless it is streaming."""
    common = values.texts(artifact, "artifactId", "title", "kind", "language", "url")
    listed = artifact.get("versions")

    def version(source: Json, default: int) -> Json:
        number = values.whole(source.get("version"))
        own = values.texts(source, "content", "summary") | values.known_times(source, "createdAt")
        return common | own | {"version": default if number is None else number}

    versions = [version(each, 0) for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    current = version(artifact, 1)
    if artifact.get("isStreaming") is True:
        versions.append(current | {"isStreaming": True})
    elif not versions or any(versions[-1].get(key) != current.get(key) for key in ("version", "content")):
        versions.append(current)
    versions[-1] |= values.known_times(artifact, "updatedAt")
    if isinstance(artifact.get("metadata"), dict):
        versions[-1]["metadata"] = artifact["metadata"]
    return versions


def render_artifact(versions: list[Json], path: str, losses: Losses) -> Json:
    versions = sorted(versions, key=lambda each: values.whole(each.get("version")) or 0)
    latest, metadata = versions[-1], versions[-1].get("metadata")
    for each in versions:
        values.report_dropped(each, (*_VERSION_FIELDS, "createdAt", "updatedAt", "metadata"), path, losses)

    def own(version: Json) -> Json:
        number = values.whole(version.get("version"))
        created = values.time(version.get("createdAt")) or values.NO_TIME
        return {"version": 1 if number is None else number, **values.texts(version, "content"), "createdAt": created}

    return {
        "kind": "document",
        "title": "",
        **values.texts(latest, "artifactId", "kind", "title", "language", "url"),
        **own(latest),
        "isStreaming": latest.get("isStreaming") is True,
        "createdAt": own(versions[0])["createdAt"],
        "updatedAt": values.time(latest.get("updatedAt")) or own(latest)["createdAt"],
        "versions": [own(each) | values.texts(each, "summary") for each in versions if not each.get("isStreaming")],
        **({"metadata": metadata} if isinstance(metadata, dict) else {}),
    }


def render_run(run: Json, path: str, losses: Losses) -> Json:
    def step(source: Json) -> Json:
        written = {
            "stepId": values.name(source.get("stepId"), "step"),
            "title": "",
            **values.texts(source, "title", "detail", "summary"),
            "status": values.choice(source.get("status"), values.STEP_STATUSES, "pending"),
            **content.present(error=values.error(source.get("error"))),
            **values.times(source, "startedAt", "completedAt"),
            "toolCallIds": values.text_list(source.get("toolCallIds")),
        }
        values.report_dropped(source, written, f"{path}.steps", losses)
        return written

    steps = run.get("steps")
    written = {
        **values.texts(run, "runId", "agentName", "goal", "pendingPrompt"),
        "status": values.choice(run.get("status"), values.RUN_STATUSES, "idle"),
        "startedAt": values.NO_TIME,
        **values.times(run, "startedAt", "completedAt"),
        "usage": values.usage(run.get("usage")),
        **content.present(
            pendingSuggestions=values.text_list(run.get("pendingSuggestions")) or None,
            error=values.error(run.get("error")),
        ),
        "steps": [step(each) for each in steps if isinstance(each, dict)] if isinstance(steps, list) else [],
    }
    values.report_dropped(run, written, path, losses)
    values.report_dropped(run.get("usage"), written["usage"], f"{path}.usage", losses)
    return written


def id_of(part: Json) -> Any:
    """The id of the artifact or run in a part, or None if it holds neither."""
    key = {ARTIFACT: "artifactId", RUN: "runId"}.get(part["type"], "")
    id = object_or_empty(part.get("data")).get(key)
    return id if key and isinstance(id, str) else None


def render_work(wire: Json, parts: Iterable[tuple[Json, str]], losses: Losses) -> Json:
    """The `artifacts` and `runs` of a conversation. Its hints hold their order, and a residue for each."""
    placed = [({"type": ARTIFACT, "data": data}, f"$[{ARTIFACTS!r}]") for data in wire.get(ARTIFACTS, ())]
    placed += [({"type": RUN, "data": data}, f"$[{RUNS!r}]") for data in wire.get(RUNS, ())]
    versions: dict[str, tuple[list[Json], str]] = {}
    runs: dict[str, tuple[Json, str]] = {}
    for part, path in (*placed, *parts):
        if (id := id_of(part)) is None:
            continue
        if part["type"] == RUN:
            runs[id] = part["data"], f"{path}.data"
        else:
            versions.setdefault(id, ([], f"{path}.data"))[0].append(part["data"])
    rendered = {
        "artifacts": {id: render_artifact(*each, losses) for id, each in versions.items()},
        "runs": {id: render_run(*each, losses) for id, each in runs.items()},
    }
    hints = wire.get(values.KEY, {})
    known = {name: hints.get(name, {}) for name in rendered}
    return {
        name: [restored(items[id], known[name].get(id, {})) for id in known[name] | items if id in items]
        for name, items in rendered.items()
    }


def residues(rendered: list[Json], sources: dict[str, Json], key: str) -> Json:
    by_id = {each[key]: each for each in rendered}
    return {id: difference(by_id[id], source) for id, source in sources.items()}
