"""The operating system around CoWLight (sections 3.2 and 4.3). Each action is atomic."""

from cowcheck.engines.z3.logic import BOOL, Expr, Operand
from cowcheck.engines.z3.sorts import L, Line, P, Page, Proc, Value, X
from cowcheck.engines.z3.system import Table, action
from cowcheck.smt.cowlight.hardware import Hardware, W, Word, assisted


class CowlightKernel(Hardware):
    # The kernel has the page free.
    free = Table(BOOL, Page)
    # The reverse map, and so the reference count. It lags behind the PTEs until the post-fault handler runs.
    counted = Table(BOOL, Proc, Page)
    # A device has pinned a page, and which.
    pinned = Table(BOOL, Proc)
    pin_frame = Table(Page, Proc)
    # The mappings that no store may change, such as a program's text. The hardware does not see this.
    read_only = Table(BOOL, Proc)
    # The page-table lock. Actions are atomic, so only a thread that sleeps can hold it between them.
    locked = Table(BOOL, Proc)

    def start(self) -> None:
        shared = Page.first
        self.say("fork or deduplication has left {} read-only, with the CoW bit", shared)
        self.forget("mapped", "listed")
        if self.design.private_cache != "none":
            self.say("a private cache may have lines of any page, from its last owner")
            self.forget("private")
        self.require(self.mapped[Proc.first], ~self.listed[shared])
        self.free[X] = (shared != X) & ~self.listed[X]
        self.frame[P] = shared
        self.counted[P, shared] = self.mapped[P]
        self.filled[shared, L] = True
        self.eager[P, L, W] = self.data[shared, L, W]

    def holds(self, p: Expr) -> Expr:
        return self.mapped[p] | self.pinned[p]

    def has_core(self) -> None:
        if self.design.cores == 1:
            self.require(~self.walking[X])

    def awaits_handler(self, p: Expr) -> Expr:
        """Whether a fault of `p` is logged."""
        return Page.some(lambda new: self.logged[new] & (self.owner[new] == p))

    def locks_pte(self, p: Expr, waits_for_walkers: bool) -> None:
        """The kernel shoots down every TLB. It waits for a walker if cores take that between walks."""
        self.has_core()
        if self.design.waits_hold_lock:
            self.require(~self.locked[p])
        if waits_for_walkers:
            self.require(self.walking[X].implies(self.owner[X] != p))
        self.shoot_down(p)

    def edits_pte(self, p: Expr, waits: bool = True) -> None:
        """Waits as the kernel must before it changes a PTE."""
        self.locks_pte(p, self.design.edits_wait_for_walkers)
        if waits:
            self.require(~self.awaits_handler(p))

    @action(lambda design: design.waits_hold_lock, p=Proc)
    def sleep_with_lock(self, p: Expr) -> None:
        self.say("kernel: locks {}'s page table for an unmap or a fork, and waits for the handler", p)
        self.has_core()
        self.require(~self.locked[p], self.awaits_handler(p))
        self.locked[p] = True

    @action(lambda design: design.waits_hold_lock, p=Proc)
    def wake_with_lock(self, p: Expr) -> None:
        self.say("kernel: sees that the handler has run, and unlocks {}'s page table", p)
        self.has_core()
        self.require(self.locked[p], ~self.awaits_handler(p))
        self.locked[p] = False

    def drop(self, p: Expr, page: Expr) -> None:
        self.counted[p, page] = False
        with self.when(Proc.every(lambda q: ~self.counted[q, page])):
            self.say("the kernel counts no user of {}, and frees it", page)
            self.free[page] = True

    def give(self, p: Expr, new: Expr) -> None:
        self.require(self.free[new])
        self.free[new] = False
        self.counted[p, new] = True
        self.mapped[p] = True
        self.set_protection(p, read_only=False)
        self.install(p, new)

    def set_protection(self, p: Expr, read_only: Operand) -> None:
        self.read_only[p] = read_only
        self.lacks_cow_bit[p] = read_only

    def protect_for_sharing(self, p: Expr) -> None:
        self.writable[p] = False
        if self.design.cow_bit_on_read_only:
            self.lacks_cow_bit[p] = False

    def copy_page(self, old: Expr, new: Expr) -> None:
        self.data[new, L, W] = self.data[old, L, W]
        self.filled[new, L] = self.filled[old, L]

    @action(assisted, page=Page)
    def refill(self, page: Expr) -> None:
        self.say("kernel: puts {} on the free list", page)
        self.has_core()
        self.require(self.free[page])
        self.free[page] = False
        self.listed[page] = True

    @action(assisted, new=Page)
    def post_fault(self, new: Expr) -> None:
        p, old = self.owner[new], self.source[new]
        self.say("kernel: the post-fault handler moves {}'s reference from {} to {}", p, old, new)
        self.locks_pte(p, self.design.handler_waits_for_walkers)
        self.require(self.logged[new])
        if self.design.handler_waits:
            self.require(~self.copying(new))
        self.logged[new] = False
        self.counted[p, new] = True
        self.drop(p, old)

    def others_count(self, p: Expr) -> Expr:
        return Proc.some(lambda q: (q != p) & self.counted[q, self.frame[p]])

    @action(p=Proc, new=Page)
    def software_copy(self, p: Expr, new: Expr) -> None:
        old = self.frame[p]
        self.say("kernel: handles {}'s trap, and copies {} to {}", p, old, new)
        self.edits_pte(p, waits=False)
        self.require(self.trapped[p], ~self.read_only[p], self.others_count(p))
        self.give(p, new)
        self.copy_page(old, new)
        self.drop(p, old)

    @action(p=Proc)
    def software_reuse(self, p: Expr) -> None:
        self.say("kernel: handles {}'s trap, and reuses {}", p, self.frame[p])
        self.edits_pte(p, waits=False)
        self.require(self.trapped[p], ~self.read_only[p], ~self.others_count(p))
        self.install(p, self.frame[p])

    @action(lambda design: design.read_only_mappings, p=Proc)
    def refuse_store(self, p: Expr) -> None:
        self.say("kernel: handles {}'s trap, and refuses the store", p)
        self.has_core()
        self.require(self.trapped[p], self.read_only[p])
        self.trapped[p] = False

    @action(lambda design: design.read_only_mappings, p=Proc)
    def make_read_only(self, p: Expr) -> None:
        self.say("kernel: makes {}'s mapping read-only", p)
        self.edits_pte(p, self.design.mprotect_waits)
        self.require(self.mapped[p], ~self.read_only[p])
        self.read_only[p] = True
        self.lacks_cow_bit[p] = self.writable[p] | self.design.mprotect_clears_cow_bit
        self.writable[p] = False

    @action(lambda design: design.read_only_mappings, p=Proc)
    def make_writable(self, p: Expr) -> None:
        """The page gets the CoW bit, since it may be shared, unless it is pinned. A trapped store retries."""
        self.say("kernel: lets {} write to its mapping again", p)
        self.edits_pte(p, self.design.mprotect_waits)
        self.require(self.mapped[p], self.read_only[p])
        self.set_protection(p, read_only=False)
        self.writable[p] = self.pinned[p]
        self.trapped[p] = False

    @action(p=Proc, new=Page, value=Value)
    def allocate(self, p: Expr, new: Expr, value: Expr) -> None:
        self.say("kernel: gives {} the page {}, filled with {}", p, new, value)
        self.has_core()
        self.require(~self.holds(p))
        self.give(p, new)
        self.data[new, L, W] = value
        self.filled[new, L] = True
        self.eager[p, L, W] = value

    @action(p=Proc)
    def unmap(self, p: Expr) -> None:
        self.say("kernel: unmaps {} from {}", self.frame[p], p)
        self.edits_pte(p, self.design.unmap_waits)
        self.require(self.mapped[p])
        self.mapped[p] = False
        self.writable[p] = False
        self.trapped[p] = False
        with self.when(~self.pinned[p]):
            self.drop(p, self.frame[p])

    def inherit(self, parent: Expr, child: Expr) -> None:
        self.edits_pte(parent, self.design.fork_waits)
        self.require(self.mapped[parent], ~self.holds(child))
        self.eager[child, L, W] = self.eager[parent, L, W]

    @action(parent=Proc, child=Proc)
    def fork(self, parent: Expr, child: Expr) -> None:
        page = self.frame[parent]
        self.say("kernel: forks {} from {}; they share {}", child, parent, page)
        self.inherit(parent, child)
        self.require(self.pinned[parent].implies(self.design.cow_bit_on_pinned))
        self.mapped[child] = True
        self.frame[child] = page
        self.counted[child, page] = True
        self.set_protection(child, self.read_only[parent])
        self.protect_for_sharing(parent)
        self.protect_for_sharing(child)

    @action(lambda design: not design.cow_bit_on_pinned, parent=Proc, child=Proc, new=Page)
    def fork_pinned(self, parent: Expr, child: Expr, new: Expr) -> None:
        page = self.frame[parent]
        self.say("kernel: forks {} from {}, and copies the pinned {} to {}", child, parent, page, new)
        self.inherit(parent, child)
        self.require(self.pinned[parent])
        self.give(child, new)
        self.set_protection(child, self.read_only[parent])
        self.writable[child] = ~self.read_only[parent]
        self.copy_page(page, new)

    def scans(self, p: Expr, waits: bool) -> None:
        """The scanner protects the page and loads every line, which finishes a copy but not its record."""
        self.edits_pte(p, waits)
        self.require(self.mapped[p], ~self.pinned[p])
        self.protect_for_sharing(p)
        self.pass_replicator(self.frame[p], L, self.design.fill_on_load)

    @action(lambda design: design.merging, p=Proc, keeper=Proc)
    def merge(self, p: Expr, keeper: Expr) -> None:
        duplicate, kept = self.frame[p], self.frame[keeper]
        self.say("scanner: merges {}'s page {} into {}'s page {}", p, duplicate, keeper, kept)
        self.scans(p, self.design.merge_waits in ("both", "duplicate"))
        self.scans(keeper, self.design.merge_waits in ("both", "kept"))
        self.require(duplicate != kept, self.data[duplicate, L, W] == self.data[kept, L, W])
        self.frame[p] = kept
        self.counted[p, kept] = True
        self.drop(p, duplicate)

    @action(lambda design: design.merging and design.protect_scanned, p=Proc)
    def protect_unmerged(self, p: Expr) -> None:
        self.say("scanner: finds no equal of {}'s page {}, and sets its CoW bit anyway", p, self.frame[p])
        self.scans(p, self.design.merge_waits != "neither")

    @action(p=Proc)
    def pin(self, p: Expr) -> None:
        page = self.frame[p]
        self.say("kernel: pins {} for {}", page, p)
        self.has_core()
        self.require(self.writable[p], ~self.pinned[p])
        if self.design.pin_waits:
            self.require(~self.copying(page))
        self.pinned[p] = True
        self.pin_frame[p] = page

    @action(p=Proc)
    def unpin(self, p: Expr) -> None:
        self.say("kernel: releases {}'s pin", p)
        self.has_core()
        self.require(self.pinned[p])
        self.pinned[p] = False
        with self.when(~self.mapped[p]):
            self.drop(p, self.pin_frame[p])

    # A device does not pass the replicator.

    @action(p=Proc, line=Line, word=Word)
    def device_read(self, p: Expr, line: Expr, word: Expr) -> None:
        self.say("device: reads {} of {} from {}", word, line, self.pin_frame[p])
        self.require(self.pinned[p])
        self.observe(p, self.pin_frame[p], line, word)

    @action(p=Proc, line=Line, word=Word, value=Value)
    def device_write(self, p: Expr, line: Expr, word: Expr, value: Expr) -> None:
        self.say("device: writes {} to {} of {} in {}", value, word, line, self.pin_frame[p])
        self.require(self.pinned[p])
        self.put(p, self.pin_frame[p], line, word, value)
