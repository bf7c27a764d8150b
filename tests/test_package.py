"""The public surface."""

import doctest
import enum
import importlib.metadata
import inspect
import sysconfig
import typing
from pathlib import Path

import pytest

import ai_sdk_conversation as api
from tests.samples import PART_KEYWORDS, each_class
from tests.support import run_python

CALLABLES = [name for name in api.__all__ if inspect.isclass(getattr(api, name)) or name[0].islower()]


def test_all_lists_every_public_name():
    public = {name for name, value in vars(api).items() if not name.startswith("_") and not inspect.ismodule(value)}
    assert public | {"__version__"} == set(api.__all__)


def test_versions():
    assert api.__version__ == importlib.metadata.version("ai-sdk-conversation")
    assert api.SCHEMA_VERSION == 1


def test_part_is_the_union_of_the_twelve_classes():
    assert set(typing.get_args(api.Part)) == PART_KEYWORDS.keys()
    assert all(issubclass(cls, api.ConversationPart) for cls in PART_KEYWORDS)


def test_it_ships_its_types_and_requires_nothing():
    assert {"py.typed", "_core.pyi"} <= {path.name for path in Path(api.__file__).parent.iterdir()}
    assert [each for each in importlib.metadata.requires("ai-sdk-conversation") or [] if "extra ==" not in each] == []


@pytest.mark.parametrize("name", CALLABLES)
def test_help_has_something_to_show(name):
    public = getattr(api, name)
    assert public.__doc__
    if not inspect.isclass(public):
        assert inspect.signature(public).parameters or name in ("json_schema", "new_id")
        return
    assert public.__module__ == "ai_sdk_conversation"
    if not issubclass(public, enum.Enum | dict | list | Exception):
        members = {key: getattr(public, key) for key in dir(public) if not key.startswith("_")}
        assert [key for key, member in members.items() if not member.__doc__] == []
        assert all(inspect.signature(member).parameters for member in members.values() if callable(member))


@each_class
def test_constructors_are_keyword_only(cls):
    positional = [each.name for each in inspect.signature(cls).parameters.values() if each.kind != each.KEYWORD_ONLY]
    assert positional == (["bytes"] if cls is api.ConversationFileBytes else [])


def test_the_example_in_the_package_docstring():
    results = doctest.testmod(api, verbose=False)
    assert results.attempted
    assert not results.failed


def test_importing_loads_the_codec_alone():
    script = """
        import sys
        import __future__, collections.abc, enum, io, os
        before = set(sys.modules)
        import ai_sdk_conversation
        print(*set(sys.modules) - before)
    """
    loaded = set(run_python(script).split())
    private = {name for name in loaded if name.startswith("ai_sdk_conversation._")}
    assert loaded - private == {"ai_sdk_conversation"}


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded build")
def test_importing_leaves_the_gil_off():
    assert run_python("import sys, ai_sdk_conversation; print(sys._is_gil_enabled())") == "False"
