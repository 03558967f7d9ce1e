"""One search on several workers."""

import json
import shlex
import subprocess

import pytest
from support import COMMAND, SAFE, TIMEOUT, answer

pytestmark = pytest.mark.needs("java")


def distributed(design):
    """The server listens on every interface, so it gets a network of its own with nothing but loopback."""
    isolate = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*isolate, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no network namespace")
    cowcheck = shlex.join(COMMAND)
    script = f"""ip link set lo up
        for n in 1 2; do {cowcheck} worker localhost:10997 --workers 1 --timeout 120 2>/dev/null & done
        {cowcheck} check {design.name} --procs 3 --serve 10997 --timeout 300 --json; wait"""
    done = subprocess.run([*isolate, "sh", "-c", script], stdout=subprocess.PIPE, timeout=TIMEOUT)
    return json.loads(done.stdout)


@pytest.mark.needs("unshare", "ip")
def test_two_workers_count_the_same_states(write):
    design = write("x.toml", 'extends = "relcop"\nfeatures = ["pins", "swap"]')
    spread = distributed(design)
    assert spread["verdict"] == "holds"
    assert "distributed" in spread["caveats"][-1]
    assert spread["searches"][-1]["states"] == answer("check", design, "--procs", "3")["states"]


@pytest.mark.needs("unshare", "ip")
def test_a_violation_on_the_workers_is_confirmed_here(write):
    rules = 'properties = ["isolation"]\n[rules]\nreuse_on_write = "exclusive || mapcount == 3"'
    spread = distributed(write("x.toml", SAFE + rules))
    assert (spread["violated"], spread["length"], spread["bounds"]["procs"]) == (["isolation"], 4, 3)
