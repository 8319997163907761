"""Opening a report in headless Chromium."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


def open_in_browser(page: Path, pdf: Path | None = None) -> str:
    """The page's HTML once it has loaded, also printed to `pdf` if given. Skips the test without Chromium."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs chromium on the PATH")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [
            chromium,
            "--headless",
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-first-run",
            f"--user-data-dir={profile}",
            "--dump-dom",
        ]
        if os.geteuid() == 0:
            command.append("--no-sandbox")  # Chromium refuses to start its sandbox as root
        if pdf is not None:
            command += [f"--print-to-pdf={pdf}", "--no-pdf-header-footer"]
        done = subprocess.run([*command, page.resolve().as_uri()], capture_output=True, encoding="utf-8", timeout=180)
    assert done.returncode == 0, done.stderr
    return done.stdout
