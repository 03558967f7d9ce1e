"""From a harm in one play to a short scenario that shows it on one kernel and not on the other."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from cowcheck.core.errors import BadInput
from cowcheck.linux.conform.transcript import Flag
from cowcheck.linux.review import playing
from cowcheck.linux.review.harms import INWARD, OUTWARD, Harm, Judged
from cowcheck.linux.review.playing import CRASH, HANG
from cowcheck.linux.review.suite import Trial
from cowcheck.linux.review.workshop import Build
from cowcheck.systems.cow import scenario as scenarios
from cowcheck.systems.cow.scenario import Scenario, Step

PLAYS = 8
_NEW_VALUE = 99


@dataclass(frozen=True)
class Witness:
    scenario: Scenario
    harm: Harm
    # Whether it has shown in every play.
    is_steady: bool = True


class Unconfirmed(Exception):
    """It did not show again."""


def confirm(seen: Judged, harm: Harm, having: Build, lacking: Build) -> Witness | None:
    """In new guests. None if the other kernel shows it too. Raises Unconfirmed."""
    tries = [*_exposures(seen, harm), seen.scenario]
    plays = 1 if harm.property in (CRASH, HANG) else PLAYS
    shown = _harms(having, tries, PLAYS, stops=plays == 1)
    wanted = [*[OUTWARD] * (len(tries) - 1), (harm.property,)]
    found = [
        (scenario, each, sum(each in play for play in harms) == len(harms))
        for scenario, properties, harms in zip(tries, wanted, shown, strict=True)
        for each in dict.fromkeys(each for play in harms for each in play)
        if each.property in properties and (each == harm or properties == OUTWARD)
    ]
    if not found:
        raise Unconfirmed
    usual = _harms(lacking, [scenario for scenario, *_ in found], PLAYS)
    new = (
        each for each, plays in zip(found, usual, strict=True) if not any(each[1] in play for play in plays)
    )
    return next((Witness(_up_to(scenario, harm), harm, is_steady) for scenario, harm, is_steady in new), None)


def shrink(witness: Witness, having: Build, lacking: Build) -> Witness:
    """Each round tries every single cut, and then as many of those together as will do."""
    best = witness
    # Each try would take half a minute.
    while witness.harm.property != HANG:
        steps = range(len(best.scenario.steps))
        singles = _that_show(best, having, [[index] for index in steps])
        cuts = [cut[0] for cut in singles]
        joint = _that_show(best, having, [cuts[:count] for count in range(len(cuts), 1, -1)], first_only=True)
        if not (shorter := [*joint.values(), *singles.values()]):
            break
        best = min(shorter, key=lambda each: len(each.scenario.steps))
    (usual,) = _harms(lacking, [best.scenario], PLAYS)
    return witness if any(best.harm in play for play in usual) else best


def _that_show(
    witness: Witness, kernel: Build, cuts: Iterable[Sequence[int]], first_only: bool = False
) -> dict[tuple[int, ...], Witness]:
    whole = witness.scenario
    kept = ((tuple(cut), [step for at, step in enumerate(whole.steps) if at not in cut]) for cut in cuts)
    tries = {cut: scenario for cut, steps in kept for scenario in _valid(whole, steps)}
    found = {}
    shown = _harms(kernel, [*tries.values()], 1 if witness.is_steady else PLAYS, stops=first_only)
    for (cut, scenario), plays in zip(tries.items(), shown, strict=True):
        for harm in (each for play in plays for each in play if each.property == witness.harm.property):
            found[cut] = replace(witness, scenario=_up_to(scenario, harm), harm=harm)
            break
    return found


def _harms(
    kernel: Build, tries: Sequence[Scenario], plays: int, stops: bool = False
) -> list[list[list[Harm]]]:
    """Of each play of each. If it `stops`, the first crash or hang ends them all."""
    tests = [test for test in map(Trial.of, tries) for _ in range(plays)]
    found: list[list[list[Harm]]] = [[] for _ in tries]
    with closing(playing.play(kernel, tests)) as outcomes:
        for play in outcomes:
            found[play.number // plays].append(Judged(tries[play.number // plays], play).harms)
            if stops and play.end:
                break
    return found


def _exposures(seen: Judged, harm: Harm) -> Iterator[Scenario]:
    """A broken invariant is better shown by a wrong value: each holder in turn stores, and then all read."""
    if harm.property not in INWARD:
        return
    way = seen.scenario.steps[: harm.step + 1]
    holders = [
        Step(name, "read", page or 0, by_reference=page is None)
        for (name, page), held in seen.transcript.observations[harm.step + 1].pages.items()
        if not held.has(Flag.ASKED_READ_ONLY)
    ]
    for writer in holders:
        yield from _valid(seen.scenario, [*way, replace(writer, verb="write", value=_NEW_VALUE), *holders])


def _up_to(scenario: Scenario, harm: Harm) -> Scenario:
    return replace(scenario, steps=scenario.steps[: max(harm.step, 0) + 1])


def _valid(like: Scenario, steps: list[Step]) -> Iterator[Scenario]:
    """A cut may leave a step without its actor."""
    forked = {"parent", *(step.name for step in steps)}
    with suppress(BadInput):
        if all(step.actor in forked for step in steps):
            yield scenarios.parse(scenarios.unparse(replace(like, steps=steps)), like.name)
