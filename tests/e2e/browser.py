"""Opens an HTML page in headless Chromium, and says what a reader would find there."""

import html
import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

import pytest

from harness import execute

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1340,900 --virtual-time-budget=10000"""


def inspect_page(page: Path) -> dict[str, Any]:
    """Returns what inspect_page.js finds. Without Chromium it skips, or fails if CI=true."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and os.environ.get("CI") != "true":
        pytest.skip("needs chromium")
    inspector = Path(__file__).with_name("inspect_page.js").read_text()
    copy = page.with_name("inspected.html")
    copy.write_text(page.read_text().replace("<title>", f"<script>{inspector}</script><title>", 1))
    run = execute(
        chromium,
        *FLAGS.split(),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),  # it does not start as root otherwise
        f"--user-data-dir={page.parent / 'browser'}",
        "--dump-dom",
        copy.as_uri(),
    )
    found = re.search('data-found="([^"]*)"', run.stdout)
    assert found, run.stderr
    return dict(json.loads(html.unescape(found[1])))
