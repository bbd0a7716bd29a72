"""Other projects' task files, which are not ours to ship. docs/architecture.md lists them."""

import os
from pathlib import Path

import pytest

_GIVEN = os.environ.get("RMLANG_TASK_FILES", "")
PUBLIC = Path(_GIVEN).resolve()
needs_public = pytest.mark.skipif(not _GIVEN, reason="RMLANG_TASK_FILES is not set")
