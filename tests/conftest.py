import os
import shutil
import signal
from contextlib import suppress

import pytest
from hypothesis import settings
from support import check, replace_once, variant

from cowcheck.core.errors import MissingTool
from cowcheck.host.paths import PACKAGE, SPECS, cache_dir
from cowcheck.systems.cow import programs, translate

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")
os.environ["COWCHECK_NO_CACHE"] = "1"
# A shell's background job ignores Ctrl-C, and would pass that on to the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        for program in mark.args:
            named = os.environ.get("COWCHECK_APALACHE") if program == "apalache-mc" else None
            if not shutil.which(named or program):
                pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="session")
def tlc_classes(tmp_path_factory):
    """A file into which Java has dumped TLC's classes. Loading them takes half of a short run."""
    archive = tmp_path_factory.mktemp("java") / "tlc.jsa"
    with pytest.MonkeyPatch.context() as patch, suppress(MissingTool):
        patch.setenv(
            "JDK_JAVA_OPTIONS", f"-XX:+IgnoreUnrecognizedVMOptions -XX:ArchiveClassesAtExit={archive}"
        )
        check(variant("nocop"), engine="tlc")
    return archive


@pytest.fixture(autouse=True)
def quick_java(request, monkeypatch):
    """CI starts TLC some thousand times, and few runs are long enough for the optimising compiler to pay."""
    needs = {program for mark in request.node.iter_markers("needs") for program in mark.args}
    brief = request.node.get_closest_marker("brief") or not request.node.get_closest_marker("deep")
    if "apalache-mc" not in needs and brief:
        archive = request.getfixturevalue("tlc_classes")
        monkeypatch.setenv("JDK_JAVA_OPTIONS", f"-XX:TieredStopAtLevel=1 -XX:SharedArchiveFile={archive}")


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
def replace_java(write, monkeypatch):
    """Makes `java` run a shell command instead."""

    def by(command):
        java = write("bin/java", f"#!/bin/sh\n{command}\n")
        java.chmod(0o755)
        monkeypatch.setenv("PATH", str(java.parent), prepend=os.pathsep)

    return by


@pytest.fixture
def on_tlc(monkeypatch):
    """This process then works as it does where there is no compiler."""
    programs.search(), programs.player()
    monkeypatch.setattr(programs, "find", lambda *_: None)


@pytest.fixture
def seed_fault(tmp_path, monkeypatch, on_tlc):
    """Replaces some text in a copy of the specs, which searches in this process then use, on TLC."""
    specs = shutil.copytree(SPECS, tmp_path / "tla")
    monkeypatch.setattr(translate, "SPECS", specs)
    return lambda module, right, wrong: replace_once(specs / f"{module}.tla", right, wrong)


@pytest.fixture
def package(tmp_path):
    """A copy of cowcheck with all its data. A command uses it if PYTHONPATH names its parent."""
    return shutil.copytree(PACKAGE, tmp_path / "copy/cowcheck", ignore=shutil.ignore_patterns("__pycache__"))


def cache_in(folder, monkeypatch):
    if not folder.exists():
        folder.mkdir()
        for tool in ("tlc", "compiled"):
            (folder / tool).symlink_to(cache_dir(tool))
    monkeypatch.setenv("COWCHECK_CACHE", str(folder))
    monkeypatch.delenv("COWCHECK_NO_CACHE")
    return cache_dir("results")


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """The folder of an empty result cache that is switched on."""
    return cache_in(tmp_path / "cache", monkeypatch)


@pytest.fixture
def lasting_cache(tmp_path_factory, monkeypatch):
    """The same, but empty only for the first test of a run that asks for it."""
    return cache_in(tmp_path_factory.getbasetemp() / "cache", monkeypatch)
