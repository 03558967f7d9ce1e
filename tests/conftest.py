import os
import shutil

import pytest
from hypothesis import settings

from cowcheck.paths import cache_dir

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")
os.environ["COWCHECK_NO_CACHE"] = "1"
pytest.register_assert_rewrite("support")


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        for program in mark.args:
            named = os.environ.get("COWCHECK_APALACHE") if program == "apalache-mc" else None
            if not shutil.which(named or program):
                pytest.skip(f"{program} is not installed")


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files into a fresh working folder."""
    monkeypatch.chdir(tmp_path)

    def put(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return put


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """The folder of an empty result cache that is switched on."""
    shared = cache_dir("tlc")
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/tlc").symlink_to(shared)
    monkeypatch.setenv("COWCHECK_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("COWCHECK_NO_CACHE")
    return cache_dir("results")
