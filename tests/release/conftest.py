import shutil
import sys

import pytest

from tests.release.support import HERE


@pytest.fixture(autouse=True)
def among_the_manuals_files(tmp_path, monkeypatch):
    shutil.copytree(HERE / "manual", tmp_path, dirs_exist_ok=True)
    shutil.copy(HERE / "examples" / "crm.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    # Python keeps one module for each name, and the next test has its own copies.
    for name in ("crm", "uniform"):
        sys.modules.pop(name, None)
