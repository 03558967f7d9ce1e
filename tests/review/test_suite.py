"""The suite has every step that a kernel can take, each variant that Linux implements apart, and a probe."""

import re
from itertools import cycle, islice, pairwise

import pytest
from support import TIMEOUT

from cowcheck.linux.conform import program
from cowcheck.linux.review import suite
from cowcheck.systems.cow.operations import OPERATIONS
from cowcheck.systems.cow.scenario import BLOCK, MEMORIES, inline, unparse
from cowcheck.systems.cow.variants import VARIANTS

pytestmark = [pytest.mark.full, pytest.mark.needs("java", "c++"), pytest.mark.xdist_group("review")]


@pytest.fixture(scope="module")
def loaded():
    return suite.load(TIMEOUT, print)


@pytest.fixture(scope="module")
def scenarios(loaded):
    return [each.scenario for each in loaded.tests]


# These are parts of other steps, or several in one. Every reference is released as its scenario ends.
WITHIN_OTHERS = {
    "merge alone", "swapoff entry", "uncache", "release", "fault read",
    "fault write", "fault unshare", "fault absent", "fault numa", "fault device",
}  # fmt: skip


def missing(scenarios):
    taken = {step.operation.name for each in scenarios for step in each.steps}
    return {name for name, each in OPERATIONS.items() if not each.unplayable} - taken


def test_it_has_every_step_and_every_kind_of_memory(scenarios):
    assert missing(scenarios) == WITHIN_OTHERS
    assert "fork" in missing([each for each in scenarios if len(each.processes) == 1])
    mapped = {step.how for each in scenarios for step in each.steps if step.verb == "map"}
    assert {each.memory for each in scenarios} | mapped == set(MEMORIES)


@pytest.mark.parametrize("memory", ["anon", "thp", "hugetlb"])
def test_a_shared_page_is_pinned_by_both_ways_of_gup_and_gets_a_third_process(memory, scenarios):
    pairs = (pair for each in scenarios if each.memory == memory for pair in pairwise(each.steps))
    after_fork = [step for before, step in pairs if before.verb == "fork"]
    assert len({(step.write, step.slow) for step in after_fork if step.verb == "pin"}) == 4
    assert {step.verb for step in after_fork} >= {"force", "fork", "call"}


@pytest.mark.parametrize("memory", ["anon", "thp", "mthp"])
def test_steps_meet_a_migration_entry(memory, scenarios):
    paused = ((each, at) for each in scenarios if each.memory == memory for at in program.pauses(each))
    assert {each.steps[at + 1].verb for each, at in paused} >= {"fork", "mprotect", "track", "unmap"}


def test_a_mapping_that_was_made_read_only_is_opened_again_for_a_last_store(scenarios):
    closed = [each for each in scenarios if "parent: protect ro\n" in unparse(each) and each.memory == "anon"]
    own = ([step for step in each.steps if not step.by_reference] for each in closed)
    stores = ([step for step in steps if step.verb != "read"] for steps in own)
    tails = {" ".join(step.operation.name for step in some[-2:]) for some in stores}
    assert "protect rw write" in tails
    assert "protect ro write" not in tails


@pytest.mark.parametrize("verb", ["remap", "move"])
def test_one_page_of_a_huge_one_goes_to_where_there_is_no_page_table(verb, scenarios):
    steps = (step for each in scenarios if each.memory == "thp" for step in each.steps)
    assert (verb, BLOCK) in {(step.operation.name, step.target) for step in steps}


def test_variations_keep_to_their_families_and_go_where_the_suite_does_not(loaded, scenarios):
    def oddities(some):
        steps = [step for each in some for step in each.steps]
        return any(step.style == "async" for step in steps), max(step.page % BLOCK for step in steps)

    numbers = [at for at, each in enumerate(loaded.tests) if each.family.endswith(" track whole")]
    varied = [*islice(loaded.near(cycle(numbers)), 300)]
    assert varied == [*islice(loaded.near(cycle(numbers)), 300)]
    assert any("track all" in each.text for each in varied)
    # A step that comes in between may end the process first, or unmap all its pages.
    assert all(re.search("track whole|track all|parent: (exit|unmap all)", each.text) for each in varied)
    assert (oddities(scenarios), oddities(each.scenario for each in varied)) == ((False, 8), (True, 511))


def test_each_family_can_be_varied(loaded):
    numbers = {test.family: number for number, test in enumerate(loaded.tests)}
    assert len([*loaded.near(numbers.values())]) == len(numbers)


def test_it_has_every_variant_and_variations_have_each_alone(loaded, scenarios):
    safe = set(VARIANTS) - {"reckless"}
    assert {variant.name for each in scenarios for variant in each.variants} == safe
    varied = (each.scenario.variants for each in islice(loaded.near(range(0, len(scenarios), 3)), 10000))
    assert {some[0].name for some in varied if len(some) == 1} == safe


def test_a_neighbour_differs_where_a_step_may_take_it_along(scenarios):
    def has(pattern):
        return any(re.search(pattern, inline(each)) for each in scenarios)

    assert has("memory anon;.* mirror r. as \\w+ at 1; parent: roundtrip move")
    assert has("memory shared; variant[^;]* readahead.* track wide;(?!.*track).* dontneed at 1;")


def test_data_is_distinct_and_not_zero_and_whoever_is_left_reads_at_the_end(scenarios):
    for each in scenarios:
        values = [step.value for step in each.steps if step.verb in ("write", "force", "supply")]
        assert 0 not in values
        assert len(set(values)) == len(values) or any(step.verb == "merge" for step in each.steps)
        assert each.steps[-1].verb in ("read", "unmap", "exit") or each.steps[-1].by_reference
