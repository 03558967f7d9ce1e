"""The engine as a user meets it: built once, done without, and giving traces that a maintainer can use."""

import signal
import subprocess
from pathlib import Path
from time import monotonic

import pytest
from support import COMMAND, TIMEOUT, UNSAFE, answer, check, cowcheck, query, search, variant

from cowcheck.core.errors import NoAnswer
from cowcheck.core.model import Request
from cowcheck.core.space import Space
from cowcheck.host.paths import cache_dir
from cowcheck.linux.conform import program
from cowcheck.linux.reproducer import writer
from cowcheck.questions import diff
from cowcheck.systems.cow import programs, scenario
from cowcheck.systems.cow.search import counterexamples, plan, widening
from cowcheck.systems.cow.search.query import Runs

pytestmark = pytest.mark.needs("java", "c++")

LINUX = 'extends = "linux-7.3"\n[rules]\n'
# In 7.3 the copy of an unshare fault is dirty, so it leads to no lost page.
OLDER_LINUX = 'extends = "clean-unshare"\n[rules]\n'


@pytest.fixture
def unbuilt(tmp_path):
    """The settings for a cache that has only TLC."""
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/tlc").symlink_to(cache_dir("tlc"))
    return {"COWCHECK_CACHE": str(tmp_path / "cache")}


def test_without_a_compiler_tlc_does_the_work(write, unbuilt):
    settings = unbuilt | {"CXX": "no-such-compiler"}
    found = answer("check", write("x.toml", UNSAFE), exits=1, **settings)
    assert found["engine"] == "tlc"
    assert answer("run", found["scenario"], "--design", "x.toml", exits=1, **settings)["violated"]
    assert not answer("doctor", **settings)["tools"]["c++"]["found"]
    assert "g++" in answer("check", "x.toml", "--engine", "compiled", exits=3, **settings)["error"]


def test_so_it_does_if_the_compiler_fails(write, unbuilt):
    done = cowcheck("check", write("x.toml", UNSAFE), exits=1, CXX="false", **unbuilt)
    assert "compiling CompiledSearch.tla, once" in done.stderr and "TLC stands in" in done.stderr


def test_tlc_says_that_it_searches_less():
    design = variant(features=["permissions", "discard", "lazyfree", "tracking"])
    assert any(
        "only every two met" in line
        for line in check(design, bounds={"procs": 1, "pins": 0}, engine="tlc", focus=True).caveats
    )


def test_a_build_that_runs_out_of_time_is_no_answer_and_leaves_nothing(unbuilt, tmp_path):
    assert "build" in answer("check", "relcop", "--timeout", "3", exits=3, **unbuilt)["reason"]
    assert [file.suffix for file in (tmp_path / "cache/compiled").iterdir()] in ([], [".lock"])


def test_hundreds_of_searches_take_a_few_lines(write):
    design = write(
        "x.toml", 'extends = "linux-7.3"\nfeatures = ["pins", "swap", "permissions", "discard", "numa"]'
    )
    lines = [
        line for line in cowcheck("check", design, "--except-known").stdout.splitlines() if "Searched" in line
    ]
    assert len(lines) == 4 and "every 3 of pins, swap, permissions, discard, numa" in lines[-1]


def test_a_scenario_at_the_limits_gets_an_answer(write):
    forks = [f"parent: fork c{number}" for number in range(63)]
    pins = [f"c{number % 63}: pin rw as r{number} at {number % 16}" for number in range(64)]
    stores = [f"c{number % 63}: write {number} at {number % 16}" for number in range(1800)]
    found = answer(
        "run", write("wide.cow", "\n".join([*forks, *pins, *stores, "r5: read"])), "--design", "linux-7.3"
    )
    assert (found["verdict"], found["reads"]) == ("holds", [1013])


@pytest.mark.parametrize(
    ("rule", "exports"),
    [
        ('writable_on_mprotect = "exclusive || mapcount == 1"', True),
        ('unshare_on_read_pin = "anon ? !exclusive && mapcount > 1 : longterm"', True),
        ('writable_on_swapoff = "true"', False),
    ],
)
def test_a_counterexample_has_steps_that_a_kernel_can_take(write, rule, exports):
    saved = answer("check", write("x.toml", LINUX + rule), "--except-known", exits=1)["scenario"]
    assert program.obstacle(scenario.load(Path(saved)))[1] == ""
    cowcheck("export", saved, "--format", "c", exits=0 if exports else 2)


@pytest.mark.parametrize(
    ("taker", "obstacle"), [("calls", writer.obstacle), ("runner", lambda run: program.obstacle(run)[1])]
)
@pytest.mark.parametrize(
    "event", ["never_merged", "never_swapped", "never_migrated", "never_copied", "no_unnoticed_store"]
)
def test_the_spec_knows_what_a_kernel_can_take(taker, obstacle, event):
    design = variant("linux-7.3")
    asked = query(
        design, Space(plan.TWO_PAGES, design.features), [event], runs=Runs.RANDOM, taker=taker, most_steps=30
    )
    [fault] = search(asked).faults
    assert not obstacle(scenario.parse(counterexamples.told(asked, fault).scenario, event))


def test_diff_leads_with_the_harm_and_fits_on_a_screen(write):
    shown = cowcheck("diff", "linux-7.3", write("x.toml", LINUX + 'share_on_fork = "true"'), exits=1).stdout
    assert len(shown.splitlines()) <= 60 and shown.count("Class of bug") == 1
    assert "a write leaks" in shown or "a write is lost" in shown


def test_a_fix_shows_the_bug_that_it_fixes(write):
    fix = write("x.toml", LINUX + 'keep_mark_on_drop = "true"')
    assert "The bug that this fixes, in linux-7.3" in (shown := cowcheck("diff", "linux-7.3", fix).stdout)
    assert "no_unnoticed_store is broken" in shown
    found = answer("diff", "linux-7.3", fix)
    assert found["fixed_trace"] and found["widened"] == {}


def test_a_new_way_to_a_known_issue_is_in_the_headline(write):
    change = write("x.toml", OLDER_LINUX + 'unshare_on_read_get = "anon && !exclusive && !hugetlb"')
    assert "opens a new way to" in cowcheck("diff", "clean-unshare", change).stdout.splitlines()[0]
    [(issue, saved)] = answer("diff", "clean-unshare", change)["widened"].items()
    assert issue == "lazyfree-of-shared-page"
    cowcheck("run", saved["scenario"], "--design", change, exits=1)
    cowcheck("run", saved["scenario"], "--design", "clean-unshare")


def test_mutate_prints_each_result_as_it_comes_and_an_interrupt_keeps_those(write):
    command = [*COMMAND, "mutate", "linux-7.3", "--except-known", "--jobs", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
        first = running.stdout.readline()
        running.send_signal(signal.SIGINT)
        rest = running.communicate(timeout=TIMEOUT)[0]
    assert running.returncode == 130
    assert "reuse_on_write: always yes" in first and "Not judged" in rest


def test_a_larger_change_opens_the_ways_of_a_smaller_one_and_system_calls_can_take_them(write):
    change = write("x.toml", OLDER_LINUX + 'unshare_on_read_get = "ksm || !anon"')
    saved = answer("diff", "clean-unshare", change)["widened"]["lazyfree-of-shared-page"]["scenario"]
    assert "merge" in Path(saved).read_text()
    assert not writer.obstacle(scenario.load(Path(saved)))


def test_a_new_way_is_found_where_the_old_one_is_as_short(write):
    change = write("x.toml", LINUX + 'unshare_on_read_pin = "!exclusive"')
    saved = answer("diff", "linux-7.3", change)["widened"]["huge-zero-page-loses-mark"]["scenario"]
    cowcheck("run", saved, "--design", change, exits=1)
    cowcheck("run", saved, "--design", "linux-7.3")


@pytest.mark.parametrize(
    ("features", "change", "issue"),
    [
        (
            "migration thp tracking",
            "[options]\nhuge_migration_soft_dirties = false",
            "migration-opens-soft-clean-page",
        ),
        ("zero tracking device", '[rules]\nkeep_mark_on_insert = "true"', "insert-opens-tracked-page"),
    ],
)
def test_a_change_to_an_issue_s_own_step_opens_a_way_beside_the_old_one(features, change, issue, write):
    linux = f'extends = "linux-7.3"\nfeatures = {features.split()}\n'
    old, new = write("old.toml", linux), write("new.toml", linux + change)
    saved = answer("diff", old, new)["widened"][issue]["scenario"]
    cowcheck("run", saved, "--design", new, exits=1)
    cowcheck("run", saved, "--design", old)


def test_the_search_for_new_ways_can_reach_the_harm_of_every_example():
    linux = variant("linux-7.3")
    finder = widening._Finder(linux, linux, programs.find(programs.search(), TIMEOUT), monotonic() + TIMEOUT)
    examples = {name: scenario.parse(issue.example, name) for name, issue in linux.known.items()}
    ways = finder._old_ways([widening._Goal(name, frozenset(it.features)) for name, it in examples.items()])
    assert [goal.issue for goal, way in ways.items() if not way] == []


def test_no_answer_about_new_ways_is_no_pass(monkeypatch):
    def late(*_):
        raise NoAnswer("the search ran out of time")

    monkeypatch.setattr(widening, "new_ways", late)
    new = variant("linux-7.3", writable_on_mprotect="false")
    found = diff.compare(variant("linux-7.3"), new, Request(timeout=TIMEOUT), use_cache=False)
    assert (found.exit_code, found.broken) == (3, [])
    assert "opens a new way" in found.reasons[0]
