"""One review, from the change to what was found."""

from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache, partial
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path

from cowcheck.core import catalogue
from cowcheck.linux.reproducer import writer
from cowcheck.linux.review import (
    aim,
    consent,
    gcov,
    hunks,
    kbuild,
    playing,
    reach,
    reproducers,
    suite,
    witnesses,
    workshop,
)
from cowcheck.linux.review import baseline as baselines
from cowcheck.linux.review.baseline import Baseline
from cowcheck.linux.review.bases import Base
from cowcheck.linux.review.contrast import Contrast
from cowcheck.linux.review.harms import INWARD, WARNING, Harm, Judged
from cowcheck.linux.review.hunks import Hunk
from cowcheck.linux.review.patches import Change
from cowcheck.linux.review.playing import Play, Watch
from cowcheck.linux.review.reach import Unrun
from cowcheck.linux.review.result import Exhibit, Review
from cowcheck.linux.review.suite import Suite, SuiteCase
from cowcheck.linux.review.witnesses import Doubt, Witness
from cowcheck.linux.review.workshop import Build

# The caller's limit on the whole review comes first.
_SECONDS = 24 * 3600
_MOST_DOUBTS = 20
# So many variations that went wrong are worth a guest with the unpatched kernel.
_MOST_ODD = 64
# For how many further scenarios a harm waits that no stand-alone program could show.
_PATIENCE = 200
# For each changed file. Where the suite has fewer, there are the more variations. Each counts as two plays.
_ENOUGH_PLAYS, _ENOUGH_OF_SUITE = 3000, 1100
_MOST_FILES = 5
# Of the scenarios that ran no changed line on the unpatched kernel, since a path may vary from play to play.
_ENOUGH_BESIDE = 100
# So many more of the suite, if a new line has not run.
_ENOUGH_TO_REACH = 9000

# Each play with the harms that are new in it. Closing it ends the guests.
Outcomes = Generator[tuple[Judged, list[Harm]], None, None]


def conduct(
    review: Review,
    base: Base,
    change: Change,
    runs_build_files: bool,
    is_thorough: bool,
    progress: Callable[[str], None],
) -> None:
    """It fills in the review as it goes, so that this says what it can if time runs out."""
    changed = hunks.of(change)
    review.not_run = reach.unplayed(changed)
    touched = sorted({name for hunk in changed for name in hunk.function_names})
    review.rules = [*dict.fromkeys(rule for name in touched for rule in catalogue.FUNCTIONS.get(name, ()))]
    loaded = suite.load(_SECONDS, progress)
    with workshop.opened(base, progress) as shop:
        old = shop.base()
        review.version = old.version
        if not runs_build_files:
            consent.require_none_run(change, kbuild.host_sources(shop.tree, shop.objects))
        options = shop.options()
        new = shop.patched(old, change)
    _Reviewer(review, loaded, old, new, progress).judge(change, changed, shop.pristine, options, is_thorough)


class _Reviewer:
    def __init__(
        self,
        review: Review,
        loaded: Suite,
        old: Build,
        new: Build,
        progress: Callable[[str], None],
    ) -> None:
        self._review, self._suite, self._old, self._new, self._progress = review, loaded, old, new, progress
        self._tests, self._watch = loaded.tests, Watch(objects=new.counted)
        self._baseline: Baseline = baselines.of(old, self._tests, progress)
        self._contrast = Contrast(Judged(self._tests[0].scenario, self._baseline.play(0)))

    def judge(
        self, change: Change, changed: Sequence[Hunk], tree: Path, options: set[str], is_thorough: bool
    ) -> None:
        review, aimed = (
            self._review,
            aim.at(change, changed, self._old, self._new, self._baseline, self._tests),
        )
        files = min(len({hunk.file for hunk in changed}), _MOST_FILES) or 1
        first = [*aimed.through, *[*aimed.beside, *aimed.away][:_ENOUGH_BESIDE]][: files * _ENOUGH_OF_SUITE]
        unrun = cache(partial(self._unrun, change, changed, tree, options))
        # A guest that ends takes its counts with it, so the fatal ones come before all others.
        witness = self._first_harm(self._of_suite([*aimed.fatal, *first])) or self._first_harm(
            self._of_variations(aimed.to_vary(), (files * _ENOUGH_PLAYS - len(first)) // 2)
        )
        rest = aimed.reaching[len(first) :]
        more = rest if is_thorough or not aimed.is_local else []
        if not (witness or more) and not all(line.removed for line in unrun()):
            more = aimed.through[len(first) :][:_ENOUGH_TO_REACH]
        if more and not witness:
            witness = self._first_harm(self._of_suite(more))
            unrun.cache_clear()
        review.suite, review.reaching = len(self._tests), len(aimed.reaching)
        if witness:
            review.not_run = []
            if not self._work_up(review.harms, witness, self._new, self._old):
                review.doubts.append(str(Doubt(witnesses.NEAR, witness.scenario, witness.harm)))
            return
        if short := self._contrast.cut_short:
            review.doubts.append(
                f"{len(short)} scenario(s) stopped early on the patched kernel: {short[0].failure}"
            )
        review.not_run, review.left_out = unrun(), len(rest) - len(more)
        with ThreadPoolExecutor(1) as pool:
            shifts = pool.submit(self._contrast.shifts, self._old, self._new)
            self._find_fixes()
        review.changed = shifts.result()

    def _unrun(self, change: Change, changed: Sequence[Hunk], tree: Path, options: set[str]) -> list[Unrun]:
        old = reach.Evidence(self._baseline.lines, partial(_read, {}, tree), None, options)
        ran = gcov.lines(self._new, self._watch)
        new = reach.Evidence(ran, partial(_read, change, tree), self._new.live_lines, options)
        return reach.unrun(changed, old, new)

    def _played(self, tests: Sequence[SuiteCase], what: str) -> Generator[Play, None, None]:
        review, watch = self._review, self._watch
        with closing(playing.play(self._new, tests, watch, playing.guests())) as plays:
            for count, play in enumerate(plays):
                review.played, review.platform = review.played + 1, watch.platform or review.platform
                if count % 100 == 0:
                    self._progress(f"playing on the patched kernel: {count:,} of {len(tests):,} {what}")
                yield play

    def _of_suite(self, numbers: Sequence[int]) -> Outcomes:
        tests = [self._tests[number] for number in numbers]
        with closing(self._played(tests, "scenarios")) as plays:
            for play in plays:
                yield self._contrast.add(tests[play.number], self._baseline.play(numbers[play.number]), play)

    def _of_variations(self, numbers: Iterable[int], count: int) -> Outcomes:
        """The unpatched kernel plays only those in which something went wrong."""
        tests = [*islice(self._suite.near(numbers, self._contrast.leads.drawn()), count)]
        odd: list[Play] = []
        with closing(self._played(tests, "variations")) as plays:
            for play in plays:
                outcome = Judged(tests[play.number].scenario, play)
                odd += [play] * (not self._contrast.is_quiet(outcome))
                if play.end or self._contrast.is_novel(outcome) or len(odd) == _MOST_ODD:
                    yield from self._contrasted(tests, odd)
                    odd = []
        yield from self._contrasted(tests, odd)

    def _contrasted(self, tests: Sequence[SuiteCase], odd: Sequence[Play]) -> Outcomes:
        again = [tests[play.number] for play in odd]
        for usual in [*playing.play(self._old, again)]:
            yield self._contrast.add(again[usual.number], usual, odd[usual.number])

    def _first_harm(self, outcomes: Outcomes) -> Witness | None:
        waiting: list[tuple[Judged, list[Harm]]] = []
        review, witness, due = self._review, None, 0
        with closing(outcomes):
            for outcome, harms in outcomes:
                due = due if waiting else review.played + _PATIENCE
                waiting += [(outcome, harms)] * bool(harms)
                # A wrong value that system calls can show says more than the others, and one may come soon.
                is_due = review.played >= due or bool(harms and _is_telling(outcome, harms))
                # After a doubt there tend to be more, and they can share their guests.
                if len(waiting) >= _MOST_DOUBTS if review.doubts else is_due:
                    witness, waiting = self._confirmed_among(waiting), []
                if witness or len(review.doubts) >= _MOST_DOUBTS:
                    break
        return witness or self._confirmed_among(waiting)

    def _confirmed_among(self, waiting: Sequence[tuple[Judged, list[Harm]]]) -> Witness | None:
        """It tries the first of each property, since the most telling may be Linux's own."""
        ranked = sorted(waiting, key=lambda each: (not _is_telling(*each), _is_inward(each[1])))
        suspects = [
            (outcome, next(same))
            for outcome, harms in ranked[:_MOST_DOUBTS]
            for _, same in groupby(harms, attrgetter("property"))
        ]
        # The first is mostly enough.
        alone = int(not self._review.doubts)
        for some in filter(None, (suspects[:alone], suspects[alone:])):
            self._progress(f"confirming a harm: {some[0][1].says}")
            for found in witnesses.confirm(some, self._new, self._old):
                if isinstance(found, Witness):
                    return found
                self._review.doubts.append(str(found))
        if ranked[_MOST_DOUBTS:]:
            self._review.doubts.append("too many scenarios differed to confirm them all")
        return None

    def _find_fixes(self) -> None:
        """One for each property. A broken invariant counts only if no program could see any harm."""
        gone, fixed = self._contrast.gone, self._review.fixed
        names = [name for name in gone if name not in INWARD] or gone
        if not (suspects := [min(gone[name], key=lambda each: each[1].step) for name in names]):
            return
        self._progress(f"confirming a fix: {suspects[0][1].says}")
        for found in witnesses.confirm(suspects, self._old, self._new, looks_near=False):
            # The patch has mended the longer scenario, even if it leaves a shorter one as it was.
            if isinstance(found, Witness) and not self._work_up(fixed, found, self._old, self._new):
                fixed.append(Exhibit(found, reproducers.of(found, self._old, _SECONDS)))

    def _work_up(self, findings: list[Exhibit], witness: Witness, having: Build, lacking: Build) -> bool:
        """False, with nothing added, if shrinking has led to a harm that both kernels have."""
        # So it stands if time runs out.
        findings.append(finding := Exhibit(witness))
        self._progress("shrinking its scenario")
        shrunk = witnesses.shrink(witness, having)
        self._progress("writing its reproducer")
        with ThreadPoolExecutor(1) as pool:
            is_usual = pool.submit(witnesses.is_usual, shrunk, lacking)
            reproducer = reproducers.of(shrunk, having, _SECONDS)
        finding.witness, finding.reproducer = shrunk, reproducer
        if is_usual.result():
            findings.pop()
        return not is_usual.result()


def _is_telling(outcome: Judged, harms: Sequence[Harm]) -> bool:
    return not _is_inward(harms) and not writer.obstacle(outcome.scenario)


def _is_inward(harms: Sequence[Harm]) -> bool:
    return harms[0].property in (*INWARD, WARNING)


def _read(change: Change, tree: Path, name: str) -> bytes | None:
    if name in change:
        return change[name].new
    return (tree / name).read_bytes() if (tree / name).is_file() else None
