"""The suite has every step that a kernel can take, each variant that Linux implements apart, and a probe."""

import pytest
from support import TIMEOUT

from cowcheck.linux.review import suite
from cowcheck.systems.cow.operations import OPERATIONS
from cowcheck.systems.cow.scenario import MEMORIES

pytestmark = [pytest.mark.full, pytest.mark.needs("java", "c++"), pytest.mark.xdist_group("review")]


@pytest.fixture(scope="module")
def scenarios():
    return [each.scenario for each in suite.load(TIMEOUT, print)]


# These are parts of other steps, or several in one. Every reference is released as its scenario ends.
WITHIN_OTHERS = {
    "swapout", "migrate start", "migrate finish", "migrate whole start", "merge alone", "swapoff entry",
    "uncache", "protect ro whole", "release", "fault read", "fault write", "fault unshare", "fault absent",
    "fault numa",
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
def test_a_shared_page_is_pinned_by_both_ways_of_gup(memory, scenarios):
    forking = (each for each in scenarios if each.memory == memory and len(each.processes) == 2)
    pins = {(step.write, step.slow) for each in forking for step in each.steps if step.verb == "pin"}
    assert len(pins) == 4


def test_data_is_distinct_and_not_zero_and_whoever_is_left_reads_at_the_end(scenarios):
    for each in scenarios:
        values = [step.value for step in each.steps if step.verb in ("write", "force", "supply")]
        assert 0 not in values
        assert len(set(values)) == len(values) or any(step.verb == "merge" for step in each.steps)
        assert each.steps[-1].verb in ("read", "unmap") or each.steps[-1].by_reference
