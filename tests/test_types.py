"""What type checkers make of a user's code."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from tests.support import ROOT

USAGE = ROOT / "tests" / "typing" / "usage.py"
CHECKERS = {
    "mypy": ["--strict", "--cache-dir", ROOT / ".mypy_cache" / "usage"],
    "pyright": ["--pythonpath", sys.executable],
}


@pytest.mark.parametrize("checker", CHECKERS)
def test_a_checker_flags_the_wrong_lines_and_no_other(checker):
    pytest.importorskip(checker)
    command = [sys.executable, "-m", checker, *CHECKERS[checker], USAGE]
    report = subprocess.run(command, capture_output=True, encoding="utf-8").stdout
    flagged = {int(line) for line in re.findall(r"usage\.py:(\d+):(?:\d+ -)? error", report)}
    lines = USAGE.read_text("utf-8").splitlines()
    assert flagged == {number for number, line in enumerate(lines, 1) if line.endswith("# wrong")}, report


def test_the_stub_gives_replace_the_keywords_of_each_constructor():
    stub = ast.parse((Path(api.__file__).parent / "_core.pyi").read_text("utf-8"))
    classes = [each for each in stub.body if isinstance(each, ast.ClassDef) and each.name in api.__all__]
    compared = 0
    for cls in classes:
        methods = {each.name: each.args for each in cls.body if isinstance(each, ast.FunctionDef)}
        if new := methods.get("__new__"):
            keywords = [*new.args[1:], *new.kwonlyargs]
            assert list(map(ast.unparse, methods["replace"].kwonlyargs)) == list(map(ast.unparse, keywords))
            compared += 1
    assert compared == 16
