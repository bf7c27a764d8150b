"""pysimdjson: one reused parser, which holds one document at a time and makes no Python object until it is read."""

from operator import attrgetter

import simdjson

from . import Library

LIBRARIES = {"pysimdjson": Library(load=simdjson.Parser().parse, dump=attrgetter("mini"))}
