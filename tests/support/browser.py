"""A real Chromium, for the tests and the benchmarks."""

import contextlib
import shutil

from playwright.sync_api import expect, sync_playwright

from tests.support.public_data import missing

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 740}

expect.set_options(timeout=20_000)


@contextlib.contextmanager
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing("chromium is not installed")
    with sync_playwright() as playwright:
        options = ["--disable-gpu", "--disable-quic", "--no-proxy-server"]
        with playwright.chromium.launch(executable_path=program, args=options) as browser:
            yield browser
