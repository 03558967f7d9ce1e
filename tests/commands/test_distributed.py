"""One search on several workers, and who can reach it. Each machine is a network namespace of the test's."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from support import COMMAND, SAFE, TIMEOUT, answer, cowcheck

from cowcheck.engines.tla import gate, install, tlc

pytestmark = [pytest.mark.full, pytest.mark.needs("java", "unshare", "nsenter", "ip", "ss")]
HERE, THERE, ELSEWHERE, PORT = "192.0.2.1", "192.0.2.2", "192.0.2.3", 10997
# An open RMI port waits for the caller's first word.
KNOCK = """import socket, sys
try:
    print("closed" if not socket.create_connection((sys.argv[1], sys.argv[2]), 2).recv(1) else "open")
except ConnectionError:
    print("closed")
except TimeoutError:
    print("open")
"""


class Machine:
    def __init__(self, stack, *isolate):
        self.stack, self.enter = stack, []
        holder = self.start(*isolate, "sh", "-c", "echo made; exec sleep 3600")
        if not holder.stdout.readline():
            pytest.skip("this machine allows no network namespace")
        self.pid = holder.pid
        self.enter = ["nsenter", f"--target={self.pid}", "--user", "--net", "--preserve-credentials"]
        self.run("ip", "link", "set", "lo", "up")

    def start(self, *command):
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        child = self.stack.enter_context(psutil.Popen([*self.enter, *map(str, command)], text=True, **pipes))
        self.stack.callback(lambda: child.poll() is None and child.terminate())
        return child

    def run(self, *command):
        return subprocess.check_output([*self.enter, *map(str, command)], text=True, timeout=TIMEOUT)

    def serve(self, design, *flags):
        return self.start(*COMMAND, "check", design, "--procs", 3, "--serve", PORT, "--json", *flags)

    def work(self, host):
        return self.start(*COMMAND, "worker", f"{host}:{PORT}", "--workers", 1, "--timeout", 600)

    def ports(self):
        return {int(line.split()[3].rpartition(":")[2]) for line in self.run("ss", "-Hltn").splitlines()}

    def wait_for_ports(self, count, child):
        while len(ports := self.ports()) < count:
            assert child.poll() is None, child.communicate()
            time.sleep(0.2)
        return ports

    def knock(self, host, ports):
        return {self.run(sys.executable, "-c", KNOCK, host, port).strip() for port in ports}


@pytest.fixture
def here():
    with ExitStack() as stack:
        yield Machine(stack, "unshare", "--map-root-user", "--net")


@pytest.fixture
def there(here):
    other = Machine(here.stack, *here.enter, "unshare", "--net")
    here.run(*f"ip link add name wire type veth peer name wire netns {other.pid}".split())
    for machine, address in ((here, HERE), (other, THERE)):
        machine.run("sh", "-c", f"ip address add {address}/24 dev wire && ip link set wire up")
    return other


def result_of(server):
    return json.loads(server.communicate(timeout=TIMEOUT)[0])


def test_a_worker_here_and_a_named_one_count_the_same_states(write, here, there):
    design = write("x.toml", 'extends = "relcop"\nfeatures = ["pins", "swap"]')
    server = here.serve(design, "--allow", THERE)
    assert there.knock(HERE, here.wait_for_ports(2, server)) == {"open"}
    named = there.work(HERE)
    ports = there.wait_for_ports(1, named)
    # A worker hears its server, and no other address.
    assert (here.knock(THERE, ports), there.knock(THERE, ports)) == ({"open"}, {"closed"})
    here.work("localhost")
    spread = result_of(server)
    assert (spread["verdict"], named.wait(TIMEOUT)) == ("holds", 0)
    assert "distributed" in spread["caveats"][-1]
    assert spread["searches"][-1]["states"] == answer("check", design, "--procs", "3")["states"]


def test_a_violation_on_the_workers_is_confirmed_here(write, here):
    rules = 'properties = ["isolation"]\n[rules]\nreuse_on_write = "exclusive || mapcount == 3"'
    here.work("localhost")
    spread = result_of(here.serve(write("x.toml", SAFE + rules)))
    assert (spread["violated"], spread["length"], spread["bounds"]["procs"]) == (["isolation"], 4, 3)


def test_by_default_only_this_machine_can_reach_the_server(write, here, there):
    ports = here.wait_for_ports(2, here.serve(write("x.toml", SAFE)))
    assert all("127.0.0.1" in line for line in here.run("ss", "-Hltn").splitlines())
    assert (here.knock("127.0.0.1", ports), there.knock(HERE, ports)) == ({"open"}, {"closed"})


def test_naming_one_machine_lets_in_no_other(write, here, there):
    server = here.serve(write("x.toml", SAFE), "--allow", ELSEWHERE)
    assert there.knock(HERE, here.wait_for_ports(2, server)) == {"closed"}
    assert "--allow" in there.work(HERE).communicate(timeout=TIMEOUT)[1]
    server.terminate()
    assert f"{THERE} was turned away" in server.communicate(timeout=TIMEOUT)[1]


@pytest.mark.needs("javac")
def test_the_server_takes_only_the_classes_of_tlc(write, here):
    here.wait_for_ports(2, here.serve(write("x.toml", SAFE)))
    said = here.run("java", "-cp", install.jar(), Path(__file__).with_name("Caller.java")).splitlines()
    assert "argument type mismatch" in said[-2] and "filter status: REJECTED" in said[-1]


@pytest.mark.parametrize("gated", [True, False])
def test_a_search_on_one_machine_opens_no_port(here, tmp_path, gated):
    endless = "---- MODULE One ----\nEXTENDS Naturals VARIABLE x Init == x = 0 Next == x' = x + 1\n====\n"
    tlc.populate(tmp_path, tlc.ONE_STATE | {"One.tla": endless})
    start = gate.start("tlc2.TLC") if gated else ["tlc2.TLC"]
    search = here.start(*tlc.java_command(tmp_path, True), *start, "-metadir", tmp_path, tmp_path / "One")
    assert any("Finished computing initial states" in line for line in search.stdout)
    assert bool(here.ports()) != gated


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--allow localhost", "goes with --serve"), (f"--serve {PORT} --allow 0.0.0.0", "not one machine")],
)
def test_a_wrong_allow_is_refused(here, flags, cause):
    refused = here.start(*COMMAND, "check", "relcop", *flags.split())
    assert cause in refused.communicate(timeout=TIMEOUT)[1] and refused.returncode == 2


def test_a_java_with_no_compiler_searches_but_does_not_serve(write, replace_java, tmp_path):
    real = install.java()
    replace_java(f'case "$*" in *jdk.compiler*) exit 1;; esac; exec {real} "$@"')
    elsewhere = {"COWCHECK_CACHE": str(tmp_path / "cache"), "TLA2TOOLS_JAR": str(install.jar())}
    assert (
        answer("check", write("x.toml", SAFE), "--procs", "2", "--engine", "tlc", **elsewhere)["verdict"]
        == "holds"
    )
    assert "jdk.compiler" in cowcheck("worker", "127.0.0.1:10997", exits=3, **elsewhere).stderr
