"""What harm one play shows, judged from what the kernel did and with no design."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from cowcheck.linux.conform import compare, eager, transcript
from cowcheck.linux.conform.eager import View
from cowcheck.linux.conform.transcript import Flag, Holder, Observation, Page, Transcript
from cowcheck.linux.review.playing import CRASH, HANG, Play
from cowcheck.systems.cow.scenario import MAX_VALUE, Scenario, Step
from cowcheck.systems.cow.variants import FILES

WARNING = "warning"
# What a program can see for itself comes first, and what only the module sees last.
OUTWARD = ("isolation", "coherence", "no_forbidden_store", "no_unnoticed_store", "no_denied_store")
INWARD = (
    "inv1", "inv2", "inv3", "inv4", "cop", "exclusive",
    "stray_mark", "missing_mark", "outdated_mirror", "stale_tlb",
)  # fmt: skip
PROPERTIES = (*OUTWARD, CRASH, HANG, "no_lost_record", WARNING, *INWARD, "no_leak")

_COUNTED = Flag.PRESENT | Flag.ON_DEVICE | Flag.CEDED
# How the runner's reason starts, if it stops at a harm.
_STOPS = (
    ("the process died", CRASH),
    ("a mapping is gone", CRASH),
    ("a step hangs", HANG),
    ("an access gets through", "no_forbidden_store"),
    ("the kernel reads another value", "coherence"),
    ("the rest of a hugetlb page", "coherence"),
    ("a store has not reached the disk", "no_lost_record"),
    ("pagemap hides", "no_lost_record"),
)
_STORES = {
    "no_forbidden_store": "stores, though the mapping is read-only",
    "no_unnoticed_store": "stores to a tracked page, and the tracking does not notice",
    "no_denied_store": "is refused a write that its mapping permits",
}


@dataclass(frozen=True)
class Harm:
    """Two kernels show the same harm if these are equal. A patch may make a state go wrong a step later."""

    property: str
    # What tells it from others of that property in the scenario.
    mark: object = None
    # The index of the step that shows it: -1 for the start, and the number of steps for the end.
    step: int = field(default=0, compare=False)
    says: str = field(default="", compare=False)

    def is_like(self, other: "Harm") -> bool:
        """As in a scenario with fewer steps. One warning has nothing to do with another."""
        return self == other if self.property == WARNING else self.property == other.property


class Judged:
    def __init__(self, scenario: Scenario, play: Play) -> None:
        self.scenario, self.play, self.transcript = scenario, play, Transcript(scenario)
        transcript.fill(self.transcript, play.lines)

    @property
    def failure(self) -> str:
        """Why it was not played to its end."""
        return self.play.last_words or self.transcript.failure

    @cached_property
    def harms(self) -> list[Harm]:
        """Each once, and the most telling first."""
        judged = eager.judge(self.transcript)
        found = dict.fromkeys([*self._of_steps(judged), *self._of_states(judged), *self._of_the_kernel()])
        return sorted(found, key=lambda harm: PROPERTIES.index(harm.property))

    @cached_property
    def costs(self) -> dict[str, list[int]]:
        """At each step."""
        told, steps = self.transcript, range(self.transcript.steps_taken)
        return {
            "copies": [compare.copies(told, index) for index in steps],
            "faults": [
                _takes_fault(self.scenario.steps[index], told.observations[index].pages) for index in steps
            ],
            "refusals": [
                any("did not happen" in note for note in seen.notes) for seen in told.observations[1:]
            ],
        }

    @cached_property
    def _waived(self) -> set[str]:
        """The references that Linux lets go stale, by the rule `may_go_stale` of its designs."""
        return {
            step.name
            for step, seen in zip(self.scenario.steps, self.transcript.observations[1:], strict=False)
            if (page := seen.pages.get((step.name, None))) and not step.write
            if step.verb == "get" or not (page.has(Flag.ANON) or step.longterm)
        }

    def _of_steps(self, judged: eager.Assessment) -> Iterator[Harm]:
        steps = self.scenario.steps
        for (index, due), value in zip(judged.due.items(), self.transcript.reads, strict=True):
            if value != due.value and not (steps[index].actor in self._waived and value in due.values):
                is_leak = 0 < value <= MAX_VALUE and value not in due.values
                read = value if value <= MAX_VALUE else "a page whose two ends differ"
                says = f"{steps[index].actor} reads {read}, and should read {due.value}"
                yield Harm("isolation" if is_leak else "coherence", index, index, says)
        for name, index in judged.stores.items():
            yield Harm(name, index, index, f"{steps[index].actor} {_STORES[name]}")

    def _of_states(self, judged: eager.Assessment) -> Iterator[Harm]:
        for index, (seen, views) in enumerate(
            zip(self.transcript.observations[1:], judged.views, strict=False)
        ):
            for name, says in _broken_invariants(seen.pages, views, self._waived):
                yield Harm(name, None, index, says)
            # The device is asked only when its process takes a step.
            step = self.scenario.steps[index]
            own = seen.pages.get(step.mapping) if step.operation.faults else None
            if own and own.has(Flag.CLAIMED) and not own.has(Flag.CEDED):
                says = f"{compare.label(step.mapping)} has its page back, and the device was not told"
                yield Harm("outdated_mirror", "claim", index, says)
            for holder, page in seen.pages.items():
                if page.has(Flag.UFFD_WP) and not page.has(Flag.ASKED_TRACKING):
                    says = f"{compare.label(holder)} is not tracked, and has userfaultfd's mark"
                    yield Harm("stray_mark", None, index, says)
            if step.operation.name == "track soft":
                yield from self._of_cleaned_pins(index)
            elif step.verb == "track" and _lacks_mark(seen.pages.get(step.mapping)):
                says = f"{compare.label(step.mapping)} has just been tracked, and lacks userfaultfd's mark"
                yield Harm("missing_mark", None, index, says)
            if step.verb == "supply" and _stays_empty(step, seen, views):
                says = f"{compare.label(step.mapping)} is empty, and userfaultfd is refused the copy into it"
                yield Harm("no_denied_store", index, index, says)
        if judged.outdated:
            index, name = judged.outdated
            says = f"the mirror {name} was not told, and keeps a page or a right that its mapping has lost"
            yield Harm("outdated_mirror", None, index, says)
        if judged.lost_record:
            index, holder = judged.lost_record
            yield Harm(
                "no_lost_record", None, index, f"{compare.label(holder)} was written, and is soft-clean"
            )

    def _of_cleaned_pins(self, index: int) -> Iterator[Harm]:
        """A store through a pin takes no fault, so Linux lets a small, writable entry keep its record."""
        before, after = (seen.pages for seen in self.transcript.observations[index : index + 2])
        pins = [(step.name, None) for step in self.scenario.steps if step.verb == "pin" and step.write]
        frames = {before[pin].frame for pin in pins if pin in before}
        for holder, page in before.items():
            is_kept = page.frame in frames and page.has(Flag.WRITABLE) and page.has(Flag.ANON)
            is_kept &= not page.has(Flag.SOFT_CLEAN | Flag.HUGE_ENTRY)
            if is_kept and after[holder].has(Flag.SOFT_CLEAN):
                says = f"{compare.label(holder)} has become soft-clean, though a pin can store to it"
                yield Harm("no_lost_record", "pin", index, says)

    def _of_the_kernel(self) -> Iterator[Harm]:
        index, ending = -1, len(self.scenario.steps)
        for kind, _, rest in (line.partition(" ") for line in self.play.lines):
            index += kind == "."
            if kind == "log":
                place = re.sub(r"\+0x.*|CPU: \d+ PID: \d+ ", "", rest)
                yield Harm(WARNING, re.sub(r"[0-9a-f]*\d[0-9a-f]*", "", place), index, place)
            elif kind == "impossible":
                yield from (Harm(name, None, index, rest) for start, name in _STOPS if rest.startswith(start))
            elif kind == "stale":
                says = f"the TLB of {self.scenario.steps[index].actor} keeps a right that its entry has lost"
                yield Harm("stale_tlb", None, index, says)
            elif kind == "left":
                says = "{} page(s) and {} swap slot(s) are still taken after every holder is gone"
                yield Harm("no_leak", None, ending, says.format(*rest.split()))
        if self.play.end:
            yield Harm(self.play.end, None, index, self.play.last_words)
        elif not self.failure:
            yield from _stray_mappings(self.transcript.observations[-1].pages, ending)


def _lacks_mark(page: Page | None) -> bool:
    return bool(
        page and page.has(Flag.PRESENT) and page.has(Flag.ASKED_TRACKING) and not page.has(Flag.UFFD_WP)
    )


def _stays_empty(step: Step, seen: Observation, views: Mapping[Holder, View]) -> bool:
    """The runner supplies no page of a file."""
    page = seen.pages.get(step.mapping)
    return bool(page and page.is_absent and views[step.mapping].memory not in FILES and not seen.events)


def _takes_fault(step: Step, before: Mapping[Holder, Page]) -> bool:
    if step.by_reference or not step.operation.faults or not (page := before.get((step.actor, step.page))):
        return False
    is_closed = not page.has(Flag.PRESENT) or page.has(Flag.HINTING | Flag.CEDED)
    return is_closed or ((step.takes_write_fault or step.verb == "force") and not page.has(Flag.WRITABLE))


def _broken_invariants(
    pages: Mapping[Holder, Page], views: Mapping[Holder, View], waived: set[str]
) -> Iterator[tuple[str, str]]:
    """Those of Properties.tla, and Linux's own of the exclusive flag."""
    places = defaultdict(list)
    for holder, page in pages.items():
        if not page.is_absent:
            places[page.frame or -1 - page.slot].append(holder)
    for holders in places.values():
        for holder in (each for each in holders if views[each].memory != "shared"):
            page, is_mapping = pages[holder], holder[1] is not None
            others = [each for each in holders if views[each].copy != views[holder].copy]
            is_cached = page.has(Flag.KSM) or not page.has(Flag.ANON | Flag.SWAPPED | Flag.SWAPCACHE)
            if others or is_cached:
                other = compare.label(others[0]) if others else "the kernel"
                own = f"{compare.label(holder)} %s a page that {other} has too"
                if page.has(Flag.WRITABLE):
                    is_mapped = any(each[1] is not None for each in others)
                    yield "inv2" if is_cached else "inv1" if is_mapped else "inv4", own % "can write"
                if is_mapping and page.has(Flag.EXCLUSIVE):
                    yield "exclusive", own % "has the exclusive flag on"
                if not is_mapping and holder[0] not in waived:
                    yield "cop", own % "holds"
            if page.has(Flag.WRITABLE) and page.has(Flag.ANON) and not page.has(Flag.EXCLUSIVE):
                yield "exclusive", f"{compare.label(holder)} can write a page that lacks the exclusive flag"
            if not is_mapping and holder[0] not in waived:
                for mapping in (each for each in pages if each[1] is not None and each not in holders):
                    if views[mapping].copy == views[holder].copy:
                        yield "inv3", f"{compare.label(mapping)} has left the page that {holder[0]} holds"


def _stray_mappings(pages: Mapping[Holder, Page], ending: int) -> Iterator[Harm]:
    for page in pages.values():
        entries = sum(each.frame == page.frame and each.has(_COUNTED) for each in pages.values())
        if page.has(Flag.ANON) and not page.has(Flag.KSM) and page.mapcount > entries:
            yield Harm(
                "no_leak", None, ending, f"a page counts {page.mapcount} mapping(s), and has {entries}"
            )
