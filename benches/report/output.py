"""Where the report goes: the terminal, JSON, the chart and the documentation."""

import json
import os
import platform
import re
from dataclasses import asdict
from pathlib import Path

from ..libraries import NAMES, OURS, RAW, installed_version
from ..machine import processor, python_build
from ..measure import ROOT
from . import Report, chart, tables

RESULTS = ROOT / ".benchmarks"
DOCS = ROOT / "docs"


def hardware() -> str:
    labels = {name: name for name in NAMES if name not in ("json", RAW)} | {OURS: "ai-sdk-conversation"}
    packages = ", ".join(f"{label} {installed_version(name) or 'not installed'}" for name, label in labels.items())
    machine = f"{processor()}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}"
    return f"{machine}. {python_build()}.\n{packages}."


def text(report: Report) -> str:
    sections = [
        hardware(),
        report.targets and tables.targets(report),
        report.memory and tables.memory(report),
        report.cells and tables.ratios(report),
        "\n".join(report.notes),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def between_markers(page: str, name: str, content: str) -> str:
    start, end = f"<!-- generated: {name} -->", "<!-- end -->"
    page, count = re.subn(f"{start}.*?{end}", lambda _: f"{start}\n\n{content}\n\n{end}", page, flags=re.DOTALL)
    if count != 1:
        raise ValueError(f"the page must hold {start} and its {end} exactly once")
    return page


def updated(page: str, report: Report) -> str:
    for table in (tables.ratios, tables.times, tables.memory, tables.targets):
        page = between_markers(page, table.__name__, table(report))
    return between_markers(page, "hardware", hardware())


def save(report: Report, *, publish_chart: bool, update_docs: bool) -> list[Path]:
    targets = [asdict(target) | {"met": target.met} for target in report.targets]
    data = {"hardware": hardware(), **asdict(report), "targets": targets}
    files = {RESULTS / "report.json": json.dumps(data, indent=2) + "\n"}
    if report.cells:
        files[(DOCS if publish_chart else RESULTS) / "speed.svg"] = chart.svg(report)
    if update_docs:
        page = DOCS / "performance.md"
        files[page] = updated(page.read_text(encoding="utf-8"), report)
    RESULTS.mkdir(exist_ok=True)
    for path, content in files.items():
        path.write_text(content, encoding="utf-8")
    return [path.relative_to(ROOT) for path in files]
