"""Chromium, the accessibility checker that runs in it, and the web app as a command."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager

from platformdirs import user_cache_path

from tests.support.workspace import absent

_QUIET = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync""".split()
_AXE_VERSION = "4.10.3"


@contextmanager
def launched():
    from playwright.sync_api import sync_playwright

    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not program:
        absent("Chromium is neither on PATH nor named by CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield browser
        browser.close()


@contextmanager
def served(command, *args):
    """Run `ui` and yield its link. It must print nothing else, and end on Ctrl-C."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, "ui", *args, "--no-open", "--json"], **pipes) as app:
        try:
            yield json.loads(app.stdout.readline())["url"]
        finally:
            app.send_signal(signal.SIGINT)
        assert app.communicate(timeout=30) == (b"", b"")


def axe_source():
    folder = user_cache_path("hippocampus-ci") / f"axe-core-{_AXE_VERSION}"
    script = folder / "node_modules/axe-core/axe.min.js"
    if not script.exists():
        if not shutil.which("npm"):
            absent("npm is needed to fetch axe-core")
        install = ["npm", "install", "--ignore-scripts", "--prefix", folder]
        subprocess.run([*install, f"axe-core@{_AXE_VERSION}"], check=True, capture_output=True)
    return script.read_text("utf-8")


def violations(page, axe):
    """Return what axe-core finds on the page, of any seriousness."""
    page.evaluate(axe)
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    return [(one["impact"], one["id"], one["nodes"][0]["html"][:200]) for one in found]
