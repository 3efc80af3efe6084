"""Opens a local page in headless Chromium, which can look up no host."""

import os
import shutil
import subprocess
import tempfile

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
_FLAGS = [
    "--headless",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--use-angle=swiftshader",  # WebGL without a graphics card
    "--enable-unsafe-swiftshader",
    "--hide-scrollbars",
    "--virtual-time-budget=3000",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]


def open_page(page, screenshot=None, size=(1200, 800)):
    """Return the document as it stands after its scripts have run."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        options = [f"--user-data-dir={profile}", f"--window-size={size[0]},{size[1]}", "--dump-dom"]
        options += [f"--screenshot={screenshot}"] if screenshot else []
        command = [CHROMIUM, *_FLAGS, *options, page.as_uri()]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
