"""page_phyc and page_free against the caches (sections III-D, IV-A and IV-C).

chains.py takes both for atomic. Here page_phyc fills one line at a time, while the copy's owner goes on, the
caches write back, and either frame may get a new owner. It starts where caches.py ends: with a mapped copy.
"""

from cowcheck.engines.z3.logic import BOOL, Expr, ite
from cowcheck.engines.z3.sorts import L, Line, Value
from cowcheck.engines.z3.system import Scalar, Snapshot, Table, action
from cowcheck.smt.lelantus.cached_pages import CachedPages


class Reclamation(CachedPages):
    name = "reclamation"
    steps = 6

    # page_phyc was sent, has yet to come to the line, and the source may be written.
    phyc_sent = Scalar(BOOL)
    queued = Table(BOOL, Line)
    source_reused = Scalar(BOOL)

    # The destination has an owner; and that of the start has let go of it.
    owned = Scalar(BOOL)
    freed = Scalar(BOOL)
    # The page that a later owner's page_copy names.
    next_source = Table(Value, Line)

    def start(self) -> None:
        self.say("the destination is a mapped copy of the source, and any of its lines may be in the cache")
        self.forget("uncopied", "cached", "dirty")
        self.owned = True
        self.eager[L] = self.value(L)
        self.require(self.dirty[L].implies(self.cached[L]), self.destination_is_right())

    def mapped(self) -> Expr:
        return self.owned

    def source_writable(self) -> Expr:
        return self.source_reused

    def from_memory(self, line: Expr) -> Expr:
        return ite(self.freed & self.uncopied[line], self.next_source[line], super().from_memory(line))

    @action()
    def submit_phyc(self) -> None:
        self.say("kernel: sends page_phyc")
        self.require(~self.phyc_sent, ~self.freed)
        self.phyc_sent = True
        self.queued[L] = self.uncopied[L]
        if self.design.phyc_invalidates:
            self.drop(L)

    @action(line=Line)
    def fill_line(self, line: Expr) -> None:
        self.say("controller: comes to {} in page_phyc", line)
        self.require(self.queued[line])
        self.queued[line] = False
        with self.when(self.uncopied[line] | (not self.design.phyc_rechecks_line)):
            self.say("it fills {} from the source", line)
            self.memory[line] = self.source_memory[line]
            self.uncopied[line] = False

    @action()
    def reuse_source(self) -> None:
        self.say("kernel: makes the source writable, or gives its frame to another")
        self.require(~self.source_reused, self.phyc_sent | self.freed)
        if self.design.phyc_waits:
            self.require(~self.queued[L])
        self.source_reused = True

    @action()
    def submit_free(self) -> None:
        self.say("kernel: unmaps the destination and sends page_free, which leaves the caches alone")
        self.require(self.owned)
        self.owned = False
        self.freed = True
        self.uncopied[L] = False
        if self.design.free_cancels_phyc:
            self.queued[L] = False

    @action()
    def copy_another(self) -> None:
        self.say("kernel: invalidates the free destination, and makes it a copy of another page")
        self.require(~self.owned)
        self.owned = True
        self.drop(L)
        self.uncopied[L] = True
        self.eager[L] = self.next_source[L]

    @action(value=Value)
    def clear_destination(self, value: Expr) -> None:
        self.say("kernel: fills the free destination with {}, through the cache, for a new owner", value)
        self.require(~self.owned)
        self.owned = True
        self.cache[L] = value
        self.cached[L] = True
        self.dirty[L] = True
        self.eager[L] = value

    def invariant(self) -> dict[str, Expr]:
        depends = self.uncopied[L] & ~self.freed
        return {
            "dirty lines are cached": self.dirty[L].implies(self.cached[L]),
            "the first owner stays until page_free": self.owned | self.freed,
            "a protected source is clean": self.source_dirty[L].implies(self.source_reused),
            "a line that needs the source is queued": depends.implies(
                ~self.source_reused, self.phyc_sent.implies(self.queued[L])
            ),
            "no fill outlives the copy": self.queued[L].implies(~self.freed),
            "the copy is right": self.destination_is_right(),
        }

    def witnesses(self) -> dict[str, Expr]:
        return {
            "a write-back ahead of page_phyc": self.queued[L] & ~self.uncopied[L],
            "a dirty line of a freed copy": ~self.owned & self.dirty[L],
        }

    def picture(self, state: Snapshot) -> dict[str, str]:
        due = [line for line, queued in state["queued"].items() if queued]
        owner = "has a new owner" if state["freed"] else "has its first owner"
        sent = (
            f"has {', '.join(due) or 'nothing'} left to fill" if state["phyc_sent"] else "has not been sent"
        )
        return super().picture(state) | {
            "the source's frame": "may be written" if state["source_reused"] else "is write-protected",
            "the destination's frame": owner if state["owned"] else "is free",
            "page_phyc": sent,
        }
