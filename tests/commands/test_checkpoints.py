"""A search is interrupted, and goes on from its files only if they are intact."""

import json
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from support import COMMAND, answer

from cowcheck.engines.tla.checkpoint import Checkpoint

SAVING = ["check", "relcop", "--pins", "2", "--workers", "1", "--checkpoint"]
FILES = ("queue.chkpt", "vars.chkpt", "MC-0.chkpt", "MC-0.st", "0", "12")
RECORD_BYTES = 13


def go_on(folder):
    """Whether the search was resumed, and its states."""
    result = answer(*SAVING, folder)
    return "the search was resumed from a checkpoint" in result["caveats"], result["states"]


@pytest.mark.deep
@pytest.mark.needs("java")
def test_a_resumed_search_has_the_same_states(write, monkeypatch):
    # So that the queue is on disk, as that of a long search is.
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Dtlc2.tool.queue.DiskStateQueue.BufSize=16")
    with subprocess.Popen([*COMMAND, *SAVING, "saved"], stdout=subprocess.DEVNULL) as first:
        while not list(Path("saved").glob("*/manifest.json")) and first.poll() is None:
            time.sleep(0.1)
        first.terminate()
    assert list(Path("saved").glob("*/*/[0-9]*"))
    shutil.copytree("saved", "damaged")
    [log] = Path("damaged").glob("*/*/*-0.st")
    seen = bytearray(log.read_bytes())
    # Each record ends with a state's fingerprint. Damage them all: whether a single state
    # is met again depends on how far the search had come.
    for last in range(RECORD_BYTES - 1, len(seen), RECORD_BYTES):
        seen[last] ^= 1
    log.write_bytes(seen)
    shutil.copytree("damaged", "unguarded")
    [manifest] = Path("unguarded").glob("*/manifest.json")
    listed = json.loads(manifest.read_text())
    manifest.write_text(json.dumps({name: listed[name] for name in listed if not name.endswith(".st")}))

    resumed, whole = go_on("damaged")
    assert not resumed
    assert go_on("saved") == (True, whole)
    # TLC itself notices nothing, and counts the forgotten states twice.
    resumed, counted = go_on("unguarded")
    assert resumed
    assert counted > whole


@pytest.fixture
def saved(write):
    checkpoint = Checkpoint(Path("saved"))
    for name in FILES:
        write(f"saved/run/{name}", "states")
    checkpoint.follow("@!@!@ENDMSG 2196 @!@!@")
    return checkpoint.folder


def test_what_tlc_writes_after_a_checkpoint_does_no_harm(saved, write):
    write("saved/run/MC-0.st", "states and more")
    write("saved/run/13", "later states")
    assert Checkpoint(saved).resumed


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("left", ["stXtes", "sta", None], ids=["changed", "cut off", "missing"])
def test_a_damaged_file_starts_the_search_over(saved, write, name, left):
    file = write(f"saved/run/{name}", left or "")
    if left is None:
        file.unlink()
    assert not Checkpoint(saved).resumed


@pytest.mark.parametrize("text", ["", "{}", "7", '["queue.chkpt"]', '{"run/queue.chkpt": "6"}'])
def test_so_does_a_damaged_manifest(saved, write, text):
    write("saved/manifest.json", text)
    assert not Checkpoint(saved).resumed
