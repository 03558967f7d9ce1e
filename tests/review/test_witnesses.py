"""Confirming a harm, with a function in the place of each kernel."""

import pytest

from cowcheck.linux.review import playing, witnesses
from cowcheck.linux.review.harms import Judged
from cowcheck.linux.review.playing import Play
from cowcheck.linux.review.witnesses import Doubt, Witness
from cowcheck.systems.cow import scenario


def kernel(warns, end=""):
    """It warns in the last step of any scenario for whose verbs `warns` is true."""

    def lines(test):
        steps = test.scenario.steps
        warnings = ["log WARNING: at place"] * warns({step.verb for step in steps})
        return [*"." * len(steps), *warnings, "."], end, end

    return lines


@pytest.fixture(autouse=True)
def guests(monkeypatch):
    started = []

    def play(lines, tests, at_once):
        started.append(lines)
        yield from (Play(number, *lines(test)) for number, test in enumerate(tests))

    monkeypatch.setattr(playing, "play", play)
    return started


def suspect(*verbs):
    steps = scenario.parse("".join(f"parent: {verb}\n" for verb in verbs), "")
    seen = Judged(steps, Play(0, [*"." * len(verbs), "log WARNING: at place", "."]))
    return seen, seen.harms[0]


def test_several_harms_share_their_guests_and_each_gets_its_own_answer(guests):
    old = kernel(lambda verbs: "dontneed" in verbs or verbs == {"lazyfree"})
    new = kernel(lambda verbs: bool(verbs & {"dontneed", "lazyfree", "swapout"}))
    suspects = [suspect("dontneed"), suspect("touch", "lazyfree"), suspect("touch", "swapout")]
    near, real = witnesses.confirm(suspects, new, old)
    assert near == Doubt(witnesses.NEAR, suspects[1][0].scenario, suspects[1][1])
    assert [step.verb for step in real.scenario.steps] == ["touch", "swapout"]
    assert len(guests) == 2


def test_a_harm_that_no_new_guest_shows_is_a_doubt():
    sound = kernel(lambda verbs: False)
    (doubt,) = witnesses.confirm([suspect("touch")], sound, sound)
    assert "not again" in doubt.why


@pytest.mark.parametrize("end", [playing.CRASH, playing.HANG])
def test_a_guest_that_ends_confirms_another_harm_unless_the_unpatched_one_ends_too(end):
    sound, ending = kernel(lambda verbs: False), kernel(lambda verbs: False, end)
    (witness,) = witnesses.confirm([suspect("touch")], ending, sound)
    assert (type(witness), witness.harm.property) == (Witness, end)
    (doubt,) = witnesses.confirm([suspect("touch")], ending, ending)
    assert type(doubt) is Doubt


@pytest.mark.parametrize(("own", "is_usual"), [({"lazyfree"}, True), ({"dontneed"}, False)])
def test_a_bug_of_linux_s_own_is_seen_behind_steps_that_only_go_together(own, is_usual):
    seen, harm = suspect("touch", "swapout", "mprotect", "lazyfree")
    assert witnesses.is_usual(Witness(seen.scenario, harm), kernel(own.__eq__)) == is_usual


@pytest.mark.parametrize("lanes", [1, 2, 3])
def test_each_test_goes_to_one_guest_and_none_gets_every_second(lanes):
    shares = playing.dealt(101, lanes)
    assert sorted(number for share in shares for number in share) == [*range(101)]
    assert all(share == sorted(share) and {number % 2 for number in share} == {0, 1} for share in shares)
