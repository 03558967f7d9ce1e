"""Real kernels in QEMU: conformance, and the controls that show it can fail."""

import csv
import shutil
from pathlib import Path

import psutil
import pytest
from support import TIMEOUT, answer, answers, deep_but, replace_once, variant

from cowcheck.host.paths import KERNEL, MODELS
from cowcheck.linux.boot import build, machine, qemu, versions
from cowcheck.linux.conform import transcript
from cowcheck.linux.conform.replay import replay
from cowcheck.linux.conform.shrink import essence, shrink
from cowcheck.linux.conform.transcript import Flag
from cowcheck.systems.cow import scenario

pytestmark = [
    pytest.mark.needs("qemu-system-x86_64", "busybox", "gcc", "java"),
    pytest.mark.xdist_group("qemu"),
    pytest.mark.usefixtures("guest", "write"),
]
only = {name: pytest.mark.parametrize("version", [name]) for name in ("6.1", "6.12")}


@pytest.mark.needs("sparse")
def test_the_module_builds_without_a_warning(guest):
    log = build.module(guest.kernel.tree).with_name(build.LOG).read_text()
    ours = [line for line in log.splitlines() if str(guest.kernel.tree.parent) not in line]
    assert not [line for line in ours if "warning" in line or "error" in line]


@pytest.mark.parametrize("version", deep_but(["6.12", "7.3"], versions.VERSIONS))
def test_the_kernel_does_what_its_design_does(version):
    result = answer("conform", "--kernel", version, "--count", "400")
    assert (result["agreed"], result["design"]) == (400, f"linux-{version}")


RARE = [
    "parent: swapout cached; parent: collapse with contended",
    "memory shared; parent: protect ro; parent: track; parent: force 2",
    "memory hugetlb; parent: protect ro; parent: track; parent: force 2",
    "memory thp; parent: fork child; child: lazyfree whole",
    "memory hugetlb; parent: unmap at 511; parent: map file at 511; parent: read at 511",
]


@pytest.mark.parametrize("version", ["6.1", "6.12"])
def test_it_does_in_scenarios_that_few_seeds_have(version, guest):
    scenarios = [scenario.parse(text.replace("; ", "\n"), "rare") for text in RARE]
    _, replays = replay(guest, scenarios, variant(f"linux-{version}"), TIMEOUT)
    assert [(each.disagreement, each.failure) for each in replays] == [(None, "")] * len(RARE)


# Each with the kernels on which its last step leaves the entry soft-clean.
SOFT_CLEAN = {
    "memory shared; parent: track soft; parent: track; parent: untrack; parent: write 1": ["6.1"],
    "memory thp; parent: write 1; parent: track soft; parent: migrate whole": ["5.10"],
}


def test_each_design_leaves_an_entry_soft_clean_where_its_kernel_does(version, guest):
    scenarios = [scenario.parse(text.replace("; ", "\n"), "soft") for text in SOFT_CLEAN]
    _, replays = replay(guest, scenarios, variant(f"linux-{version}"), TIMEOUT)
    assert [(each.disagreement, each.failure) for each in replays] == [(None, "")] * len(scenarios)
    ends = [each.transcript.observations[-1].pages["parent", 0] for each in replays]
    assert [page.has(Flag.SOFT_CLEAN) for page in ends] == [version in some for some in SOFT_CLEAN.values()]


@only["6.1"]
def test_the_wrong_design_disagrees(version):
    result = answer("conform", "--kernel", version, "--design", "linux-6.12", "--count", "1", exits=1)
    assert result["disagreed"] > 10
    assert all(len(scenario.load(Path(each["scenario"])).steps) == 1 for each in result["examples"])


@only["6.1"]
def test_a_disagreement_is_shrunk(guest):
    def on_kernel(scenarios):
        return replay(guest, scenarios, variant("linux-6.1", share_on_fork="true"), TIMEOUT)[1]

    steps = ["write 1", "fork a", "write 2", "pin rw as p", "mprotect", "read", "fork b", "read"]
    [shrunk] = shrink(
        on_kernel([scenario.parse("".join(f"parent: {step}\n" for step in steps), "x")]), on_kernel
    )
    assert [step.verb for step in essence(shrunk).steps] == ["pin", "fork"]


def test_a_counterexample_loses_its_write_on_the_kernel(version, guest, write):
    design = write("x.toml", f'extends = "linux-{version}"\nfeatures = ["get"]')
    found = answer("check", design, "--property", "coherence", exits=1)["scenario"]
    own = ["--image", guest.kernel.image, "--build-tree", guest.kernel.tree]
    lost, *observed = answers("run", found, MODELS / "scenarios/observed", *own, exits=1)
    assert lost["violated"] == ["coherence"]
    assert lost["reads"] != lost["eager"]
    assert lost["kernel"].startswith(version)
    assert [each["unmet"] for each in observed] == [[]] * 12
    assert not [note for each in observed for note in each["notes"] if note.startswith("differs")]
    # Linux 5.10 has bugs that these scenarios were recorded too late to expect.
    assert all(each["passed"] for each in observed) == (version != "5.10")


@only["6.12"]
def test_what_did_not_happen_is_reported(version, write):
    pinned = write("pinned.cow", "parent: pin rw as p\nparent: swapout\nparent: merge\nparent: migrate")
    paused = write("paused.cow", "parent: read\nparent: migrate start\nparent: swapout")
    refused, unplayed = answers("run", pinned, paused, "--kernel", version, exits=3)
    assert [note.split()[2] for note in refused["notes"] if "did not happen" in note] == [
        "swapout",
        "merge",
        "migrate",
    ]
    assert (unplayed["verdict"], unplayed["reads"]) == ("inconclusive", [0])
    assert "line 3" in unplayed["reason"]
    assert "while a migration is paused" in unplayed["reason"]


PAUSED = "write 1; migrate whole start; fork child; write 2; child: read"
WHOLE_RANGES = [
    f"anon; {PAUSED}",
    f"thp; {PAUSED}",
    "mthp; migrate whole start; track whole; migrate finish; write 1 at 1",
    "thp; write 1; fork child; roundtrip remap; write 2; child: read",
    "thp; write 1; wrprotect; roundtrip move; read",
    "anon; write 1; fork child; write 2 at 1; roundtrip move; read at 1",
    "thp; protect ro all; force 1; protect rw all; read",
    "anon; track async; write 1; read",
    "anon; write 1; swapout; track all; untrack all; lazyfree all; read; read at 1",
    "thp; write 1 at 1; dontneed all; read at 1",
    "mthp; write 1; swapout whole cached; fork child; read; write 2; child: read",
    "thp; write 1; fork child; remap whole to 512; write 2 at 512; child: read",
    "thp; write 1 at 1; move whole to 512; read at 1; read at 513",
    "thp; write 1; split; track soft; remap whole to 512; remap whole to 0 at 512; read",
]


def spelled_out(text):
    memory, *steps = text.split("; ")
    return "\n".join([f"memory {memory}", *(each if ":" in each else f"parent: {each}" for each in steps)])


def test_paused_migrations_and_whole_ranges_go_as_in_the_design(version, write):
    files = [write(f"{at}.cow", spelled_out(text)) for at, text in enumerate(WHOLE_RANGES)]
    if version in ("5.10", "6.1"):
        assert "only from Linux 6.8" in answer("run", files[0], "--kernel", version, exits=3)["reason"]
        return
    played = answers("run", *files, "--kernel", version)
    assert [
        note for each in played for note in each["notes"] if "differs" in note or "not happen" in note
    ] == []
    assert [each["reads"] for each in played] == [
        [1], [1], [], [1], [1], [2], [1], [1], [0, 0], [0], [1, 1], [1], [0, 1], [1],
    ]  # fmt: skip


@only["6.12"]
def test_a_huge_migration_entry_that_is_split_stays_soft_clean(version, write):
    steps = "thp; write 1; migrate whole start; track soft; dontneed at 1; migrate finish; write 2"
    file = write("split.cow", spelled_out(steps))
    for where in (("--kernel", version), ("--design", f"linux-{version}")):
        assert {*answer("run", file, *where, exits=1)["violated"]} == {"no_unnoticed_store", "no_lost_record"}


LOST_RECORDS = [
    "anon; track soft; write 1; swapout; swapoff",
    "anon; track soft; write 1; write 1 at 1; merge; merge at 1",
]


@pytest.mark.parametrize("version", deep_but(["6.12"], versions.VERSIONS))
def test_only_linux_5_10_loses_a_record_at_swapoff_and_in_ksm(version, write):
    files = [write(f"{at}.cow", spelled_out(text)) for at, text in enumerate(LOST_RECORDS)]
    loses = version == "5.10"
    played = answers("run", *files, "--kernel", version, exits=int(loses))
    assert [each["violated"] for each in played] == [["no_lost_record"] * loses] * 2
    assert not [note for each in played for note in each["notes"] if "differs" in note]


@only["6.12"]
def test_linux_misses_a_store_if_soft_dirty_bits_are_cleared_during_a_migration(version, write):
    steps = "parent: migrate start\nparent: {}\nparent: {}\nparent: write 1"
    during = write("during.cow", steps.format("track soft", "migrate finish"))
    after = write("after.cow", steps.format("migrate finish", "track soft"))
    played = answers("run", during, after, "--kernel", version, exits=1)
    assert [each["violated"] for each in played] == [["no_unnoticed_store", "no_lost_record"], []]


def test_the_aggregators_and_direct_io(version):
    loses_data = version in ("5.10", "6.1")
    result = answer("selftest", "--kernel", version, exits=int(loses_data))
    assert all(race["exclusive"] and race["shared"] and not race["wrong"] for race in result["aggregator"])
    assert all(case["trials"] for case in result["direct_io"])
    assert [bool(case["corrupt"]) for case in result["direct_io"]] == [False, False, loses_data]


@only["6.12"]
def test_direct_io_is_corrupted_without_copy_on_write(guest, monkeypatch, tmp_path):
    sources = shutil.copytree(KERNEL, tmp_path / "kernel") / "runner"
    replace_once(sources / "direct_io.c", "MAP_PRIVATE", "MAP_SHARED")
    monkeypatch.setattr(build, "runner", lambda: build.program("runner", sources.glob("*.[ch]")))
    counts = [line.split()[1:] for line in guest.direct_io(TIMEOUT).words("direct-io")]
    assert [corrupt == trials != "0" for trials, corrupt in counts] == [True, True, False]


def test_the_module_guards_itself(guest):
    probe = build.program("probe", [Path(__file__).with_name("probe.c")])
    boot = guest.shell(
        "insmod /cowcheck.ko && /probe && rmmod cowcheck && echo unloaded",
        TIMEOUT,
        {"probe": probe.read_bytes()},
    )
    assert boot.output.split() == ["passed", "unloaded"]
    assert not machine.complaint(boot.console)


@only["6.12"]
def test_the_emulator_does_not_offer_the_instruction_that_it_gets_wrong(guest, monkeypatch):
    monkeypatch.setattr(qemu, "_kvm_offered", lambda: False)
    offered = guest.shell("grep ^flags /proc/cpuinfo", TIMEOUT).output.split()
    assert "sse2" in offered
    assert "cx16" not in offered


@only["6.12"]
@pytest.mark.parametrize(
    ("first_boot", "script", "boots", "output"),
    [(" rdinit=/none", "echo played", 2, ["played"]), ("", "echo c >/proc/sysrq-trigger", 1, [])],
    ids=["before the script", "in the script"],
)
def test_a_guest_gets_a_second_boot_only_if_it_crashes_as_it_starts(
    guest, monkeypatch, first_boot, script, boots, output
):
    usual, options = qemu._command, []

    def command(*arguments):
        *words, line = usual(*arguments)
        options.append("" if options else first_boot)
        return [*words, line + options[-1]]

    monkeypatch.setattr(qemu, "_kvm_offered", lambda: False)
    monkeypatch.setattr(qemu, "_command", command)
    assert (guest.shell(script, TIMEOUT).output.split(), len(options)) == (output, boots)


@only["6.12"]
@pytest.mark.parametrize(
    ("trouble", "timeout", "said"),
    [("echo c >/proc/sysrq-trigger", TIMEOUT, "Kernel panic"), ("sleep 900", 30, "hung")],
    ids=["crash", "hang"],
)
def test_trouble_is_reported_with_the_console(guest, trouble, timeout, said):
    boot = guest.shell(
        f"echo kernel 6.12 emulated; echo scenario; echo starting >/dev/console; {trouble}", timeout
    )
    session = machine.session(boot.output, boot.console, boot.timed_out)
    [told] = transcript.read(session, [scenario.parse("parent: read", "x")])
    assert said in told.failure
    assert "starting" in session.console.read_text()
    assert not [child for child in psutil.Process().children(recursive=True) if "qemu" in child.name()]


@only["6.12"]
def test_measurements_are_labelled(version):
    result = answer("measure", "--kernel", version, "--megabytes", "2")
    with Path(result["csv"]).open() as file:
        rows = list(csv.DictReader(file))
    assert {row["platform"] for row in rows} == {"emulated" if result["emulated"] else "virtualised"}
    copies = {row["case"]: float(row["median"]) for row in rows if row["experiment"].startswith("copies")}
    assert copies == {"small": 0, "huge entry": 0, "huge folio by PTE": 512}
    assert ("say nothing about hardware" in Path(result["plot"]).read_text()) == result["emulated"]
