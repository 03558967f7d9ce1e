"""The property `timing`: what the latency of its own writes tells an observer (sections 2.2, 3.2 and 4.2).

Two runs go in step, and differ only in what the victims' pages hold or in when the victims write. A write
takes no fault, a hardware fault or a kernel trap. If the observer can tell the runs apart by that, it has
learnt something of a victim. The class depends on the CoW bit and on the reserves, so no frames are needed.
link.py proves that each run of Replication is one of these.
"""

from cowcheck.engines.z3.logic import BOOL, INT, Domain, Expr, all_of, any_of, ite
from cowcheck.engines.z3.sorts import P, Proc, Value
from cowcheck.engines.z3.system import Scalar, Snapshot, System, Table, action
from cowcheck.smt.cowlight.hardware import assisted
from cowcheck.smt.cowlight.options import CowlightOptions

Run = Domain("Run", "runs", "run {}".format, has_first=True)
R, S = Run.any("R"), Run.any("S")


class Timing(System[CowlightOptions]):
    name = "timing"
    steps = 5

    # Each Proc is one page, of the observer or of a victim.
    observer = Table(BOOL, Proc)
    # What the page holds, and whether a write to it faults.
    content = Table(Value, Run, Proc)
    cow_bit = Table(BOOL, Run, Proc)

    # The two reserves that the observer's faults draw on. Their sizes are chosen freely at the start.
    list_size = Scalar(INT)
    pages_used = Table(INT, Run)
    bitmaps = Scalar(INT)
    bitmaps_used = Table(INT, Run)

    # Which writes may fault, whatever any page holds, and how much of each reserve they may have used.
    scanned = Table(BOOL, Run, Proc)
    pages_due = Scalar(INT)
    bitmaps_due = Scalar(INT)

    def start(self) -> None:
        self.say("two runs, in which the observer's pages are the same")
        self.forget("observer", "list_size", "bitmaps")
        self.require(self.list_size > 0, self.bitmaps > 0)
        self.content[R, P] = ite(self.observer[P], self.content[Run.first, P], self.content[R, P])

    def paced(self, reserve: str) -> bool:
        """Whether it is assumed that writes never come faster than this reserve is restored."""
        return self.design.may_run_out not in ("both", reserve)

    def list_empty(self, run: Expr) -> Expr:
        return self.pages_used[run] >= self.list_size

    def bitmaps_busy(self, run: Expr) -> Expr:
        return self.bitmaps_used[run] >= self.bitmaps

    def traps(self, run: Expr, p: Expr) -> Expr:
        """Whether a write would trap."""
        return self.cow_bit[run, p] & any_of(
            not assisted(self.design), self.list_empty(run), self.bitmaps_busy(run)
        )

    def keep_pace(self, p: Expr) -> None:
        with self.when(Run.some(lambda run: self.scanned[run, p])):
            if self.paced("free_list"):
                self.require(self.pages_due < self.list_size)
                self.pages_due += 1
            if self.paced("bitmaps"):
                self.require(self.bitmaps_due < self.bitmaps)
                self.bitmaps_due += 1

    def write(self, run: Expr, p: Expr, value: Expr) -> None:
        """What any write does."""
        with self.when(self.observer[p] | (self.design.reserves == "shared")):
            self.keep_pace(p)
            with self.when(self.cow_bit[run, p], ~self.traps(run, p)):
                self.pages_used[run] += 1
                self.bitmaps_used[run] += 1
        self.content[run, p] = value
        self.cow_bit[run, p] = False
        self.scanned[run, p] = False

    def tell_latency(self, p: Expr) -> None:
        with self.when(~self.cow_bit[R, p]):
            self.say("in {} it takes no fault", R)
        with self.when(self.cow_bit[R, p], ~self.traps(R, p)):
            self.say("in {} it takes a hardware fault", R)
        with self.when(self.traps(R, p)):
            if not assisted(self.design):
                self.say("in {} it traps to the kernel", R)
                return
            with self.when(self.list_empty(R)):
                self.say("in {} it finds the free list empty, and traps to the kernel", R)
            with self.when(~self.list_empty(R)):
                self.say("in {} it finds every bitmap busy, and traps to the kernel", R)

    @action(p=Proc, value=Value)
    def observer_writes(self, p: Expr, value: Expr) -> None:
        self.say("observer: writes {} to {}", value, p)
        self.require(self.observer[p])
        self.tell_latency(p)
        leak = "the write to {} %s in {}, but not in {}"
        self.ensure("timing", self.traps(R, p).implies(self.traps(S, p)), leak % "traps", p, R, S)
        if self.design.observer_sees == "faults":
            self.ensure("timing", self.cow_bit[R, p].implies(self.cow_bit[S, p]), leak % "faults", p, R, S)
        self.write(R, p, value)

    @action(lambda design: design.victims != "idle", p=Proc, value=Value, other=Value)
    def victim_writes(self, p: Expr, value: Expr, other: Expr) -> None:
        self.say("victim: writes to {}: {} in {}, and {} in the other", p, value, Run.first, other)
        self.require(~self.observer[p])
        if self.design.reserves == "shared":
            self.tell_latency(p)
        self.write(R, p, ite(Run.first == R, value, other))

    @action(lambda design: design.victims == "any_writes", run=Run, p=Proc, value=Value)
    def victim_writes_in_one_run(self, run: Expr, p: Expr, value: Expr) -> None:
        self.say("victim: writes {} to {}, in {} only", value, p, run)
        self.require(~self.observer[p])
        self.write(run, p, value)

    @action(lambda design: design.merging, p=Proc, q=Proc)
    def scan(self, p: Expr, q: Expr) -> None:
        self.say("scanner: compares {} with {}", p, q)
        self.require(p != q)
        equal = self.content[R, p] == self.content[R, q]
        with self.when(equal):
            self.say("in {} they are equal, and it merges them", R)
        for page in (p, q):
            self.scanned[R, page] = True
            with self.when(equal | self.design.protect_scanned):
                self.cow_bit[R, page] = True

    @action(p=Proc)
    def set_cow_bit(self, p: Expr) -> None:
        self.say("kernel: sets the CoW bit of {}, for a fork or a change of protection", p)
        self.scanned[R, p] = True
        self.cow_bit[R, p] = True

    @action(p=Proc, value=Value, other=Value)
    def replace_page(self, p: Expr, value: Expr, other: Expr) -> None:
        self.say("kernel: gives {} a new page, with {} in {} and {} in the other", p, value, Run.first, other)
        self.require(self.observer[p].implies(value == other))
        self.content[R, p] = ite(Run.first == R, value, other)
        self.cow_bit[R, p] = False
        self.scanned[R, p] = False

    @action(assisted)
    def refill_page(self) -> None:
        self.say("kernel: puts one page on the free list, in each run where that is not full")
        with self.when(self.pages_used[R] > 0):
            self.pages_used[R] -= 1
        with self.when(self.pages_due > 0):
            self.pages_due -= 1

    @action(assisted)
    def refill_list(self) -> None:
        self.say("kernel: refills the free list")
        self.pages_used[R] = 0
        self.pages_due = 0

    @action(assisted)
    def finish_copy(self) -> None:
        self.say("replicator: finishes a copy, in each run that has one under way")
        with self.when(self.bitmaps_used[R] > 0):
            self.bitmaps_used[R] -= 1
        with self.when(self.bitmaps_due > 0):
            self.bitmaps_due -= 1

    def invariant(self) -> dict[str, Expr]:
        clauses = {"a page with the CoW bit may fault": self.cow_bit[R, P].implies(self.scanned[R, P])}
        bits_are_public = self.design.protect_scanned or not self.design.merging
        reserves = {
            "free_list": (self.pages_used, self.pages_due, self.list_size),
            "bitmaps": (self.bitmaps_used, self.bitmaps_due, self.bitmaps),
        }
        for reserve, (used, due, size) in reserves.items():
            clauses[f"the use of the {reserve} is in range"] = all_of(size > 0, used[R] >= 0, used[R] <= size)
            if self.paced(reserve):
                clauses[f"the pace spares the {reserve}"] = used[R] <= due
            elif bits_are_public:
                clauses[f"the runs agree on the {reserve}"] = used[R] == used[S]
        if bits_are_public:
            alike = self.observer[P] | (self.design.victims != "any_writes")
            clauses["the runs agree on the CoW bit"] = alike.implies(self.cow_bit[R, P] == self.cow_bit[S, P])
        return clauses

    def witnesses(self) -> dict[str, Expr]:
        return {
            "a victim's page that differs between the runs": self.content[R, P] != self.content[S, P],
            "an observer's page with the CoW bit": self.observer[P] & self.cow_bit[R, P],
        }

    def caveats(self) -> list[str]:
        design = self.design
        assumptions = {
            "timing knows three classes of latency, and the kernel, the scanner and the replicator "
            "keep one schedule in both runs": True,
            "no page is ever merged, since the option `merging` is off": not design.merging,
            "the observer cannot tell a hardware fault from no fault": design.observer_sees == "traps",
            "between refills, writes to scanned or forked pages do not outnumber the free list": self.paced(
                "free_list"
            ),
            "writes to scanned or forked pages are never more ahead of the replicator than it has bitmaps": (
                self.paced("bitmaps")
            ),
            "the victims write at the same times in both runs": design.victims == "same_writes",
            "the victims do not write": design.victims == "idle",
            "no victim uses or refills the observer's reserves": design.reserves == "partitioned",
        }
        return [text for text, made in assumptions.items() if made]

    def picture(self, state: Snapshot) -> dict[str, str]:
        phrases = {}
        for p, observed in state["observer"].items():
            pages = [
                f"{contents[p]} with the CoW bit" if state["cow_bit"][run][p] else contents[p]
                for run, contents in state["content"].items()
            ]
            held = " and ".join(f"{page} in {run}" for page, run in zip(pages, state["content"], strict=True))
            phrases[f"{'the observer' if observed else 'a victim'}'s page {p}"] = f"holds {held}"
        for run in state["content"] if assisted(self.design) else ():
            pages_used, bitmaps_used = state["pages_used"][run], state["bitmaps_used"][run]
            phrases[run] = (
                f"has used {pages_used} of {state['list_size']} free pages, "
                f"and {bitmaps_used} of {state['bitmaps']} bitmaps"
            )
        return phrases
