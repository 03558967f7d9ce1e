"""Where the model is nondeterministic, it is given the choice that the kernel made.

Each choice is one that `check` explores anyway, so the result is still a run of the design.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from cowcheck.core.model import Design
from cowcheck.core.vocabulary import PIN_BIAS
from cowcheck.linux.conform.transcript import Flag, Holder, Observation, Page, Transcript, is_before
from cowcheck.systems.cow.playing.play import play
from cowcheck.systems.cow.playing.playback import Playback
from cowcheck.systems.cow.scenario import Noise, Step

Pages = Mapping[Holder, Page]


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
        replace(told.scenario, steps=[step for _, step in script], folio_pages=0, outline=told.scenario)
        for told, script in zip(transcripts, scripts, strict=True)
    ]
    playbacks = play(design, guided, timeout, progress)
    for playback, told, script in zip(playbacks, transcripts, scripts, strict=True):
        start, *rest = playback.moments
        playback.scenario = told.scenario
        playback.moments = [start, *(replace(moment, step=script[moment.step][0]) for moment in rest)]
        for index in set(range(len(told.scenario.steps))) - {index for index, _ in script}:
            playback.ignored[index] = "the kernel passed this step over"
    return playbacks


def _as_taken(transcript: Transcript, index: int) -> Iterator[Step]:
    step = transcript.scenario.steps[index]
    if index >= transcript.steps_taken:
        yield step
        return
    before, seen = transcript.observations[index].pages, transcript.observations[index + 1]
    if "declined" not in seen.events and not _overlooked(step, before, seen.pages, transcript.release):
        step = replace(step, noise=_noise(step, before, seen))
        if step.verb == "fork" and _has_pinned(transcript, index):
            step = replace(step, noise=(*step.noise, Noise("past_pin")))
        if _splits_migrated_folio(transcript, index):
            yield from _piecemeal(step, before)
        else:
            yield from _own(step, before, seen)
        yield from _side_effects(step, before, seen.pages)


def _has_pinned(transcript: Transcript, index: int) -> bool:
    """Whether the step's process has ever taken a pin, which the kernel remembers and the model does not."""
    steps = transcript.scenario.steps
    return any(
        step.actor == steps[index].actor
        and (step.verb == "pin" or any(count >= PIN_BIAS for count, _ in seen.held.values()))
        for step, seen in zip(steps[:index], transcript.observations[1:], strict=False)
    )


def _splits_migrated_folio(transcript: Transcript, index: int) -> bool:
    """Migration takes a folio's PTEs one by one, and so leaves it flagged as partly mapped for good."""
    steps, seen = transcript.scenario.steps, transcript.observations
    step = steps[index]
    old = seen[index].pages.get((step.actor, step.page))
    if "whole" not in step.how or step.verb not in ("swapout", "migrate"):
        return False
    if not (old and old.is_large and old.has(Flag.PRESENT)) or old.has(Flag.LAZYFREE):
        return False
    migrated = (
        before.pages.get((earlier.actor, earlier.page))
        for earlier, before in zip(steps[:index], seen, strict=False)
        if earlier.verb == "migrate" and "whole" in earlier.how
    )
    is_flagged = any(page and page.is_large and not page.has(Flag.HUGE_ENTRY) for page in migrated)
    # A folio that went to disk whole has left no page to look at, and none of its entries is present.
    entries = [seen[index + 1].pages[holder] for holder in _mappers(seen[index].pages, old, old.folio_pages)]
    is_split = any(entry.frame and not entry.is_large for entry in entries)
    return is_flagged and is_split


def _piecemeal(step: Step, before: Pages) -> Iterator[Step]:
    old = before[step.actor, step.page]
    yield replace(step, verb="split", how="")
    for name, page in _mappers(before, old, old.folio_pages):
        yield Step(name, step.verb, page, how="cached" if step.verb == "swapout" else "")


def _overlooked(step: Step, before: Pages, after: Pages, release: str) -> bool:
    """The calls that aim these steps at a page once could not see through a hinting entry."""
    old, new = (pages.get((step.actor, step.page)) for pages in (before, after))
    if not (old and new and step.verb in ("migrate", "merge", "split", "swapout")):
        return False
    unmoved = old.has(Flag.HINTING) and new.has(Flag.HINTING) and old.has(Flag.KSM) == new.has(Flag.KSM)
    return unmoved and is_before(release, (6, 6))


def _noise(step: Step, before: Pages, seen: Observation) -> tuple[Noise, ...]:
    """What the kernel really met. A holder lets go of a lock that the kernel waits for."""
    noises = [noise for noise in step.noise if noise.kind == "clean"]
    for page, (count, locked) in ({} if "waited" in seen.events else seen.held).items():
        on = None if (held := before.get((step.actor, page))) and held.is_large else page
        noises += [Noise("transient", count, on), Noise("contended", locked, on)]
    mapped = {page: held for (name, page), held in before.items() if name == step.actor and page is not None}
    # What a folio's holder adds to every page must not reach the pages outside it.
    noises += [
        Noise(kind, 0, page)
        for page in mapped
        if page not in seen.held and not mapped[page].is_large
        for kind in ("transient", "contended")
    ]
    if any(held.has(Flag.MAYBE_SHARED) for held in mapped.values()):
        # The answer depends on the order in which processes came and went, which the model forgets.
        noises.append(Noise("false_share"))
    return tuple(noises)


def _own(step: Step, before: Pages, seen: Observation) -> Iterator[Step]:
    after = seen.pages
    old = before.get((step.actor, step.page))
    new = after.get((step.actor, step.page), old)
    if step.by_reference or not (old and new):
        yield step
    elif step.verb == "fault" and step.how in ("write", "unshare"):
        # A kernel finishes the faults that it starts.
        yield replace(step, verb="touch" if step.how == "write" else "unshare", how="")
    elif step.verb == "swapoff":
        yield replace(step, how="", page=0)
    elif step.verb in ("swapout", "reclaim") and old.has(Flag.LAZYFREE):
        is_whole = step.verb == "reclaim" or "whole" in step.how
        if not is_whole:
            yield replace(step, verb="split", how="")
        if is_whole or not new.is_large:
            yield from _dropping(
                step, _mappers(before, old, old.folio_pages if is_whole else 1), before, after
            )
    elif step.verb in ("swapout", "migrate") and old.has(Flag.KSM) and _untouched(old, new):
        # Reclaim and migration find a KSM page's mappings through KSM's own records, which may lack some.
        if (
            step.verb == "swapout"
            and new.has(Flag.SWAPCACHE)
            and not (old.has(Flag.SWAPCACHE) or seen.reread)
        ):
            yield replace(step, how="missed")
    elif step.verb == "merge" and (first := _protected_first(step, before, after)):
        yield replace(step, actor=first[0], page=first[1], how="alone")
    elif step.verb == "merge" and _has_orphans(before) and new.frame == old.frame:
        # KSM may pass over a duplicate that none of its own mappings has.
        yield replace(step, how="alone")
    elif seen.reread:
        yield replace(step, how="cached")
    else:
        yield step
    yield from (Step(name, "swapout", page, how="cached") for name, page in seen.reread)
    yield from (Step(name, "fault", page, how="read") for name, page in seen.reread)


def _stayed(old: Page, new: Page) -> bool:
    return new.has(Flag.PRESENT) and new.frame == old.frame


def _untouched(old: Page, new: Page) -> bool:
    """A migration that gives up puts the entry back without its hint."""
    return _stayed(old, new) and old.has(Flag.HINTING) == new.has(Flag.HINTING)


def _protected_first(step: Step, before: Pages, after: Pages) -> tuple[str, int] | None:
    """Another mapping of the page, if KSM came to that one first and cleaned its entry."""
    own = step.actor, step.page
    cleaned = [
        holder
        for holder in _mappers(before, before[own], 1)
        if before[holder].has(Flag.DIRTY)
        and not after[holder].has(Flag.DIRTY)
        and _stayed(before[holder], after[holder])
    ]
    return cleaned[0] if cleaned and own not in cleaned else None


def _has_orphans(pages: Pages) -> bool:
    scanned = {page.frame for page in pages.values() if page.has(Flag.MERGEABLE) and page.has(Flag.PRESENT)}
    return any(page.has(Flag.KSM) and page.frame not in scanned for page in pages.values())


def _mappers(pages: Pages, of: Page, size: int) -> list[tuple[str, int]]:
    """The mappings that have one of `size` aligned frames around that page."""
    same = (
        holder
        for holder, page in pages.items()
        if page.has(Flag.PRESENT) and page.frame // size == of.frame // size
    )
    return [(name, page) for name, page in same if page is not None]


def _dropping(step: Step, mappers: list[tuple[str, int]], before: Pages, after: Pages) -> Iterator[Step]:
    """Reclaim goes from one process to the next, in an order of its own, until it cannot drop the page."""
    dirtied = Flag.PAGE_DIRTY | Flag.SWAPPED | Flag.ZERO
    kept = [holder for holder in mappers if not after[holder].is_absent]
    stopping = sorted(kept, key=lambda each: before[each].has(Flag.DIRTY) != after[each].has(dirtied))[:1]
    for name, page in [*(holder for holder in mappers if holder not in kept), *stopping]:
        yield Step(
            name, "reclaim", page, noise=tuple(replace(each, page=None) for each in step.noise if each.count)
        )
    # A folio that is no longer lazily freed may be swapped out by the next pass, or only split.
    for name, page in kept:
        if after[name, page].has(Flag.SWAPPED | Flag.ZERO):
            yield Step(name, "swapout", page, how="whole cached")
        elif before[name, page].is_large and not after[name, page].is_large:
            yield Step(name, "split", page)


def _side_effects(step: Step, before: Pages, after: Pages) -> Iterator[Step]:
    """What the kernel did to other entries, or did further, on its own."""
    for (name, page), now in after.items():
        was = before.get(
            (name, step.page if step.verb == "remap" and (name, page) == (step.actor, step.target) else page)
        )
        if page is None or not was:
            continue
        old = before.get((step.actor, step.page), was)
        is_other = (name, page) != (step.actor, step.page)
        # KSM's scan goes on to the other mappings of the same page.
        if is_other and step.verb == "merge" and was.frame == old.frame != now.frame and now.has(Flag.KSM):
            yield Step(name, "merge", page)
        # A hinting fault restores the folio's other entries too, if they are in the same VMA.
        restored = was.has(Flag.HINTING) and not now.has(Flag.HINTING)
        if is_other and restored and was.is_large and step.operation.faults:
            yield Step(name, "fault", page, how="read")
        # A mapping that merges with a new one counts as soft-dirty.
        if was.has(Flag.SOFT_TRACKED) and not now.has(Flag.SOFT_TRACKED):
            yield Step(name, "untrack", page, how="soft")
        # Reclaim may go on to the disk, and a page that is read and copied in one fault is never seen cached.
        was_read = is_other and (now.slot == old.slot or step.verb == "collapse")
        if now.slot and not now.frame and (step.verb in ("swapout", "reclaim") or was_read):
            yield Step(name, "evict", page)
