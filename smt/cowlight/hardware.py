"""The fault handler in the page walker, and the page replicator in the L2 cache (sections 3.1 and 4)."""

from cowcheck.engines.z3.logic import BOOL, Domain, Expr, ite
from cowcheck.engines.z3.sorts import L, Line, Page, Proc, Value, X
from cowcheck.engines.z3.system import System, Table, action
from cowcheck.smt.cowlight.options import CowlightOptions

Core = Domain("Core", "cores", "core {}".format, has_first=True)
Word = Domain("Word", "words", "word {}".format)
C, W = Core.any("C"), Word.any("W")


def assisted(design: CowlightOptions) -> bool:
    return design.fault_handler == "hardware"


class Hardware(System[CowlightOptions]):
    # The PTE. One that is mapped and not writable has the CoW bit, unless it is said to lack it.
    mapped = Table(BOOL, Proc)
    writable = Table(BOOL, Proc)
    lacks_cow_bit = Table(BOOL, Proc)
    frame = Table(Page, Proc)
    # A write waits for the kernel.
    trapped = Table(BOOL, Proc)

    # A core's TLB entry.
    cached = Table(BOOL, Core, Proc)
    cached_frame = Table(Page, Core, Proc)

    # Memory.
    data = Table(Value, Page, Line, Word)
    # The lines in a core's private cache. It is perfectly coherent, so they equal `data`.
    private = Table(BOOL, Core, Page, Line)

    # The communication buffer, by new page: on the free list, in a walker's hands, or awaiting the handler.
    listed = Table(BOOL, Page)
    walking = Table(BOOL, Page)
    logged = Table(BOOL, Page)
    # That fault's process, old page, core and line.
    owner = Table(Proc, Page)
    source = Table(Page, Page)
    walker = Table(Core, Page)
    demand = Table(Line, Page)

    # The replicator has yet to request the line, or has requested it.
    wanted = Table(BOOL, Page, Line)
    in_flight = Table(BOOL, Page, Line)

    # The reference: an eager copy, the lines that hold their data, and those stored to since the fault.
    eager = Table(Value, Proc, Line, Word)
    filled = Table(BOOL, Page, Line)
    stored = Table(BOOL, Page, Line)

    def outstanding(self, page: Expr, line: Expr) -> Expr:
        """Whether the line is wanted or in flight."""
        return self.wanted[page, line] | self.in_flight[page, line]

    def copying(self, page: Expr) -> Expr:
        """Whether some line of the page is outstanding."""
        return Line.some(lambda line: self.outstanding(page, line))

    def runs(self, core: Expr) -> None:
        """A core executes nothing while its walker is at work."""
        self.require(self.walking[X].implies(self.walker[X] != core))
        if self.design.cores == 1:
            self.require(core == Core.first)

    def has_cow_bit(self, p: Expr) -> Expr:
        """Whether the PTE has that bit."""
        return self.mapped[p] & ~self.writable[p] & ~self.lacks_cow_bit[p]

    def looks_shared(self, p: Expr) -> Expr:
        return self.has_cow_bit(p) if self.design.cow_bit else self.mapped[p] & ~self.writable[p]

    def faults(self, core: Expr, p: Expr) -> None:
        self.runs(core)
        self.require(self.looks_shared(p))

    def take_page(self, p: Expr, new: Expr) -> None:
        """Takes a page from the free list."""
        self.require(self.listed[new])
        self.listed[new] = False
        self.owner[new] = p
        self.source[new] = self.frame[p]
        self.filled[new, L] = False
        self.stored[new, L] = False
        if self.design.private_cache == "invalidated":
            self.private[C, new, L] = False

    def install(self, p: Expr, page: Expr) -> None:
        """Maps the page writable."""
        self.frame[p] = page
        self.writable[p] = True
        self.trapped[p] = False

    def shoot_down(self, p: Expr) -> None:
        self.cached[C, p] = False

    def fill(self, page: Expr, line: Expr) -> None:
        """Copies one line."""
        source = self.source[page]
        lost = "the copy of {} overwrites a store to {}"
        self.ensure("stores_survive", ~self.stored[page, line], lost, line, page)
        self.data[page, line, W] = self.data[source, line, W]
        self.filled[page, line] = self.filled[source, line]

    # The walker.

    @action(assisted, core=Core, p=Proc, line=Line, new=Page)
    def hardware_fault(self, core: Expr, p: Expr, line: Expr, new: Expr) -> None:
        self.say("{}: faults on {} for {}; its walker takes {} and requests the line", core, line, p, new)
        self.faults(core, p)
        self.take_page(p, new)
        self.walking[new] = True
        self.walker[new] = core
        self.demand[new] = line
        self.wanted[new, L] = line != L
        self.in_flight[new, L] = line == L

    def overtaken(self, new: Expr) -> Expr:
        """Another core has changed the PTE since this walker read it."""
        p = self.owner[new]
        return self.writable[p] | ~self.mapped[p] | (self.frame[p] != self.source[new])

    def ends_walk(self, new: Expr) -> None:
        self.require(self.walking[new])
        if self.design.pte_after_demand_line:
            self.require(~self.in_flight[new, self.demand[new]])
        self.walking[new] = False

    @action(assisted, new=Page)
    def update_pte(self, new: Expr) -> None:
        core, p = self.walker[new], self.owner[new]
        self.say("{}: points {}'s PTE at {} and logs the fault", core, p, new)
        self.ends_walk(new)
        if self.design.compare_and_swap:
            self.require(~self.overtaken(new))
        self.install(p, new)
        self.logged[new] = True
        self.cached[C if self.design.shootdown else core, p] = False

    @action(lambda design: assisted(design) and design.cores > 1 and design.compare_and_swap, new=Page)
    def abandon_walk(self, new: Expr) -> None:
        self.say("{}: finds the PTE changed, and returns {} to the free list", self.walker[new], new)
        self.ends_walk(new)
        self.require(self.overtaken(new), ~self.in_flight[new, L])
        self.wanted[new, L] = False
        self.listed[new] = True

    @action(lambda design: not assisted(design), core=Core, p=Proc)
    def trap(self, core: Expr, p: Expr) -> None:
        self.say("{}: faults for {} and traps", core, p)
        self.faults(core, p)
        self.trapped[p] = True

    @action(lambda design: design.read_only_mappings and design.cow_bit, core=Core, p=Proc)
    def protection_fault(self, core: Expr, p: Expr) -> None:
        self.say("{}: faults for {}, finds no CoW bit and traps", core, p)
        self.runs(core)
        self.require(self.mapped[p], ~self.writable[p], ~self.looks_shared(p))
        self.trapped[p] = True

    @action(assisted, core=Core, p=Proc)
    def no_free_page(self, core: Expr, p: Expr) -> None:
        self.say("{}: faults for {}, finds the free list empty and traps", core, p)
        self.faults(core, p)
        self.require(~self.listed[X])
        self.trapped[p] = True

    @action(assisted, core=Core, p=Proc, new=Page)
    def bitmaps_busy(self, core: Expr, p: Expr, new: Expr) -> None:
        """Possible at any time, since other processes may hold the bitmaps. That covers 16, or any number."""
        self.say("{}: faults for {} and takes {}, but all 16 bitmaps are busy", core, p, new)
        self.faults(core, p)
        self.take_page(p, new)
        self.trapped[p] = True
        self.listed[new] = self.design.on_refusal == "return_page"
        self.logged[new] = self.design.on_refusal in ("update_pte", "keep_record")
        if self.design.on_refusal == "update_pte":
            self.install(p, new)
            self.shoot_down(p)

    # The replicator: any line may be next, and copies land in any order.

    @action(assisted, page=Page, line=Line)
    def issue(self, page: Expr, line: Expr) -> None:
        self.say("replicator: requests {} of {} and sets its bit", line, page)
        self.require(self.wanted[page, line])
        self.wanted[page, line] = False
        self.in_flight[page, line] = True

    @action(assisted, page=Page, line=Line)
    def land(self, page: Expr, line: Expr) -> None:
        self.say("replicator: {} of {} lands in {}", line, self.source[page], page)
        self.require(self.in_flight[page, line])
        self.in_flight[page, line] = False
        self.fill(page, line)

    # Loads and stores, which pass the replicator unless they hit in a private cache.

    def translate(self, core: Expr, p: Expr) -> Expr:
        return ite(self.cached[core, p], self.cached_frame[core, p], self.frame[p])

    def pass_replicator(self, page: Expr, line: Expr, fills: bool) -> None:
        is_demand = self.demand[page] == line
        waits = ite(is_demand, self.design.stall_on_demand_line, self.design.in_flight != "proceed", BOOL)
        self.require(~(self.in_flight[page, line] & waits))
        with self.when(self.wanted[page, line]):
            if fills:
                self.say("the access overtakes the replicator, and fills {} of {}", line, page)
                self.fill(page, line)
            self.wanted[page, line] = not self.design.overtaking_sets_bit

    def access(self, core: Expr, p: Expr, page: Expr, line: Expr, fills: bool) -> None:
        self.runs(core)
        self.require(self.mapped[p])
        if self.design.private_cache == "none":
            self.pass_replicator(page, line, fills)
        else:
            with self.when(self.private[core, page, line]):
                self.say("it hits in the private cache, and does not reach the replicator")
            with self.when(~self.private[core, page, line]):
                self.pass_replicator(page, line, fills)
            self.private[core, page, line] = True
        # One core cannot see a stale entry of its own, so it goes without a TLB.
        if self.design.cores > 1:
            self.cached[core, p] = True
            self.cached_frame[core, p] = page

    def observe(self, p: Expr, page: Expr, line: Expr, word: Expr) -> None:
        seen, due = self.data[page, line, word], self.eager[p, line, word]
        self.ensure("loads_filled", self.filled[page, line], "{} of {} has not been filled", line, page)
        self.ensure("reads", seen == due, "{} reads {}, but an eager copy holds {}", p, seen, due)

    def put(self, p: Expr, page: Expr, line: Expr, word: Expr, value: Expr) -> None:
        self.data[page, line, word] = value
        self.stored[page, line] = True
        self.eager[p, line, word] = value

    @action(core=Core, p=Proc, line=Line, word=Word)
    def load(self, core: Expr, p: Expr, line: Expr, word: Expr) -> None:
        page = self.translate(core, p)
        self.say("{}: loads {} of {} from {} for {}", core, word, line, page, p)
        self.access(core, p, page, line, self.design.fill_on_load)
        self.observe(p, page, line, word)

    @action(core=Core, p=Proc, line=Line, word=Word, value=Value)
    def store(self, core: Expr, p: Expr, line: Expr, word: Expr, value: Expr) -> None:
        """A read-only TLB entry makes a store walk again, so a store always follows the PTE."""
        page = self.frame[p]
        self.say("{}: stores {} to {} of {} in {} for {}", core, value, word, line, page, p)
        self.require(self.writable[p])
        self.access(core, p, page, line, self.design.fill_on_store)
        self.put(p, page, line, word, value)

    @action(lambda design: design.in_flight == "cancel", core=Core, p=Proc, line=Line)
    def cancel_copy(self, core: Expr, p: Expr, line: Expr) -> None:
        page = self.translate(core, p)
        self.say("{}: finds {} of {} in flight, cancels that copy and will try again", core, line, page)
        self.runs(core)
        self.require(self.mapped[p], self.in_flight[page, line], self.demand[page] != line)
        self.in_flight[page, line] = False
        self.wanted[page, line] = True

    @action(lambda design: design.private_cache != "none", core=Core, page=Page, line=Line)
    def evict_private_line(self, core: Expr, page: Expr, line: Expr) -> None:
        self.say("{}: drops {} of {} from its private cache", core, line, page)
        self.require(self.private[core, page, line])
        self.private[core, page, line] = False

    @action(lambda design: design.cores > 1, core=Core, p=Proc)
    def evict_tlb_entry(self, core: Expr, p: Expr) -> None:
        self.say("{}: drops its TLB entry for {}", core, p)
        self.require(self.cached[core, p])
        self.cached[core, p] = False
