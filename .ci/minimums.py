"""Print the requirements of every extra, each pinned to the minimum that pyproject.toml declares."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))["project"]
for extra, requirements in project["optional-dependencies"].items():
    for requirement in requirements:
        if not re.fullmatch(r"[\w.\[\],-]+>=[\d.]+", requirement):
            raise SystemExit(f"the {extra} extra must declare {requirement!r} as NAME>=VERSION")
        print(requirement.replace(">=", "=="))
