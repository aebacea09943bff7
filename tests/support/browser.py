"""A page in the Chromium that is on PATH, for the tests that need a real browser."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_QUIET = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync")


@contextmanager
def browser_page(**context_options):
    """Takes Playwright's context options, such as viewport and color_scheme."""
    program = next(filter(None, map(shutil.which, _NAMES)), None)
    if program is None:
        raise RuntimeError("no chromium on PATH; on Debian: apt-get install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=list(_QUIET))
        try:
            yield browser.new_context(**context_options).new_page()
        finally:
            browser.close()
