"""Where the model is nondeterministic, it is given the choice that the kernel made.

Each choice is one that `check` explores anyway, so the result is still a run of the design.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from cowcheck.core.model import Design
from cowcheck.linux.conform.transcript import Flag, Transcript
from cowcheck.systems.cow.playing.play import play
from cowcheck.systems.cow.playing.playback import Playback
from cowcheck.systems.cow.scenario import Noise, Step


def follow(
    design: Design, transcripts: Sequence[Transcript], timeout: float, progress: Callable[[str], None]
) -> list[Playback]:
    """The design's run of each transcript's scenario."""
    scripts = [
        [(index, step) for index in range(len(told.scenario.steps)) for step in _as_taken(told, index)]
        for told in transcripts
    ]
    # The kernel's huge page had its own size, whatever the scenario says.
    guided = [
        replace(told.scenario, steps=[step for _, step in script], folio_pages=0)
        for told, script in zip(transcripts, scripts, strict=True)
    ]
    playbacks = play(design, guided, timeout, progress)
    for playback, told, script in zip(playbacks, transcripts, scripts, strict=True):
        start, *rest = playback.moments
        playback.scenario = told.scenario
        playback.moments = [start, *(replace(moment, step=script[moment.step][0]) for moment in rest)]
        for index in set(range(len(told.scenario.steps))) - {index for index, _ in script}:
            playback.ignored[index] = "the kernel left this KSM page in place"
    return playbacks


def _as_taken(transcript: Transcript, index: int) -> Iterator[Step]:
    step = transcript.scenario.steps[index]
    if index >= transcript.steps_taken or step.by_reference:
        yield step
        return
    before, after = (seen.pages for seen in transcript.observations[index : index + 2])
    if not (old := before.get((step.actor, step.page))):
        yield step
        return

    def with_dirty_bit(taken: Step) -> Step:
        """The model does not track that bit. Linux 6.1 drops it when it splits a huge entry."""
        clean = taken.verb in ("mprotect", "merge") and not before[taken.actor, taken.page].has(Flag.DIRTY)
        return replace(taken, noise=(*taken.noise, Noise("clean"))) if clean else taken

    if old.has(Flag.MAYBE_SHARED):
        # The answer depends on the order in which processes came and went, which the model forgets.
        step = replace(step, noise=(*step.noise, Noise("false_share")))
    new = after.get((step.actor, step.page), old)
    # Reclaim and migration find a KSM page's mappings through KSM's own records, which may lack some.
    stayed = old.has(Flag.KSM) and new.has(Flag.PRESENT) and new.frame == old.frame
    mapped = {page.frame for holder, page in before.items() if holder[1] is not None}
    orphans = {page.frame for page in before.values() if page.has(Flag.KSM)} - mapped
    if step.verb == "merge" and orphans and new.frame == old.frame:
        # KSM may pass over a duplicate that only a reference holds.
        yield with_dirty_bit(replace(step, how="alone"))
    elif not (step.verb in ("swapout", "migrate") and stayed):
        yield with_dirty_bit(step)
    elif step.verb == "swapout" and new.has(Flag.SWAPCACHE):
        yield from (replace(step, how="cached"), replace(step, verb="fault", how="read"))

    for (name, page), now in after.items():
        was = before.get((name, page))
        if page is None or not was or (name, page) == (step.actor, step.page):
            continue
        # KSM's scan goes on to the other mappings of the same page.
        if step.verb == "merge" and was.frame == old.frame != now.frame and now.has(Flag.KSM):
            yield with_dirty_bit(Step(name, "merge", page))
        # A page that is read from disk and copied in one fault is never seen in the swap cache.
        if not old.frame and not now.frame and now.slot == old.slot:
            yield Step(name, "evict", page)
