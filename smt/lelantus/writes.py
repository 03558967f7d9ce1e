"""The line writes that one copied page costs, beside those of an eager copy (sections II-D, III-B and V).

Both machines get the same write-backs from a program. A counter block covers 64 lines, in a huge page too.
The elements of Line are the lines that are followed one by one; the others are written once at most.
"""

from cowcheck.engines.z3.logic import BOOL, INT, Expr, all_of, ite
from cowcheck.engines.z3.sorts import L, Line
from cowcheck.engines.z3.system import Scalar, Snapshot, System, Table, action
from cowcheck.smt.lelantus.counters import COW_MINOR_BITS, REGULAR_MINOR_BITS
from cowcheck.smt.lelantus.layout import LINES
from cowcheck.smt.lelantus.options import LelantusOptions

REGULAR_LIMIT, COW_LIMIT = (1 << REGULAR_MINOR_BITS) - 1, (1 << COW_MINOR_BITS) - 1


class Writes(System[LelantusOptions]):
    name = "writes"
    steps = 5

    # The program's write-backs, and how many lines it has been the first to write.
    write_backs = Scalar(INT)
    touched = Scalar(INT)

    # The lazy copy.
    linked = Scalar(BOOL)
    copied = Table(BOOL, Line)
    minor = Table(INT, Line)
    # The lines that the controller has filled from the source, the overflows, and all line writes.
    filled = Scalar(INT)
    overflows = Scalar(INT)
    lazy_writes = Scalar(INT)

    # The same for an eager copy.
    eager_minor = Table(INT, Line)
    eager_overflows = Scalar(INT)
    eager_writes = Scalar(INT)

    def start(self) -> None:
        self.say(f"page_copy writes no line, and the eager copy writes all {LINES}")
        self.linked = True
        self.eager_writes = LINES
        # They go on from whatever the frame's last owner left.
        self.forget("eager_minor")
        self.require(self.eager_minor[L] >= 1, self.eager_minor[L] <= REGULAR_LIMIT)

    def uncopied(self) -> Expr:
        return LINES - self.touched - self.filled

    def copy_limit(self) -> int:
        return COW_LIMIT if self.design.encoding == "resized" else REGULAR_LIMIT

    def limit(self) -> Expr:
        return ite(self.linked, self.copy_limit(), REGULAR_LIMIT, INT)

    def write_back(self, times: Expr) -> None:
        self.require(times > 0)
        self.write_backs += times
        self.lazy_writes += times
        self.eager_writes += times

    def fill_the_rest(self, minor: int) -> None:
        self.lazy_writes += self.uncopied()
        self.filled += self.uncopied()
        with self.when(~self.copied[L]):
            self.minor[L] = minor
        self.copied[L] = True

    def reencrypt(self, lines: Expr, minor: int) -> None:
        self.lazy_writes += lines
        with self.when(self.copied[L]):
            self.minor[L] = minor

    @action(lines=INT)
    def write_other_lines(self, lines: Expr) -> None:
        self.say("program: writes {} more line(s), once each", lines)
        self.require(lines <= self.uncopied())
        self.write_back(lines)
        self.touched += lines

    @action(line=Line, times=INT)
    def rewrite_line(self, line: Expr, times: Expr) -> None:
        """Several write-backs make one step, of which only the last may overflow a counter."""
        self.say("program: writes {}, {} time(s)", line, times)
        self.write_back(times)
        with self.when(~self.copied[line]):
            self.require(self.uncopied() > 0)
            self.touched += 1
        self.copied[line] = True
        self.minor[line] += times
        self.eager_minor[line] += times
        self.require(self.minor[line] <= self.limit() + 1, self.eager_minor[line] <= REGULAR_LIMIT + 1)
        with self.when(self.minor[line] > self.limit()):
            self.overflow()
        with self.when(self.eager_minor[line] > REGULAR_LIMIT):
            self.say(f"the eager copy's counter overflows, and its other {LINES - 1} lines are written again")
            self.eager_overflows += 1
            self.eager_writes += LINES - 1
            self.eager_minor[L] = 1

    def overflow(self) -> None:
        others, reset = self.touched + self.filled - 1, self.design.overflow_resets_to
        self.say("the lazy copy's counter overflows, and its other {} line(s) are written again", others)
        self.overflows += 1
        self.reencrypt(others, reset)
        if self.design.overflow_uncopied != "keep":
            self.say("so are the {} that were not yet copied", self.uncopied())
            self.fill_the_rest(reset)
        if self.design.overflow_clears_flag:
            self.linked = False

    @action()
    def reclaim_source(self) -> None:
        self.say("controller: page_phyc fills {} line(s)", self.uncopied())
        self.require(self.linked)
        if self.design.phyc_reencrypts:
            self.say("it writes the other {} again", self.touched + self.filled)
            self.reencrypt(self.touched + self.filled, 1)
        self.fill_the_rest(1)
        if not self.design.phyc_keeps_minors:
            self.minor[L] = 1
        self.linked = False

    def properties(self) -> None:
        lazy, eager, overflows = self.lazy_writes, self.eager_writes, self.overflows
        bound = self.write_backs + self.filled + overflows * (LINES - 1)
        too_many = "the lazy copy has cost {} line writes, but the bound is {}"
        self.ensure("write_bound", lazy <= bound, too_many, lazy, bound)
        refilled = "{} lines were filled, though the program has written {} itself"
        self.ensure("write_bound", self.uncopied() >= 0, refilled, self.filled, self.touched)
        rare = overflows * self.copy_limit() <= self.write_backs
        self.ensure("write_bound", rare, "{} overflows in only {} write-backs", overflows, self.write_backs)

        dearer = "the lazy copy has cost {} line writes, and the eager copy only {}"
        with self.when(overflows < 2):
            self.ensure("write_bound", lazy <= eager, dearer + ", before a second overflow", lazy, eager)
        self.ensure("saves_writes", lazy <= eager, dearer, lazy, eager)

    def invariant(self) -> dict[str, Expr]:
        overflows, minor = self.overflows, self.minor[L]
        again = self.lazy_writes - self.write_backs - self.filled
        # Write-backs that no overflow has been charged to.
        spare = self.write_backs - overflows * self.copy_limit()
        clauses = {
            "the counts are in range": all_of(
                *(
                    n >= 0
                    for n in (self.touched, self.filled, self.uncopied(), overflows, self.eager_overflows)
                )
            ),
            "the counters are in range": all_of(
                minor >= 0, minor <= self.limit(), self.copied[L] | (minor == 0), self.eager_minor[L] >= 1
            ),
            "a copied line is counted": self.copied[L].implies(self.touched + self.filled > 0),
            "only overflows write a line again": again <= overflows * (LINES - 1),
            "a counter rises by write-backs": (spare >= 0) & (minor <= spare + 1),
            "the eager cost": self.eager_writes
            == self.write_backs + self.eager_overflows * (LINES - 1) + LINES,
        }
        return clauses | self.against_the_eager_copy(again)

    def against_the_eager_copy(self, again: Expr) -> dict[str, Expr]:
        overflows, eager_overflows = self.overflows, self.eager_overflows
        behind = self.minor[L] <= self.eager_minor[L]
        if self.copy_limit() == REGULAR_LIMIT:
            leads = (overflows < eager_overflows) | ((overflows == eager_overflows) & behind)
            return {"the eager copy overflows first": leads}
        return {
            "the eager counters lead at first": ((overflows == 0) & (eager_overflows == 0)).implies(behind),
            "only lines of its own precede the first overflow": ((overflows == 0) & self.linked).implies(
                self.filled == 0
            ),
            "the first overflow is paid for": ((overflows == 1) & (eager_overflows == 0)).implies(
                again < self.touched
            ),
        }

    def witnesses(self) -> dict[str, Expr]:
        return {
            "two overflows of a copy": self.linked & (self.overflows > 1),
            "an overflow after page_phyc": (self.eager_overflows > 0) & (self.overflows > 0) & ~self.linked,
        }

    def caveats(self) -> list[str]:
        return [f"writes are counted for the {LINES} data lines of one copied page, and not for its metadata"]

    def picture(self, state: Snapshot) -> dict[str, str]:
        def cost(writes: str, overflows: str, minor: str) -> str:
            minors = ", ".join(map(str, state[minor].values()))
            return f"has cost {state[writes]} line writes and {state[overflows]} overflows; minors [{minors}]"

        kind = "a copy" if state["linked"] else "regular"
        return {
            "the program": f"has made {state['write_backs']} write-backs",
            "the page": f"is {kind}, with {state['touched']} lines written and {state['filled']} filled",
            "the lazy copy": cost("lazy_writes", "overflows", "minor"),
            "the eager copy": cost("eager_writes", "eager_overflows", "eager_minor"),
        }
