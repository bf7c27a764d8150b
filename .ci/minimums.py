"""Print the requirements of the extras, each pinned to the minimum that pyproject.toml declares."""

import re
import tomllib
from pathlib import Path

# These bring newer servers than the web extra's minimums. Theirs are the releases that the adapters were written for.
FRAMEWORKS = {"langchain", "openai-agents", "pydantic-ai"}

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))["project"]
for extra, requirements in project["optional-dependencies"].items():
    for requirement in requirements:
        if not re.fullmatch(r"[\w.\[\],-]+>=[\d.]+", requirement):
            raise SystemExit(f"the {extra} extra must declare {requirement!r} as NAME>=VERSION")
        if extra not in FRAMEWORKS:
            print(requirement.replace(">=", "=="))
