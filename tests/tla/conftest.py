import shutil

import pytest
from support import replace_once

from cowcheck.cow import translate
from cowcheck.paths import SPECS


@pytest.fixture
def seed_fault(tmp_path, monkeypatch):
    """Replaces some text in a copy of the specs, which searches in this process then use."""
    specs = shutil.copytree(SPECS, tmp_path / "tla")
    monkeypatch.setattr(translate, "SPECS", specs)
    return lambda module, right, wrong: replace_once(specs / f"{module}.tla", right, wrong)
