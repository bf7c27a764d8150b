"""The documentation runs, and leaves nothing out."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import ai_sdk_conversation as api
from tests.samples import KEYWORDS
from tests.support import ROOT, compact

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONAL = "agents|duckdb|fastapi|langgraph|pandas|polars|pyarrow|pydantic_ai|sqlalchemy"
# These are modules, which other tests run with real servers.
MODULES = {"openai_responder.py", "use_chat_backend.py"}
SCRIPTS = sorted(path for path in (ROOT / "examples").glob("*.py") if path.name not in MODULES)


def blocks(page, language):
    """Each fenced block of this language, with the number of lines before it."""
    text = page.read_text("utf-8")
    for block in re.finditer(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        yield text.count("\n", 0, block.start(1)), block[1]


def each_page(language=None):
    pages = [page for page in PAGES if language is None or any(blocks(page, language))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """A working folder that has the examples, as a checkout does."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@each_page("python")
def test_python_blocks_run_and_their_assertions_hold(page, scratch):
    for optional in re.findall(rf"^(?:import|from) ({OPTIONAL})\b", page.read_text("utf-8"), re.MULTILINE):
        pytest.importorskip(optional)
    namespace = {"__name__": "__main__"}
    for offset, source in blocks(page, "python"):
        exec(compile("\n" * offset + source, page, "exec"), namespace)
    assert namespace.keys() > {"__name__", "__builtins__"}


def test_the_snapshot_on_the_format_page_is_valid_and_in_canonical_order():
    _, source = next(blocks(ROOT / "docs" / "wire-format.md", "json"))
    assert api.dumps(api.loads(source)) == compact(json.loads(source))


def test_the_command_prints_what_its_page_shows(scratch):
    sessions = [source for _, source in blocks(ROOT / "docs" / "cli.md", "console")]
    assert sessions
    for session in sessions:
        stdin, arguments, shown = re.fullmatch(r"\$ (?:echo '(.*)' \| )?aiconv (.*)\n((?s:.*))", session).groups("")
        command = [sys.executable, "-X", "utf8", "-m", "ai_sdk_conversation", *shlex.split(arguments)]
        assert subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8").stdout == shown


@each_page()
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_examples_run_from_any_folder(script, tmp_path):
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout
    assert list(tmp_path.iterdir()) == []


def test_the_reference_names_every_public_name_field_and_error_code():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", page))))
    members = {name for cls in KEYWORDS for name in dir(cls) if not name.startswith("_")}
    assert {*api.__all__, *members} - words == set()
    codes = re.findall(r'^    \w+ "(\w+)",$', (ROOT / "src" / "error.rs").read_text("utf-8"), re.MULTILINE)
    assert codes
    assert [code for code in codes if f"\n| `{code}` |" not in page] == []
