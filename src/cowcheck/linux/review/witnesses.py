"""From a harm in one play to a short scenario that shows it on one kernel and not on the other."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import combinations, islice

from cowcheck.core.errors import BadInput
from cowcheck.linux.conform.transcript import Flag
from cowcheck.linux.review import playing
from cowcheck.linux.review.harms import INWARD, OUTWARD, WARNING, Harm, Judged
from cowcheck.linux.review.playing import CRASH, HANG
from cowcheck.linux.review.suite import SuiteCase
from cowcheck.linux.review.workshop import Build
from cowcheck.systems.cow import scenario as scenarios
from cowcheck.systems.cow.scenario import Scenario, Step

NEAR = "this is new, but with fewer steps the unpatched kernel does such harm too"
_ONCE = "this was seen once, and not again in a new guest"
PLAYS = 8
# What reclaim does depends on what the guest has played before.
_PLAYS_TO_SETTLE = 64
# That is every cut of up to six steps, and every pair of up to ten.
_MOST_NEAR = 64
_NEW_VALUE = 99
# In what the runner says of a step that faults for ever.
_ENDLESS = "without end"

# The harms of each play of one scenario.
Plays = list[list[Harm]]


@dataclass(frozen=True)
class Witness:
    scenario: Scenario
    harm: Harm
    # Whether it has shown in every play.
    is_steady: bool = True


@dataclass(frozen=True)
class Doubt:
    """Why a harm cannot be put down to the patch."""

    why: str
    scenario: Scenario
    harm: Harm

    def __str__(self) -> str:
        return f"{self.why}: {self.harm.says}, after {scenarios.inline(up_to(self.scenario, self.harm))}"


def confirm(
    suspects: Sequence[tuple[Judged, Harm]], having: Build, lacking: Build, looks_near: bool = True
) -> Iterator[Witness | Doubt]:
    """All in one new guest of each kernel. Nothing comes of a harm that the other kernel shows too."""
    suspicions = [_Suspicion(seen, harm, looks_near) for seen, harm in suspects]
    tries = [scenario for suspicion in suspicions for scenario in suspicion.tries]
    near = [scenario for suspicion in suspicions for scenario in suspicion.near]
    with ThreadPoolExecutor(1) as pool:
        usually = pool.submit(_harms, lacking, tries, PLAYS, once=near)
        shown = iter(_harms(having, tries, PLAYS))
    usual, nearby = iter(usually.result()), iter(usually.result()[len(tries) :])
    for suspicion in suspicions:
        found = suspicion.judge(
            [*islice(shown, len(suspicion.tries))],
            [*islice(usual, len(suspicion.tries))],
            [*islice(nearby, len(suspicion.near))],
        )
        if isinstance(found, Doubt) and found.why == _ONCE:
            found = _settled(found, having, lacking)
        if found:
            yield found


class _Suspicion:
    def __init__(self, seen: Judged, harm: Harm, looks_near: bool) -> None:
        self._scenario, self._harm = seen.scenario, harm
        self.tries = [*_exposures(seen, harm), seen.scenario]
        cuts = [(at,) for at in range(harm.step if looks_near else 0)]
        self.near = [*_cut(up_to(seen.scenario, harm), cuts).values()]

    def judge(self, shown: list[Plays], usual: list[Plays], nearby: list[Plays]) -> Witness | Doubt | None:
        """From its tries on each kernel, and from the near ones on that which should lack the harm."""
        harm = self._harm
        if any(harm in play for play in usual[-1]):
            return None
        if _has_like(nearby, harm):
            # Linux's own bugs show in some plays and not in others, where reclaim has a say.
            return Doubt(NEAR, self._scenario, harm) if any(harm in play for play in shown[-1]) else None
        for scenario, plays, others in zip(self.tries, shown, usual, strict=True):
            for each in (each for play in plays for each in play):
                is_wanted = each == harm if scenario is self._scenario else each.property in OUTWARD
                if is_wanted and not any(each in play for play in others):
                    return Witness(up_to(scenario, each), each, all(each in play for play in plays))
        # Corrupted memory may do another harm in each guest.
        for each in (each for play in shown[-1] for each in play if each.property in (CRASH, HANG)):
            if not _has_like([usual[-1], *nearby], each):
                return Witness(up_to(self._scenario, each), each, is_steady=False)
        return Doubt(_ONCE, self._scenario, harm)


def _settled(doubt: Doubt, having: Build, lacking: Build) -> Witness | Doubt:
    """The later steps of one play may leave the guest so that the next never shows the harm."""
    unsteady = Witness(up_to(doubt.scenario, doubt.harm), doubt.harm, is_steady=False)
    is_confirmed = _times_shown(unsteady, having) >= PLAYS and not _times_shown(unsteady, lacking)
    return unsteady if is_confirmed else doubt


def _times_shown(witness: Witness, kernel: Build) -> int:
    (plays,) = _harms(kernel, [witness.scenario], _PLAYS_TO_SETTLE, stops=True)
    return sum(witness.harm in play for play in plays)


def shrink(witness: Witness, having: Build) -> Witness:
    """Each round tries every single cut, and then as many of those together as will do."""
    # Each try of a silent hang would take half a minute.
    while witness.harm.property != HANG or _ENDLESS in witness.harm.says:
        parts = range(-len(witness.scenario.variants), len(witness.scenario.steps))
        singles = _that_show(witness, having, [(index,) for index in parts])
        cuts = tuple(index for (index,) in singles)
        joint = _that_show(
            witness, having, [cuts[:count] for count in range(len(cuts), 1, -1)], first_only=True
        )
        witness = min([witness, *joint.values(), *singles.values()], key=_size)
        if len(cuts) <= 1 or cuts in joint:
            break
    return witness


def _size(witness: Witness) -> int:
    return len(witness.scenario.steps) + len(witness.scenario.variants)


def is_usual(witness: Witness, kernel: Build) -> bool:
    """Whether the other kernel shows it too, or its like with fewer steps.

    Shrinking can stick at steps that only a joint cut removes, such as two that undo each other.
    """
    earlier = range(witness.harm.step)
    cuts = (cut for size in earlier for cut in combinations(earlier, size + 1))
    near = _cut(witness.scenario, islice(cuts, _MOST_NEAR))
    plays, *nearby = _harms(kernel, [witness.scenario], PLAYS, once=[*near.values()])
    return any(witness.harm in play for play in plays) or _has_like(nearby, witness.harm)


def _has_like(shown: Iterable[Plays], harm: Harm) -> bool:
    return any(each.is_like(harm) for plays in shown for play in plays for each in play)


def _that_show(
    witness: Witness, kernel: Build, cuts: Iterable[tuple[int, ...]], first_only: bool = False
) -> dict[tuple[int, ...], Witness]:
    tries = _cut(witness.scenario, cuts)
    found = {}
    shown = _harms(kernel, [*tries.values()], 1 if witness.is_steady else PLAYS, stops=first_only)
    for (cut, scenario), plays in zip(tries.items(), shown, strict=True):
        for harm in (each for play in plays for each in play if each.is_like(witness.harm)):
            found[cut] = replace(witness, scenario=up_to(scenario, harm), harm=harm)
            break
    return found


def _cut(whole: Scenario, cuts: Iterable[tuple[int, ...]]) -> dict[tuple[int, ...], Scenario]:
    """Steps go by their indexes, and the variants by the numbers before those."""
    found = {}
    for cut in cuts:
        variants = (each for at, each in enumerate(whole.variants, -len(whole.variants)) if at not in cut)
        steps = [step for at, step in enumerate(whole.steps) if at not in cut]
        for scenario in _valid(replace(whole, variants=(*variants,)), steps):
            found[cut] = scenario
    return found


def _harms(
    kernel: Build, tries: Sequence[Scenario], plays: int, stops: bool = False, once: Sequence[Scenario] = ()
) -> list[Plays]:
    """Of each play of each, and then of those played once. If it `stops`, a crash or a hang ends them all."""
    every = [*tries, *once]
    owners = [number for number in range(len(every)) for _ in range(plays if number < len(tries) else 1)]
    found: list[Plays] = [[] for _ in every]
    while owners:
        playing_now, owners = owners, []
        tests = [SuiteCase.of(every[number]) for number in playing_now]
        at_once = playing.guests() if plays == 1 and not stops else 1
        with closing(playing.play(kernel, tests, at_once=at_once)) as outcomes:
            for play in outcomes:
                owner = playing_now[play.number]
                found[owner].append(Judged(every[owner], play).harms)
                if stops and play.end:
                    break
                # Each further play of that scenario would cost a boot.
                if play.spoils_guest and plays > 1:
                    owners = [number for number in playing_now if number > owner]
                    break
    return found


def _exposures(seen: Judged, harm: Harm) -> Iterator[Scenario]:
    """A wrong value says more than a warning or an invariant. So each holder stores, and then all read."""
    if harm.property not in (*INWARD, WARNING) or not 0 <= harm.step < seen.transcript.steps_taken:
        return
    way = seen.scenario.steps[: harm.step + 1]
    after = seen.transcript.observations[harm.step + 1]
    holders = [
        Step(name, "read", page or 0, by_reference=page is None)
        for (name, page), held in after.pages.items()
        if not held.has(Flag.ASKED_READ_ONLY)
    ]
    holders += [Step(name, "read", by_reference=True) for name in after.mirrors]
    for writer in holders:
        yield from _valid(seen.scenario, [*way, replace(writer, verb="write", value=_NEW_VALUE), *holders])


def up_to(scenario: Scenario, harm: Harm) -> Scenario:
    return replace(scenario, steps=scenario.steps[: max(harm.step, 0) + 1])


def _valid(like: Scenario, steps: Iterable[Step]) -> Iterator[Scenario]:
    """Without the steps of those whom a cut has taken away. Nothing, if no scenario can have the rest."""
    actors, kept = {*like.processes} - {step.name for step in like.steps}, []
    for step in steps:
        if step.actor in actors:
            actors.add(step.name)
            kept.append(step)
    with suppress(BadInput):
        yield scenarios.parse(scenarios.unparse(replace(like, steps=kept)), like.name)
