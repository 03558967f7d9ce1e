"""Shares the tests among the targets `quick`, `test`, `test-full` and `deep`, by their recorded cost."""

import os
import re
from pathlib import Path

import pytest

# The seconds of CPU that each test took, with the programs that it ran. One that is not listed is free.
COSTS = Path(__file__).with_name("costs.tsv")
LEAST_RECORDED = 0.1
# Each tier takes the cheapest tests that fit into so many seconds of CPU, with the tiers before it.
QUICK_BUDGET, TEST_BUDGET, FULL_BUDGET = 190, 900, 1900
# The programs that each may use.
QUICK_TOOLS = {"java", "gcc", "git", "apalache-mc"}
TEST_TOOLS = {*QUICK_TOOLS, "coqc", "coq_makefile", "cvc5", "ocamlopt"}
# Whatever they cost, `make test` has these, so that it tries every part.
EVERY_PART = {
    "tests/test_claims.py::test_a_claim[coq/relcop]",
    "tests/test_claims.py::test_a_claim[lelantus/proved]",
    "tests/kernel/test_guest.py::test_a_counterexample_loses_its_write_on_the_kernel[6.12]",
    "tests/test_manual.py::test_the_readme",
}
# And CI has those whose names start so: the two promises, and a test of each tie that verdicts rest on.
ALWAYS_IN_CI = (
    "tests/commands/test_install.py",
    "tests/test_manual.py::test_the_tutorial",
    "tests/kernel/test_guest.py::test_the_kernel_does_what_its_design_does[6.12]",
    "tests/kernel/test_departures.py::test_the_findings",
    "tests/kernel/test_ruled_guest.py",
    "tests/kernel/test_reproducers.py",
    "tests/litmus/test_kernel.py::test_the_kernel_s_tests_have_the_results_that_they_state[Documentation",
    "tests/litmus/test_herd.py",
    "tests/proof/test_transitions.py::test_coq_and_tlc_agree[relcop]",
    "tests/proof/test_transitions.py::test_coq_and_tlc_agree[large-folio]",
    "tests/proof/test_obligations.py::test_z3_is_asked_the_premise_of_the_theorem",
    "tests/proof/test_prover.py::test_no_random_design_is_both_proved_and_violated[40]",
    "tests/proof/test_prover.py::test_no_random_change_to_linux_is_both_proved_and_violated[12]",
    "tests/proof/test_pages.py::test_z3_has_every_page_and_no_further_shape[two pages]",
    "tests/tla/test_focus.py::test_the_focus_loses_no_state_of_one_part_and_no_decision[linux-6.12]",
    "tests/tla/test_reductions.py::test_both_agree_on_fork_and_pins",
)


def recorded():
    rows = (line.split("\t") for line in COSTS.read_text().splitlines())
    return {name: float(seconds) for name, seconds in rows}


def record(costs):
    rows = [f"{name}\t{cost:.1f}\n" for name, cost in sorted(costs.items()) if cost >= LEAST_RECORDED]
    COSTS.write_text("".join(rows))


def cheapest(names, costs, budget):
    chosen = set()
    for name in sorted(names, key=lambda name: (costs.get(name, 0), name)):
        budget -= costs.get(name, 0)
        if budget < 0:
            break
        chosen.add(name)
    return chosen


def share(tools, costs):
    """`tools` has each test with the programs that it needs. `quick` is a part of `test`."""
    quick = cheapest([name for name in tools if tools[name] <= QUICK_TOOLS], costs, QUICK_BUDGET)
    test = cheapest([name for name in tools if tools[name] <= TEST_TOOLS], costs, TEST_BUDGET)
    test |= quick | (EVERY_PART & set(tools))
    in_ci = cheapest(tools, costs, FULL_BUDGET) | {name for name in tools if name.startswith(ALWAYS_IN_CI)}
    return {"quick": quick, "test": test, "full": in_ci - test, "deep": set(tools) - in_ci - test}


def name_of(test):
    """Without the group that xdist appends."""
    return re.sub(r"@\w+$", "", test.nodeid)


def pytest_addoption(parser):
    parser.addoption(
        "--tier", choices=["quick", "test", "full", "deep"], help="run only this share of the tests"
    )
    parser.addoption("--record-costs", action="store_true", help=f"write what they cost to {COSTS.name}")


def pytest_configure(config):
    if config.getoption("record_costs") and not hasattr(config, "workerinput"):
        config.pluginmanager.register(Recorder())


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if not (tier := config.getoption("tier")):
        return
    marked_deep = {name_of(item) for item in items if item.get_closest_marker("deep")}
    tools = {
        name_of(item): {tool for mark in item.iter_markers("needs") for tool in mark.args}
        for item in items
        if name_of(item) not in marked_deep
    }
    if gone := {
        part for part in (*EVERY_PART, *ALWAYS_IN_CI) if not any(name.startswith(part) for name in tools)
    }:
        raise pytest.UsageError(f"--tier shares out the whole suite, and these are not in it: {sorted(gone)}")
    costs = recorded()
    chosen = share(tools, costs)[tier] | (marked_deep if tier == "deep" else set())
    # The longest first, so that no core is left waiting at the end.
    items[:] = sorted(
        (item for item in items if name_of(item) in chosen), key=lambda item: -costs.get(name_of(item), 0)
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    before = sum(os.times()[:4])
    try:
        return (yield)
    finally:
        item.user_properties.append(("cpu", sum(os.times()[:4]) - before))


class Recorder:
    """A test that was skipped or failed keeps its old cost, and one that did not run loses it."""

    def __init__(self):
        self.old, self.costs = recorded(), {}

    def pytest_runtest_logreport(self, report):
        name = name_of(report)
        self.costs.setdefault(name, self.old.get(name, 0))
        if report.when == "call" and report.passed:
            self.costs[name] = dict(report.user_properties)["cpu"]
            # A run takes long, and may not come to its end.
            record(self.old | self.costs)

    def pytest_sessionfinish(self):
        record(self.costs)
