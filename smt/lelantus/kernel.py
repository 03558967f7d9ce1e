"""What the kernel does with the controller's commands (sections III-D and IV-C). Each action is atomic."""

from cowcheck.engines.z3.logic import BOOL, Domain, Expr, Operand, all_of
from cowcheck.engines.z3.sorts import L, Line, P, Page, Proc, Value, X
from cowcheck.engines.z3.system import Table, action
from cowcheck.smt.lelantus.controller import Controller
from cowcheck.smt.lelantus.reverse_map import ReverseMap

Address = Domain("Address", "addresses", "a{}".format, has_first=True)


class LelantusKernel(ReverseMap, Controller):
    # The state of the PTE, and the page that it maps or pins.
    mapped = Table(BOOL, Proc)
    writable = Table(BOOL, Proc)
    pinned = Table(BOOL, Proc)
    frame = Table(Page, Proc)
    # Where the page is mapped.
    address = Table(Address, Proc)
    # The address where the memory was first mapped: mremap keeps it, like Linux's vm_pgoff.
    offset = Table(Address, Proc)

    # The page is allocated, is the zero page, or has been merged by KSM.
    live = Table(BOOL, Page)
    zero = Table(BOOL, Page)
    merged = Table(BOOL, Page)

    # The reference: a machine that copies everything at fork.
    eager = Table(Value, Proc, Line)

    # For the invariant alone: where the reverse lookup expects the page to be mapped.
    home = Table(Address, Page, proof_only=True)

    def start(self) -> None:
        self.say("{} has written {} to page {}", Proc.first, Value.first, Page.first)
        self.place(Proc.first, Address.first)
        self.give(Proc.first, Page.first)
        self.put(Page.first, L, Value.first)
        self.eager[Proc.first, L] = Value.first

    def holds(self, p: Expr) -> Expr:
        """Whether the process maps or pins a page."""
        return self.mapped[p] | self.pinned[p]

    def shared(self, p: Expr) -> Expr:
        """Whether another process holds its page too."""
        return Proc.some(lambda q: (q != p) & self.holds(q) & (self.frame[q] == self.frame[p]))

    def must_copy(self, p: Expr) -> Expr:
        return self.shared(p) | self.zero[self.frame[p]] | self.merged[self.frame[p]]

    def key(self, p: Expr) -> Expr:
        return self.offset[p] if self.design.lookup == "same_offset" else self.address[p]

    def place(self, p: Expr, address: Expr) -> None:
        self.require(~self.holds(p))
        self.mapped[p] = True
        self.address[p] = address
        self.offset[p] = address
        self.found_family(p)

    def inherit(self, parent: Expr, child: Expr) -> None:
        self.require(self.mapped[parent])
        self.place(child, self.address[parent])
        self.offset[child] = self.offset[parent]
        self.join_family(parent, child)
        self.eager[child, L] = self.eager[parent, L]

    def give(self, p: Expr, page: Expr) -> None:
        """Allocates any free frame, with whatever it last held, and maps it writable."""
        self.require(~self.live[page])
        self.live[page] = True
        self.frame[p] = page
        self.writable[p] = True
        self.home[page] = self.key(p)
        self.move_to_family(page, p)

    def duplicate(self, src: Expr, dst: Expr, lazily: Expr | bool) -> None:
        with self.when(lazily):
            self.page_copy(src, dst)
        with self.when(not lazily if isinstance(lazily, bool) else ~lazily):
            self.say("{} is copied to {} in full", src, dst)
            self.put(dst, L, self.before.fetch(src, L))

    def reclaim(self, page: Expr, p: Expr, through_chain: Operand = True) -> None:
        """Early reclamation: page_phyc for each page that the reverse lookup from `p` finds."""

        def leads_to_it(q: Expr) -> Expr:
            return all_of(
                self.reaches(page, q), self.mapped[q], self.frame[q] == X, self.key(q) == self.key(p)
            )

        with self.when(page != X, self.live[X] if self.design.lookup == "exact" else Proc.some(leads_to_it)):
            self.page_phyc(page, X, through_chain)

    def fill(self, page: Expr) -> None:
        self.page_phyc(self.before.source[page], page)

    def free(self, page: Expr) -> None:
        """The kernel frees the page."""
        if self.design.page_free:
            self.page_free(page)
        self.live[page] = False
        self.zero[page] = False
        self.merged[page] = False

    def release(self, p: Expr, protected: Expr | bool) -> None:
        """Frees the page that `p` held before this step, if `p` was its last holder."""
        page = self.before.frame[p]
        with self.when(~self.before.shared(p), ~self.zero[page]):
            if self.design.page_free and not self.design.phyc_before_free:
                self.page_free(page)
            # The paper looks for dependants only if the page is write-protected.
            with self.when(protected, self.design.reclaim_on_free):
                self.reclaim(page, p, through_chain=self.linked[page])
            self.free(page)

    def copy_on_write(self, p: Expr, new: Expr) -> None:
        self.require(self.mapped[p], ~self.writable[p])
        old = self.frame[p]
        self.give(p, new)
        self.duplicate(old, new, lazily=~self.merged[old] if self.design.ksm == "eager" else True)
        self.release(p, protected=True)

    def reuse(self, p: Expr) -> None:
        self.require(self.mapped[p], ~self.writable[p], ~self.must_copy(p))
        page = self.frame[p]
        if self.design.reverse_map == "moved_early":
            self.say("page_move_anon_rmap leaves only {} and its descendants to be found from {}", p, page)
            self.move_to_family(page, p)
        if self.design.delay_reuse:
            self.reclaim(page, p)
        self.move_to_family(page, p)
        self.writable[p] = True

    def store(self, p: Expr, line: Expr, value: Expr) -> None:
        """`put` to the process's page, and to `eager`."""
        self.put(self.frame[p], line, value)
        self.eager[p, line] = value

    @action(p=Proc, line=Line)
    def read(self, p: Expr, line: Expr) -> None:
        """By the process, or by a device through its pin."""
        page, due = self.frame[p], self.eager[p, line]
        seen = self.fetch(page, line)
        with self.when(self.mapped[p]):
            self.say("{}: reads {} from {}", p, seen, line)
        with self.when(~self.mapped[p]):
            self.say("{}: reads {} from {} through its pin", p, seen, line)
        self.require(self.holds(p))
        self.say("{} of {} comes from {}", line, page, self.holder(page, line))
        self.ensure("reads", seen == due, "{} reads {}, but an eager copy holds {}", p, seen, due)

    @action(p=Proc, line=Line, value=Value)
    def write(self, p: Expr, line: Expr, value: Expr) -> None:
        """By the process, or by a device through its pin."""
        self.say("{}: writes {} to {}", p, value, line)
        self.require(self.writable[p] | self.pinned[p])
        self.store(p, line, value)

    @action(p=Proc, line=Line, value=Value, new=Page)
    def write_and_copy(self, p: Expr, line: Expr, value: Expr, new: Expr) -> None:
        self.say("{}: writes {} to {}; the fault copies {} to {}", p, value, line, self.frame[p], new)
        self.require(self.must_copy(p))
        self.copy_on_write(p, new)
        self.store(p, line, value)

    @action(p=Proc, line=Line, value=Value)
    def write_and_reuse(self, p: Expr, line: Expr, value: Expr) -> None:
        self.say("{}: writes {} to {}; the fault reuses {}", p, value, line, self.frame[p])
        self.reuse(p)
        self.store(p, line, value)

    # A huge page's fault is a run of these, one for each subpage beside the one written. The choice between
    # them is made for the huge page as a whole, so even a subpage that is mapped once may be copied.

    @action(lambda design: design.huge_pages, p=Proc, new=Page)
    def copy_subpage(self, p: Expr, new: Expr) -> None:
        self.say("{}: writes elsewhere in its huge page; the fault copies {} to {}", p, self.frame[p], new)
        self.copy_on_write(p, new)

    @action(lambda design: design.huge_pages, p=Proc)
    def reuse_subpage(self, p: Expr) -> None:
        self.say("{}: writes elsewhere in its huge page; the fault reuses {}", p, self.frame[p])
        self.reuse(p)

    @action(parent=Proc, child=Proc)
    def fork(self, parent: Expr, child: Expr) -> None:
        self.say("{}: forks {}", parent, child)
        self.require(~self.pinned[parent])
        self.inherit(parent, child)
        self.frame[child] = self.frame[parent]
        self.writable[parent] = False

    @action(p=Proc)
    def unmap(self, p: Expr) -> None:
        self.say("{}: unmaps {}", p, self.frame[p])
        self.require(self.mapped[p])
        self.mapped[p] = False
        self.writable[p] = False
        with self.when(~self.pinned[p]):
            self.release(p, protected=~self.before.writable[p])

    @action(p=Proc, address=Address, new=Page, value=Value)
    def allocate(self, p: Expr, address: Expr, new: Expr, value: Expr) -> None:
        self.say("{}: maps {} at {} and fills it with {}", p, new, address, value)
        self.place(p, address)
        self.give(p, new)
        self.put(new, L, value)
        self.eager[p, L] = value

    @action(lambda design: design.zero_page != "off", p=Proc, address=Address, page=Page)
    def map_zero_page(self, p: Expr, address: Expr, page: Expr) -> None:
        self.say("{}: maps the zero page {} at {}", p, page, address)
        self.require(self.zero[page] | ~self.live[page])
        self.place(p, address)
        self.frame[p] = page
        self.eager[p, L] = Value.first
        with self.when(~self.live[page]):
            self.live[page] = True
            self.zero[page] = True
            self.put(page, L, Value.first)

    @action(lambda design: design.zero_page == "freed", page=Page)
    def free_zero_page(self, page: Expr) -> None:
        """As Linux does with the huge zero page. No mapping is left to start a reverse lookup from."""
        self.say("kernel: frees the unmapped zero page {}", page)
        self.require(self.zero[page], self.mapped[P].implies(self.frame[P] != page))
        if self.design.lookup == "exact":
            self.reclaim(page, Proc.first)
        self.free(page)

    @action(lambda design: design.migration != "off", p=Proc, new=Page)
    def migrate(self, p: Expr, new: Expr) -> None:
        old, writable = self.frame[p], self.writable[p]
        self.say("kernel: migrates {}'s page from {} to {}", p, old, new)
        self.require(self.mapped[p], ~self.pinned[p], ~self.must_copy(p))
        self.give(p, new)
        self.writable[p] = writable
        self.duplicate(old, new, lazily=self.design.migration == "lazy")
        self.release(p, protected=~writable)

    @action(lambda design: design.ksm != "off", p=Proc, keeper=Proc)
    def merge(self, p: Expr, keeper: Expr) -> None:
        old, kept = self.frame[p], self.frame[keeper]
        self.say("KSM: merges {}'s page {} into {}'s page {}", p, old, keeper, kept)
        self.require(self.mapped[p], self.mapped[keeper], ~self.pinned[p], ~self.pinned[keeper])
        self.require(old != kept, ~self.zero[old], ~self.zero[kept])
        self.require(self.fetch(old, L) == self.fetch(kept, L))
        if self.design.ksm == "eager":
            self.reclaim(kept, keeper)
            self.fill(kept)
        self.merged[kept] = True
        self.frame[p] = kept
        self.writable[p] = False
        self.writable[keeper] = False
        self.release(p, protected=True)

    @action(lambda design: design.mremap, p=Proc, address=Address)
    def mremap(self, p: Expr, address: Expr) -> None:
        self.say("{}: moves its mapping from {} to {}", p, self.address[p], address)
        self.require(self.mapped[p], self.address[p] != address)
        if self.design.phyc_on_mremap:
            self.reclaim(self.frame[p], p)
            self.fill(self.frame[p])
        self.address[p] = address

    # Pins follow Copy-on-Pin: a pinned page is exclusive, and stays with its mapping.

    @action(lambda design: design.pins, p=Proc)
    def pin(self, p: Expr) -> None:
        self.say("{}: pins {}", p, self.frame[p])
        self.require(self.writable[p], ~self.pinned[p])
        if self.design.phyc_on_pin:
            self.fill(self.frame[p])
        self.pinned[p] = True

    @action(lambda design: design.pins, p=Proc)
    def unpin(self, p: Expr) -> None:
        self.say("{}: releases its pin on {}", p, self.frame[p])
        self.require(self.pinned[p])
        self.pinned[p] = False
        with self.when(~self.mapped[p]):
            self.release(p, protected=False)

    @action(lambda design: design.pins, parent=Proc, child=Proc, new=Page)
    def fork_pinned(self, parent: Expr, child: Expr, new: Expr) -> None:
        self.say("{}: forks {}, which gets a copy of the pinned page {}", parent, child, self.frame[parent])
        self.require(self.pinned[parent])
        self.inherit(parent, child)
        self.give(child, new)
        self.duplicate(self.frame[parent], new, lazily=self.design.fork_copies_pinned == "lazy")
