import os
import shutil
from contextlib import ExitStack

import pytest


@pytest.fixture
def serve(tmp_path):
    from tests.web.support import Server  # skips without the extra

    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Server(tmp_path, *arguments, **options))


@pytest.fixture(scope="module")
def browser():
    from tests.web.support import PATIENCE

    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("AICONV_NO_SKIPS") == "1" else pytest.skip)("chromium is not on PATH")
    playwright.expect.set_options(timeout=PATIENCE * 1000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    """A page whose script must not throw."""
    from tests.web.support import PATIENCE

    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(PATIENCE * 1000)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []
