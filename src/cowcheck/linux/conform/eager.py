"""Judges what a kernel did against the eager copy of Eager.tla, from the transcript and with no design."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from cowcheck.linux.conform.transcript import Flag, Holder, Observation, Page, Transcript, pages_of
from cowcheck.systems.cow.scenario import Step

Pages = Mapping[Holder, Page]


@dataclass(frozen=True)
class View:
    """What a mapping or a reference must read."""

    # Those with the same one see each other's writes.
    copy: object
    memory: str
    # The page of the file.
    index: int
    # All that it has had to read, and last what it must read now.
    values: tuple[int, ...] = (0,)
    # Its contents may be given up, and then it reads 0.
    lazy: bool = False
    wipe_on_fork: bool = False
    # For a reference: its mapping was read-only when it was taken.
    read_only: bool = False
    # The mapping has stored to its page since its soft-dirty bits were cleared.
    recorded: bool = False

    @property
    def value(self) -> int:
        return self.values[-1]


# No value is right for a mirror that reads where nothing is mapped.
_UNMAPPED = View(None, "", 0, (-1,))


@dataclass
class Assessment:
    # For the index of each step that read: what the reader had to see.
    due: dict[int, View] = field(default_factory=dict)
    # For each property of stores that broke: the index of the first step that broke it.
    stores: dict[str, int] = field(default_factory=dict)
    # After each step.
    views: list[dict[Holder, View]] = field(default_factory=list)
    # The first step after which a page that was written is soft-clean, with the mapping of that page.
    lost_record: tuple[int, Holder] | None = None
    # The first step after which a mirror is out of date, with its name.
    outdated: tuple[int, str] | None = None

    @property
    def broken(self) -> dict[str, int]:
        """For each property that no read shows: the index of the first step that broke it."""
        of_states = {"no_lost_record": self.lost_record, "coherence": self.outdated}
        return self.stores | {name: found[0] for name, found in of_states.items() if found}


def judge(transcript: Transcript) -> Assessment:
    scenario, found = transcript.scenario, Assessment()
    eager = _Eager()
    for page in scenario.first_pages:
        eager.map(("parent", page), scenario.memory)
    for index, step in enumerate(scenario.steps[: max(transcript.steps_taken, 0)]):
        before, seen = transcript.observations[index].pages, transcript.observations[index + 1]
        # A mirror reads and writes as its mapping does.
        holder = (step.actor, None) if step.by_reference and not step.owner else step.mapping
        if holder in before:
            for name in _wrong_stores(step, eager.views[holder], before[holder], seen):
                found.stores.setdefault(name, index)
        if "punch" in scenario.preparing(step):
            eager.punch()
        if seen.read is not None:
            found.due[index] = eager.read(holder, seen.read) if holder in before else _UNMAPPED
        elif not seen.events & {"refused", "declined", "avoided"}:
            eager.follow(step, holder, before, seen.pages)
        for mirror in transcript.outdated(seen):
            found.outdated = found.outdated or (index, mirror)
        for unrecorded in eager.check_records(seen.pages):
            found.lost_record = found.lost_record or (index, unrecorded)
        found.views.append(dict(eager.views))
    return found


def _wrong_stores(step: Step, view: View, old: Page, seen: Observation) -> Iterator[str]:
    read_only, is_forced = view.read_only or old.has(Flag.ASKED_READ_ONLY), step.verb == "force"
    if "refused" in seen.events:
        if (step.takes_write_fault or is_forced) and not read_only:
            yield "no_denied_store"
    elif step.verb == "write" or is_forced:
        # A debugger may store into a read-only private mapping.
        if read_only and not (is_forced and view.memory != "shared"):
            yield "no_forbidden_store"
        new = seen.pages.get(step.mapping)
        is_unreported = old.has(Flag.ASKED_TRACKING) and "noticed" not in seen.events
        if is_unreported or (new and new.has(Flag.SOFT_CLEAN) and not new.has(Flag.HUGETLB)):
            yield "no_unnoticed_store"


class _Eager:
    def __init__(self) -> None:
        self.views: dict[Holder, View] = {}
        self.file: dict[int, int] = {}

    def map(self, holder: Holder, memory: str) -> None:
        self.views[holder] = self._afresh(
            View(None, memory, holder[1] or 0, wipe_on_fork=memory == "droppable")
        )

    def _afresh(self, old: View) -> View:
        """The mapping starts over. References keep the old copy."""
        value = self.file.get(old.index, 0) if old.memory in ("file", "shared") else 0
        copy = old.index if old.memory == "shared" else object()
        return replace(old, copy=copy, values=(value,), lazy=old.memory == "droppable", recorded=False)

    def check_records(self, pages: Pages) -> list[Holder]:
        """The mappings that have lost their records. None is owed for a page that was thrown away."""
        for holder, page in pages.items():
            view = self.views[holder]
            if view.recorded and (page.is_absent or (view.lazy and page.has(Flag.ZERO))):
                self.views[holder] = replace(view, recorded=False)
        return [
            holder
            for holder, page in pages.items()
            if self.views[holder].recorded and page.has(Flag.SOFT_CLEAN) and not page.has(Flag.HUGETLB)
        ]

    def punch(self) -> None:
        """No record is owed for a page that was thrown away."""
        for holder, view in self.views.items():
            self.views[holder] = replace(view, recorded=view.recorded and view.memory != "shared")

    def read(self, holder: Holder, value: int) -> View:
        """A page that was given up stays so."""
        if (view := self.views[holder]).lazy and value == 0:
            self.views[holder] = replace(view, values=(*view.values, 0))
        return self.views[holder]

    def follow(self, step: Step, holder: Holder, before: Pages, after: Pages) -> None:
        """A step that the kernel carried out."""
        views = self.views
        if step.verb == "map":
            self.map(holder, step.how)
        elif step.verb == "fork":
            self._fork(step.actor, step.name, after)
        elif step.operation.name in ("dontneed all", "lazyfree all"):
            for each in (each for each in before if each[0] == step.actor):
                self.follow(replace(step, how=""), each, before, after)
        elif step.operation.name == "track soft":
            for page in pages_of(step.actor, before):
                views[step.actor, page] = replace(views[step.actor, page], recorded=False)
        elif step.verb == "truncate":
            self._truncate(before)
        elif holder not in before:
            return
        elif step.verb in ("write", "force") or (step.verb == "supply" and _is_filled(holder, before, after)):
            self._write(holder, step.value, after)
            views[holder] = replace(views[holder], recorded=not step.by_reference)
        elif step.verb in ("pin", "get"):
            read_only = before[holder].has(Flag.ASKED_READ_ONLY)
            views[step.name, None] = replace(
                views[holder], values=(views[holder].value,), read_only=read_only, recorded=False
            )
        elif step.verb == "dontneed":
            views[holder] = self._afresh(views[holder])
        elif step.verb == "wipeonfork" and _is_anonymous(views[holder]):
            views[holder] = replace(views[holder], wipe_on_fork=True)
        elif step.verb == "lazyfree" and _is_anonymous(views[holder]):
            self._give_up(holder, step.how == "whole", before, after)
        for page, target in step.moves(pages_of(step.actor, before)):
            self._move(step.verb, (step.actor, page), (step.actor, target), before, after)

    def _truncate(self, before: Pages) -> None:
        """The runner leaves that out while a reference holds a page of the file."""
        if all(page.has(Flag.ANON | Flag.ZERO) for holder, page in before.items() if holder[1] is None):
            self.file.clear()
            for holder in (each for each in before if each[1] is not None):
                if self.views[holder].memory in ("file", "shared"):
                    self.views[holder] = self._afresh(self.views[holder])

    def _move(self, verb: str, source: Holder, target: Holder, before: Pages, after: Pages) -> None:
        if verb == "remap":
            self.views[target] = self.views.pop(source)
        elif after[source].is_absent and not before[source].is_absent:
            self.views[target] = replace(self.views[source], memory="anon", wipe_on_fork=False)
            self.views[source] = self._afresh(self.views[source])
        else:
            self.map(target, "anon")

    def _fork(self, parent: str, child: str, after: Pages) -> None:
        for page in (page for name, page in after if name == child):
            view = self.views[parent, page]
            own = replace(view, recorded=False) if view.memory == "shared" else replace(view, copy=object())
            self.views[child, page] = self._afresh(view) if view.wipe_on_fork else own

    def _write(self, writer: Holder, value: int, after: Pages) -> None:
        own = self.views[writer]
        if own.memory == "shared":
            self.file[own.index] = value
        for holder, page in after.items():
            view = self.views[holder]
            # POSIX lets a write to a file show through private mappings that still use the file's page.
            uses_file = view.memory == "file" and not (page.has(Flag.ANON) or page.has(Flag.SWAPPED))
            if view.copy == own.copy or (own.memory == "shared" and uses_file and view.index == own.index):
                values = (*view.values, *[0] * view.lazy, value)
                self.views[holder] = replace(view, values=values, lazy=view.memory == "droppable")

    def _give_up(self, holder: Holder, whole: bool, before: Pages, after: Pages) -> None:
        """MADV_FREE, which throws a swapped-out page away at once."""
        own = before[holder]
        for (name, page), old in before.items():
            is_kin = whole and own.is_large and old.frame // own.folio_pages == own.frame // own.folio_pages
            if (name, page) == holder or (name == holder[0] and is_kin):
                view = self.views[name, page]
                is_gone = old.has(Flag.SWAPPED) and after[name, page].is_absent
                self.views[name, page] = self._afresh(view) if is_gone else replace(view, lazy=True)


def _is_anonymous(view: View) -> bool:
    return view.memory not in ("file", "shared", "hugetlb")


def _is_filled(holder: Holder, before: Pages, after: Pages) -> bool:
    return before[holder].is_absent and not after[holder].is_absent
