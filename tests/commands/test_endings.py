"""However a run ends, it leaves nothing behind and claims nothing."""

import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from support import COMMAND, SAFE, UNSAFE, answer

pytestmark = pytest.mark.needs("java")
LONG = ["check", "relcop", "--procs", "6", "--pins", "3", "--json"]
LONG_CLAIM = (
    '[[claim]]\nname = "long"\ncheck = "relcop"\nbounds = { procs = 6, pins = 3 }\nexpect = "holds"\n'
)
ON_EACH_ENGINE = pytest.mark.parametrize("engine", ["compiled", "tlc"])


def is_engine(process):
    return process.name().startswith(("java", "CompiledSearch"))


@pytest.fixture
def start(write, tmp_path, own_cache):
    """Starts a command and waits for its engine. Afterwards, checks that nothing is left."""
    scratch, engines = tmp_path / "scratch", []
    scratch.mkdir()

    def begin(*arguments):
        env = os.environ | {"TMPDIR": str(scratch)}
        run = psutil.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, text=True, env=env)
        while not engines and run.poll() is None:
            time.sleep(0.1)
            engines.extend(filter(is_engine, run.children(recursive=True)))
        return run, engines[0]

    yield begin
    assert not psutil.wait_procs(engines, timeout=10)[1]
    assert not list(scratch.iterdir())
    assert not list(own_cache.iterdir())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    "arguments", [LONG, [*LONG, "--engine", "tlc"], ["suite", "long.toml"]], ids=["check", "tlc", "suite"]
)
def test_an_interrupt(start, write, arguments, stop):
    write("long.toml", LONG_CLAIM)
    run, _ = start(*arguments)
    run.send_signal(stop)
    assert run.communicate(timeout=60)[0] == ""
    assert run.returncode == 130


@ON_EACH_ENGINE
def test_a_timeout(start, engine):
    run, _ = start(*LONG, "--engine", engine, "--timeout", "6")
    assert "out of time" in json.loads(run.communicate(timeout=60)[0])["reason"]
    assert run.returncode == 3


@ON_EACH_ENGINE
def test_a_killed_engine(start, engine):
    run, searching = start(*LONG, "--engine", engine)
    searching.kill()
    assert json.loads(run.communicate(timeout=60)[0])["verdict"] == "inconclusive"
    assert run.returncode == 3


def test_an_engine_that_exits_0_without_a_word(replace_java):
    replace_java("echo Model checking completed.")
    result = answer("check", "relcop", "--engine", "tlc", exits=3)
    assert result["verdict"] == "inconclusive"


def test_two_runs_at_once_do_not_collide(write):
    jobs = {write("a/x.toml", SAFE): 0, write("b/x.toml", UNSAFE): 1}
    with ThreadPoolExecutor() as pool:
        results = pool.map(lambda path: answer("check", path, "--procs", "2", exits=jobs[path]), jobs)
    assert [result["verdict"] for result in results] == ["holds", "violated"]
