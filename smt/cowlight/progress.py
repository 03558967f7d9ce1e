"""The property `terminates`: the waits in CoWLight and in its kernel cannot deadlock.

The finishing steps need no help from a program. While a fault is unfinished, one of them can run; each lowers
the work left; and once none is left, nothing waits. So from any state, they alone end every wait.
"""

from cowcheck.engines.z3.logic import Expr, all_of, any_of, bits, closed, ite
from cowcheck.engines.z3.sorts import L, Line, P, Page, Q, Value, X, Y
from cowcheck.smt.cowlight.hardware import Core, W
from cowcheck.smt.cowlight.kernel import CowlightKernel

Rank = bits(2)
# The finishing steps: those of a line, and those of a fault's record.
REPLICATOR = ("issue", "land")
RECORD = ("update_pte", "abandon_walk", "post_fault")


class Progress(CowlightKernel):
    def taken(self, page: Expr) -> Expr:
        return self.walking[page] | self.logged[page]

    def unfinished(self, page: Expr) -> Expr:
        return self.taken(page) | self.copying(page)

    def rank(self, page: Expr, line: Expr) -> Expr:
        """The steps still due for a line. The work left is the sum of these and of the records' ranks."""
        return ite(self.wanted[page, line], 2, 0, Rank) + ite(self.in_flight[page, line], 1, 0, Rank)

    def record_rank(self, page: Expr) -> Expr:
        return ite(self.walking[page], 2, 0, Rank) + ite(self.logged[page], 1, 0, Rank)

    def can_advance(self, page: Expr) -> Expr:
        copies = Line.some(lambda line: any_of(*(self.enabled(step, page, line) for step in REPLICATOR)))
        return any_of(copies, *(self.enabled(step, page) for step in RECORD))

    def properties(self) -> None:
        deadlock = "the fault on {} is unfinished, and the replicator, the walkers and the handler all wait"
        self.ensure("terminates", self.unfinished(X).implies(Page.some(self.can_advance)), deadlock, X)
        with self.when(Page.every(lambda page: ~self.unfinished(page)), self.mapped[P]):
            for deed, can_run in self.waiters().items():
                self.ensure("terminates", can_run, f"no fault is unfinished, but {{}} cannot {deed}", P)

    def waiters(self) -> dict[str, Expr]:
        """For each operation that waits: it can run for P, if it makes sense and has the memory."""
        core, enabled = Core.first, self.enabled
        forks = enabled("fork", P, Q) | enabled("fork_pinned", P, Q, Y)
        handles_trap = (
            enabled("software_reuse", P) | enabled("software_copy", P, Y) | enabled("refuse_store", P)
        )
        waiters = {
            "load": enabled("load", core, P, L, W),
            "store": self.writable[P].implies(enabled("store", core, P, L, W, Value.first)),
            "pin": (self.writable[P] & ~self.pinned[P]).implies(enabled("pin", P)),
            "unmap": enabled("unmap", P),
            "fork": (~self.holds(Q) & self.free[Y]).implies(forks),
            "have its trap handled": (self.trapped[P] & self.free[Y]).implies(handles_trap),
        }
        if self.design.read_only_mappings:
            waiters["change its protection"] = enabled("make_read_only", P) | enabled("make_writable", P)
        if self.design.merging:
            page, other = self.frame[P], self.frame[Q]
            equal = closed(self.data[page, L, W] == self.data[other, L, W], but=[P, Q])
            mergeable = all_of(self.mapped[Q], ~self.pinned[P], ~self.pinned[Q], page != other, equal)
            waiters["be merged"] = mergeable.implies(enabled("merge", P, Q))
        return waiters

    def every_step(self) -> None:
        before, step = self.before, self.effect.name
        grows = self.rank(X, L) > before.rank(X, L)
        goes_back = self.record_rank(X) > before.record_rank(X)
        if step not in (*REPLICATOR, *RECORD):
            # The other steps may begin a new fault, but may not set one back.
            grows &= before.copying(X)
            goes_back &= before.taken(X)
        self.ensure("terminates", ~grows, "the work left on {} of {} has grown", L, X)
        self.ensure("terminates", ~goes_back, "the fault on {} has gone back", X)

        if step in REPLICATOR:
            page, line = self.effect.parameters
            falls = self.rank(page, line) < before.rank(page, line)
            self.ensure("terminates", falls, "the replicator made no progress on {} of {}", line, page)
        if step in RECORD:
            (page,) = self.effect.parameters
            falls = self.record_rank(page) < before.record_rank(page)
            self.ensure("terminates", falls, "the fault on {} is no nearer its end", page)

    def caveats(self) -> list[str]:
        return [
            "replication ends provided that the replicator keeps taking the steps that it can",
            "the other waits end provided that the walkers and the post-fault handler do so too",
        ]
