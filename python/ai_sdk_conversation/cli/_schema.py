"""`aiconv schema`."""

import argparse
import json

from .. import json_schema
from ._terminal import OK, Commands


def register(commands: Commands) -> None:
    description = "Print the JSON Schema (2020-12) of a snapshot."
    commands.add_parser("schema", help="print the JSON Schema", description=description).set_defaults(run=run)


def run(_: argparse.Namespace) -> int:
    print(json.dumps(json_schema(), indent=2))
    return OK
