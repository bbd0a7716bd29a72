"""The source of the first release, to measure beside. It needs this repository's history."""

import subprocess
from pathlib import Path

from rmlang.files import cache_folder

ROOT = Path(__file__).parents[1]
RELEASE = "f0a1ca9"
RELEASED = ("l1", "b", "ucrl2", "ucrl2b", "sparse", "psrl", "imed", "tsde")


def release_source() -> Path:
    """It stays in rmlang's cache folder, so that its kernels are compiled only once."""
    folder = cache_folder(f"releases/{RELEASE}")
    if folder is None:
        raise SystemExit("set RMLANG_CACHE to a writable folder, for the release's source")
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder
