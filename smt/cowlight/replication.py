"""What CoWLight must guarantee, and why it does."""

from typing import ClassVar

from cowcheck.engines.z3.logic import Expr, all_of, any_of, ite
from cowcheck.engines.z3.sorts import L, P, Page, Proc, Q, X, Y
from cowcheck.engines.z3.system import Snapshot
from cowcheck.smt.cowlight.hardware import C, Core, W, assisted
from cowcheck.smt.cowlight.progress import Progress


class Replication(Progress):
    name = "replication"
    steps = 8
    observers: ClassVar = dict.fromkeys(("load", "device_read"), ("reads", "loads_filled"))

    def uses(self, p: Expr, page: Expr) -> Expr:
        return (self.mapped[p] & (self.frame[p] == page)) | (self.pinned[p] & (self.pin_frame[p] == page))

    def unused(self, page: Expr) -> Expr:
        return self.free[page] | self.listed[page]

    def properties(self) -> None:
        super().properties()
        source = self.source[X]
        with self.when(self.outstanding(X, L)):
            needs = "{} still needs {} of {}, "
            self.ensure("source_intact", ~self.unused(source), needs + "which is free", X, L, source)
            self.ensure("source_intact", self.filled[source, L], needs + "which lacks it", X, L, source)
            may_write = self.uses(P, source) & (self.writable[P] | self.pinned[P])
            self.ensure("source_intact", ~may_write, needs + "which {} may write", X, L, source, P)

        in_use = Proc.some(lambda p: self.uses(p, X)) | self.taken(X) | self.copying(X)
        awaited = Page.some(lambda new: self.logged[new] & (self.source[new] == X))
        self.ensure("frames", ~(self.free[X] & self.listed[X]), "{} is on both free lists", X)
        self.ensure("frames", ~(self.unused(X) & in_use), "{} is in use, and can be given out again", X)
        self.ensure("frames", self.unused(X) | in_use | awaited, "{} is lost: unused, and on no list", X)
        self.stores_to_read_only_mappings_trap()

    def stores_to_read_only_mappings_trap(self) -> None:
        name = "read_only_traps"
        with self.when(self.mapped[P], self.read_only[P]):
            self.ensure(name, ~self.writable[P], "{} can store to its read-only mapping", P)
            handled = self.walking[X] & (self.owner[X] == P)
            self.ensure(name, ~handled, "{}'s mapping is read-only, but its store does not trap", P)
            faults = self.looks_shared(P) | self.enabled("protection_fault", Core.first, P)
            with self.when(Page.every(lambda page: ~self.walking[page])):
                self.ensure(name, faults, "{}'s store to its read-only mapping cannot trap", P)

    def every_step(self) -> None:
        """An extension may store without a writable PTE, or copy a line without `fill`."""
        super().every_step()
        before, changed = self.before, {variable.name for variable in self.effect.updates}
        with self.when(before.mapped[P], before.read_only[P], ~before.trapped[P]):
            untrapped = "{}'s store to its read-only mapping ends without a trap"
            if self.effect.name == "store":
                storer = next(each for each in self.effect.parameters if each.sort == Proc)
                self.ensure("read_only_traps", storer != P, untrapped, P)
            elif "eager" in changed:
                kept = before.pinned[P] | (self.eager[P, L, W] == before.eager[P, L, W])
                self.ensure("read_only_traps", kept, untrapped, P)
        if "data" in changed and "eager" not in changed:
            with self.when(before.outstanding(X, L), before.stored[X, L]):
                kept = self.data[X, L, W] == before.data[X, L, W]
                self.ensure("stores_survive", kept, "the copy of {} overwrites a store to {}", L, X)

    def invariant(self) -> dict[str, Expr]:
        return (
            self.bookkeeping()
            | self.copies()
            | self.contents()
            | self.of_read_only_mappings()
            | self.of_options()
        )

    def bookkeeping(self) -> dict[str, Expr]:
        page, owner, source = self.frame[P], self.owner[X], self.source[X]
        places = [self.free[X], self.listed[X], self.walking[X], self.logged[X]]
        return {
            "a page is in one place": all_of(
                *(~(a & b) for i, a in enumerate(places) for b in places[:i]),
                self.counted[P, X].implies(~any_of(*places)),
            ),
            "a page is somewhere": any_of(*places, Proc.some(lambda p: self.counted[p, X])),
            "a held page is counted or logged": self.holds(P).implies(
                self.counted[P, page] | (self.logged[page] & (self.owner[page] == P))
            ),
            "a counted page is held or logged": self.counted[P, X].implies(
                self.holds(P),
                (page == X) | (self.logged[page] & (self.owner[page] == P) & (self.source[page] == X)),
            ),
            "a fault keeps its source counted": self.taken(X).implies(
                self.mapped[owner], self.counted[owner, source]
            ),
            "a logged page is its owner's": self.logged[X].implies(
                self.frame[owner] == X, self.writable[owner]
            ),
            "a walker that lost sees the winner's record": (self.walking[X] & self.writable[owner]).implies(
                self.logged[self.frame[owner]]
            ),
            "one core has one walker": (self.walking[X] & (self.design.cores == 1)).implies(
                self.walker[X] == Core.first, ~self.writable[owner], self.walking[Y].implies(X == Y)
            ),
            "a writable page is private": all_of(
                self.writable[P] | self.pinned[P], self.counted[Q, page]
            ).implies(P == Q),
            "flags fit the mapping": all_of(
                self.writable[P].implies(self.mapped[P]),
                self.trapped[P].implies(self.mapped[P], ~self.writable[P]),
                self.pinned[P].implies(
                    self.pin_frame[P] == page, self.writable[P] == (self.mapped[P] & ~self.read_only[P])
                ),
            ),
            "TLBs agree with the PTE": self.cached[C, P].implies(
                self.design.cores > 1, self.mapped[P], self.cached_frame[C, P] == page
            ),
        }

    def copies(self) -> dict[str, Expr]:
        is_demand = self.demand[X] == L
        protected = self.walking[X] if self.design.pte_after_demand_line else True
        return {
            "only faults have copies": self.outstanding(X, L).implies(self.taken(X)),
            "a line is requested once": self.wanted[X, L].implies(~self.in_flight[X, L], ~is_demand),
            "the demand line lands first": (self.in_flight[X, L] & is_demand).implies(protected),
            "no store precedes the fill": self.outstanding(X, L).implies(~self.stored[X, L]),
            "a pinned page is complete": self.pinned[P].implies(~self.outstanding(self.frame[P], L)),
        }

    def contents(self) -> dict[str, Expr]:
        page, source = self.frame[P], self.source[X]
        origin = ite(self.outstanding(page, L), self.source[page], page)
        return {
            "lines are filled or on their way": self.unused(X) | self.filled[X, L] | self.outstanding(X, L),
            "held pages equal the eager copy": self.holds(P).implies(
                self.data[origin, L, W] == self.eager[P, L, W]
            ),
            "a walker's page equals its source": (self.walking[X] & ~self.outstanding(X, L)).implies(
                self.data[X, L, W] == self.data[source, L, W]
            ),
        }

    def of_read_only_mappings(self) -> dict[str, Expr]:
        return {
            "only read-only mappings lack the CoW bit": self.lacks_cow_bit[P] == self.read_only[P],
            "a read-only mapping is protected": self.read_only[P].implies(
                self.design.read_only_mappings, ~self.writable[P]
            ),
            "no walker serves a read-only mapping": self.walking[X].implies(~self.read_only[self.owner[X]]),
        }

    def of_options(self) -> dict[str, Expr]:
        clauses = {}
        if self.design.private_cache != "none":
            clauses["private lines are filled"] = self.private[C, X, L].implies(~self.outstanding(X, L))
        if not assisted(self.design):
            clauses["no walker takes a page"] = ~self.taken(X)
        return clauses

    def witnesses(self) -> dict[str, Expr]:
        if not assisted(self.design):
            return {}
        return {
            "two copies under way": self.copying(X) & self.copying(Y) & (X != Y),
            "a store ahead of the replicator": self.logged[X] & self.stored[X, L] & self.copying(X),
            "a later request landing first": all_of(
                self.walking[X], self.in_flight[X, self.demand[X]], self.filled[X, L]
            ),
        }

    def picture(self, state: Snapshot) -> dict[str, str]:
        phrases = {}
        for p, page in state["frame"].items():
            bit = "without the CoW bit" if state["lacks_cow_bit"][p] else "with the CoW bit"
            access = "writable" if state["writable"][p] else bit
            kind = " in a read-only mapping" if state["read_only"][p] else ""
            mapping = f"maps {page} {access}{kind}" if state["mapped"][p] else "maps nothing"
            pin = f" and pins {state['pin_frame'][p]}" if state["pinned"][p] else ""
            phrases[p] = mapping + pin + (", and has trapped" if state["trapped"][p] else "")
        for page in state["data"]:
            phrases[page] = _page_phrase(state, page)
        for core, entries in state["cached"].items() if self.design.cores > 1 else ():
            held = [f"{state['cached_frame'][core][p]} for {p}" for p, valid in entries.items() if valid]
            phrases[f"{core}'s TLB"] = f"has {', '.join(held) or 'nothing'}"
        return phrases


def _page_phrase(state: Snapshot, page: str) -> str:
    if state["free"][page] or state["listed"][page]:
        return "is free" if state["free"][page] else "is on the free list"

    def line(at: str) -> str:
        words = " ".join(state["data"][page][at].values())
        marks = [f"({mark.replace('_', ' ')})" for mark in ("wanted", "in_flight") if state[mark][page][at]]
        return " ".join([words, *marks])

    users = [p for p, pages in state["counted"].items() if pages[page]]
    fault = f"{state['owner'][page]}'s copy of {state['source'][page]}"
    facts = {
        f"holds [{', '.join(map(line, state['data'][page]))}]": True,
        f"counted for {' and '.join(users)}": users,
        f"in {state['walker'][page]}'s walker as {fault}": state["walking"][page],
        f"logged as {fault}": state["logged"][page],
    }
    return ", ".join(phrase for phrase, applies in facts.items() if applies)
