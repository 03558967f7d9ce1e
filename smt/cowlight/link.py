"""Each run of Replication is a run of Timing: its writes have the classes, and use the reserves, as there.

Timing counts what Replication keeps in sets. So the link shows that each step moves the count as it moves the
set, by one at most, and that a write finds the count at its limit just when the set is empty.
"""

from typing import ClassVar

from cowcheck.engines.z3.link import LINK, Link, has_step, take, take_namesake
from cowcheck.engines.z3.logic import INT, Expr, all_of, ite, subterms
from cowcheck.engines.z3.sorts import L, P, Page, Proc, Value, X, Y
from cowcheck.engines.z3.system import Scalar
from cowcheck.smt.cowlight.hardware import Core, assisted
from cowcheck.smt.cowlight.replication import Replication
from cowcheck.smt.cowlight.timing import R, Run, Timing

_CHOSEN = {
    "link.run": Scalar(Run),
    "link.page": Scalar(Proc),
    "link.other": Scalar(Proc),
    "link.value": Scalar(Value),
}
RUN, PAGE, OTHER, VALUE = (variable.unchanged for variable in _CHOSEN.values())
# The steps with which a write begins.
WRITES = ("store", "hardware_fault", "trap", "no_free_page", "bitmaps_busy")


def walks(state: Replication, p: Expr) -> Expr:
    return Page.some(lambda new: state.walking[new] & (state.owner[new] == p))


def writing(state: Replication, p: Expr) -> Expr:
    """A write has faulted, and is not yet let through. In Timing it is over, since there it is one step."""
    return walks(state, p) | (state.trapped[p] & ~state.read_only[p])


def count(condition: Expr) -> Expr:
    return ite(condition, 1, 0, INT)


def in_range(timing: Timing) -> Expr:
    """`pages_used` is at its limit only for an empty list, which the view decides."""
    pages, bitmaps = timing.pages_used[RUN], timing.bitmaps_used[RUN]
    return all_of(pages >= 0, timing.list_size > 0, bitmaps >= 0, bitmaps < timing.bitmaps)


class ReplicationToTiming(Link[Replication, Timing]):
    name = "replication-to-timing"
    says = "Timing is a true summary of Replication: a write has the same class in both, and the same effect"
    system, summary = Replication, Timing
    serves = (Timing,)
    caveats = ("a page has one unfinished write at a time",)
    chosen: ClassVar = _CHOSEN

    def view(self, state: Replication, summary: Timing) -> None:
        summary.cow_bit[R, P] = state.has_cow_bit(P) & ~writing(state, P)
        used = ite(summary.pages_used[R] >= summary.list_size, summary.list_size - 1, summary.pages_used[R])
        summary.pages_used[R] = ite(Page.some(lambda page: state.listed[page]), used, summary.list_size)
        # Replication lets the bitmaps be busy at any time, so only its step says whether they are.
        summary.bitmaps_used[R] = summary.bitmaps_used[R]
        # The pace is an assumption of Timing's, which the verdict names.
        summary.pages_due = 0
        summary.bitmaps_due = 0

    def step(self, state: Replication) -> None:
        with state.when(in_range(self.seen(state.before))):
            if state.effect.name in WRITES:
                self.follow_write(state)
            else:
                self.follow_other_step(state)
        self.ensure_blind(state)

    def follow_write(self, state: Replication) -> None:
        _, p, *_ = state.effect.parameters
        writers: dict[str, tuple[Expr, ...]] = {"observer_writes": (p, VALUE)}
        # With reserves of its own, the observer has the machine that Replication describes to itself.
        if state.design.reserves == "shared":
            writers |= {"victim_writes": (p, VALUE, VALUE), "victim_writes_in_one_run": (RUN, p, VALUE)}
        for name, arguments in writers.items():
            timing = self.seen(state.before)
            if not has_step(timing, name):
                continue
            timing.observer[P] = name == "observer_writes"
            if state.effect.name == "bitmaps_busy":
                timing.bitmaps_used[R] = timing.bitmaps
            with state.when(~writing(state.before, p)):
                traps, faults = timing.traps(RUN, p), timing.cow_bit[RUN, p]
                alike = (traps == state.trapped[p]) & ((faults & ~traps) == walks(state, p))
                state.ensure(LINK, alike, "the write to {} has another class in Timing", p)
                used = timing.pages_used[RUN], timing.bitmaps_used[RUN]
                take(timing, name, *arguments)
                self.compare(state, timing, used, writes=p == P, starts_copy=walks(state, p))

    def follow_other_step(self, state: Replication) -> None:
        timing, name, arguments = self.seen(state.before), state.effect.name, state.effect.parameters
        used, premise = (timing.pages_used[RUN], timing.bitmaps_used[RUN]), all_of()
        match name, arguments:
            case "merge", (p, keeper, *_):
                premise = timing.content[RUN, p] == timing.content[RUN, keeper]
                take(timing, "scan", p, keeper)
            case "fork", (parent, child, *_):
                take(timing, "set_cow_bit", parent)
                take(timing, "set_cow_bit", child)
            case "protect_unmerged" | "make_writable", (p, *_):
                take(timing, "set_cow_bit", p, when=~state.pinned[p])
            case ("allocate" | "unmap", (p, *_)) | ("fork_pinned", (_, p, *_)):
                take(timing, "replace_page", p, VALUE, VALUE)
            case "refill" | "abandon_walk", (page, *_):
                premise = used[0] > 0
                take(timing, "refill_page", when=~state.before.listed[page])
            case _ if name not in Timing.actions():
                take_namesake(timing, state)
        with state.when(premise):
            self.compare(state, timing, used, writes=~all_of(), starts_copy=~all_of())

    def compare(
        self, state: Replication, timing: Timing, used: tuple[Expr, Expr], writes: Expr, starts_copy: Expr
    ) -> None:
        """`timing` has followed the step, from a state in which it had `used` these pages and bitmaps."""
        before, (pages, bitmaps) = state.before, used
        ends = Page.some(lambda page: before.copying(page) & ~state.copying(page))
        ends_copy = all_of(assisted(state.design), ends, bitmaps > 0)
        take(timing, "finish_copy", when=ends_copy)
        state.ensure(LINK, timing.effect.guard, "Timing cannot take this step")

        begins = ~writing(before, P) & writing(state, P)
        state.ensure(LINK, begins.implies(writes), "a write to {} faults, and Timing has none", P)
        # A store to a read-only mapping always traps. A walker that gives up had the second write.
        with state.when(
            ~state.read_only[P], writes | ~writing(state, P), state.effect.name != "abandon_walk"
        ):
            alike = timing.cow_bit[RUN, P] == self.seen(state).cow_bit[RUN, P]
            state.ensure(LINK, alike, "Timing does otherwise with the CoW bit of {}", P)

        taken = Page.some(lambda page: before.listed[page] & ~state.listed[page])
        added = Page.some(lambda page: ~before.listed[page] & state.listed[page])
        moved_x, moved_y = (before.listed[page] != state.listed[page] for page in (X, Y))
        alike = (timing.pages_used[RUN] == pages + count(taken) - count(added)) & (moved_x & moved_y).implies(
            X == Y
        )
        state.ensure(LINK, alike, "Timing does otherwise with the free list")

        new_x, new_y = (~before.copying(page) & state.copying(page) for page in (X, Y))
        alike = all_of(
            timing.bitmaps_used[RUN] == bitmaps + count(starts_copy) - count(ends_copy),
            new_x.implies(starts_copy, new_y.implies(X == Y)),
        )
        state.ensure(LINK, alike, "Timing does otherwise with the bitmaps")

    def ensure_blind(self, state: Replication) -> None:
        """The two runs of Timing keep one schedule, so only the scanner may act on what a page holds."""
        if state.effect.name == "merge" or state.effect.name in self.added_steps(state):
            return
        contents = ("data", "eager")
        others = [value for variable, value in state.effect.updates.items() if variable.name not in contents]
        terms = subterms(all_of(*state.effect.guards, *(value == value for value in others)))
        blind = not any(term.op == "read" and term.payload.name in contents for term in terms)
        state.ensure(LINK, blind, "the step depends on what a page holds, which in Timing only a scan does")

    def properties(self, state: Replication) -> None:
        """What Timing takes for certain, Replication must be able to do."""
        self.ensure_namesakes(state)
        timing, core = self.seen(state), Core.first
        with state.when(in_range(timing), Page.every(lambda page: ~state.walking[page])):
            if assisted(state.design):
                faults = state.enabled("hardware_fault", core, PAGE, L, Y)
                with state.when(timing.cow_bit[RUN, PAGE], ~timing.traps(RUN, PAGE), state.listed[Y]):
                    can = faults & state.enabled("bitmaps_busy", core, PAGE, Y)
                    state.ensure(
                        LINK, can, "the walker cannot begin a fault for {}, as it does in Timing", PAGE
                    )
                take(refilled := self.seen(state), "refill_list")
                alike = refilled.cow_bit[RUN, P] == timing.cow_bit[RUN, P]
                state.ensure(LINK, alike, "a refill changes the CoW bit of {} in Timing", P)
            if state.design.merging:
                self.ensure_scans_alike(state)

    def ensure_scans_alike(self, state: Replication) -> None:
        timing = self.seen(state)
        differ = timing.content[RUN, PAGE] != timing.content[RUN, OTHER]
        at_rest = Page.every(lambda page: ~state.unfinished(page)) & ~state.locked[PAGE]
        take(timing, "scan", PAGE, OTHER)
        with state.when(differ, at_rest, state.writable[PAGE], ~state.pinned[PAGE]):
            alike = timing.cow_bit[RUN, PAGE] == state.enabled("protect_unmerged", PAGE)
            state.ensure(LINK, alike, "Timing's scanner does otherwise with {}, if it has no equal", PAGE)

    def invariant(self, state: Replication) -> dict[str, Expr]:
        if state.design.cores > 1:
            # Only the reference counts show that no other walker has a page that is on the free list.
            return state.bookkeeping() | state.of_read_only_mappings()
        return {
            "the walker is the one core's": state.walking[X].implies(state.walker[X] == Core.first),
            "a writable page is mapped": state.writable[P].implies(state.mapped[P]),
            "only a protected page traps": state.trapped[P].implies(state.mapped[P], ~state.writable[P]),
            "a pinned page has no CoW bit": state.pinned[P].implies(~state.has_cow_bit(P)),
        } | state.of_read_only_mappings()
