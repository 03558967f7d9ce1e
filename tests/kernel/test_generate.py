"""The scenarios that `conform` plays."""

import pytest
from support import TIMEOUT, variant

from cowcheck.linux.conform import generate, program
from cowcheck.systems.cow.operations import OPERATIONS
from cowcheck.systems.cow.scenario import MEMORIES

pytestmark = pytest.mark.needs("java")


def test_every_step_comes_under_every_noise_and_on_every_memory():
    made = generate.generate(variant("linux-7.3"), 5000, 1, TIMEOUT)
    steps = [(each.memory, step) for each in made for step in each.steps]
    taken = [name for name, operation in OPERATIONS.items() if operation.weight]
    noisy = {(step.operation.name, noise.kind) for _, step in steps for noise in step.noise}
    assert {(name, noise) for name in taken for noise in generate.NOISES} - noisy == set()
    # Older kernels lack those folios.
    assert {memory for memory, _ in steps} == set(MEMORIES) - {"mthp"}
    assert {step.operation.name for _, step in steps} >= {*taken, "map"}


@pytest.mark.parametrize(("release", "can_pause"), [("6.1", False), ("6.12", True)])
def test_a_migration_is_paused_only_where_the_runner_can(release, can_pause):
    made = [*generate.at_random(300, 1, release)]
    paused = [each for each in made if program.pauses(each)]
    assert bool(paused) == can_pause
    assert "hugetlb" not in {each.memory for each in paused}


def test_the_pause_of_a_huge_page_also_ends_at_a_page_that_no_step_has_taken_away():
    ended = 0
    for made in (each for each in generate.at_random(2000, 1, "7.3") if each.memory == "thp"):
        if finishing := [at for at, step in enumerate(made.steps) if step.how == "finish"]:
            named = {step.page for step in made.steps[: finishing[0]] if step.verb != "read"}
            assert {made.steps[at].page for at in finishing} - named, made.steps
            ended += 1
    assert ended > 10


def test_tlc_finds_the_same_tour(request):
    def tour():
        return sorted(
            len(each.steps) for each in generate.tour(variant("linux-7.3"), TIMEOUT, ("pins", "numa"))
        )

    compiled = tour()
    request.getfixturevalue("on_tlc")
    assert tour() == compiled != []
