"""Ctrl-C ends a command wherever it lands, and --timeout also ends its loading."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import COMMAND, answer

from cowcheck.core import rules
from cowcheck.questions import claims

# Each says when it is ready, and would then take an hour.
READY = "open('ready', 'w').close()"
PLACES = {
    "a finaliser": f"class Lossy:\n def __del__(self): {READY}; time.sleep(3600)\nLossy()\ntime.sleep(3600)",
    "a bare except": f"try: {READY}; time.sleep(3600)\nexcept: pass\ntime.sleep(3600)",
    "another error": f"try: {READY}; time.sleep(3600)\nexcept BaseException: raise ValueError",
    "Z3": f"""import z3
from cowcheck.engines.z3.solver import Deadline, Solver
holes, solver = [z3.Int(f"x{{n}}") for n in range(40)], Solver(Deadline(3600))
solver.add(*(a != b for a in holes for b in holes if a is not b), *(z3.And(0 < a, a < 40) for a in holes))
{READY}
solver.solve()""",
}


def stuck_in(write, place):
    write("stuck.py", f"import time\n{PLACES[place]}\n")
    return write("stuck.toml", 'extends = "lelantus"\nextension = "stuck.py"\n')


def interrupted(command, stop=signal.SIGINT, **env):
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, env=os.environ | env, **pipes) as run:
        try:
            while not Path("ready").exists() and run.poll() is None:
                time.sleep(0.05)
            time.sleep(0.2)
            run.send_signal(stop)
            output, errors = run.communicate(timeout=120)
        finally:
            run.kill()
    return run.returncode, output, errors.strip()


@pytest.mark.parametrize(
    ("place", "stop"), [*((place, signal.SIGINT) for place in PLACES), ("Z3", signal.SIGTERM)]
)
def test_an_interrupt_is_never_lost(write, place, stop):
    command = [*COMMAND, "prove", stuck_in(write, place), "--run-extensions", "--json"]
    assert interrupted(command, stop) == (130, "", "interrupted")


@pytest.mark.parametrize("module", ["click", "rich", "dataclasses", "typing"])
def test_nor_is_one_while_the_command_is_imported(write, module):
    write(f"slow/{module}.py", f"import time\n{READY}\ntime.sleep(3600)\n")
    path = os.pathsep.join(["slow", os.environ.get("PYTHONPATH", "")])
    assert interrupted([*COMMAND, "list"], PYTHONPATH=path) == (130, "", "interrupted")


def test_a_script_gets_its_interrupt_from_z3(write):
    code, _, errors = interrupted([sys.executable, "-c", PLACES["Z3"]])
    assert (code, errors.splitlines()[-1]) == (-signal.SIGINT, "KeyboardInterrupt")


@pytest.mark.parametrize(("command", "place"), [("prove", "a bare except"), ("check", "another error")])
def test_the_timeout_ends_an_extension(write, command, place):
    late = answer(command, stuck_in(write, place), "--run-extensions", "--timeout", "1", exits=3)
    assert "loading ran out of time" in late["error"]


@pytest.mark.parametrize("line", ["suite never.toml", "run never.toml --design relcop"])
def test_the_timeout_ends_the_wait_for_a_file(write, line):
    os.mkfifo("never.toml")
    assert "loading ran out of time" in answer(*line.split(), "--timeout", "1", exits=3)["error"]


def test_many_claims_parse_no_rule_twice(write):
    def parses(count):
        claim = '[[claim]]\nname = "c{0}"\nprove = "d{0}.toml"\nexpect = "proved"\n'
        for number in range(count):
            write(f"d{number}.toml", 'extends = "linux-7.3"')
        rules.parse_any.cache_clear()
        assert len(claims.load([write("c.toml", "".join(map(claim.format, range(count))))])) == count
        return rules.parse_any.cache_info().misses

    assert parses(20) == parses(1) > 0
