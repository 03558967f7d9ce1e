"""The memory controller's three commands, and reads through a chain (sections III-E and IV-A).

`copied` stands for "the minor counter is not 0"; links.py proves that the real counters behave like it.
"""

from cowcheck.engines.z3.logic import BOOL, Expr, Operand, all_of, ite
from cowcheck.engines.z3.sorts import L, Line, Page, Value, X
from cowcheck.engines.z3.system import System, Table, action
from cowcheck.smt.lelantus.options import LelantusOptions


class Controller(System[LelantusOptions]):
    # What the page's own frame holds.
    data = Table(Value, Page, Line)
    # The page is a lazy copy, and of which page.
    linked = Table(BOOL, Page)
    source = Table(Page, Page)
    # The line's minor counter is not 0, so the page has the line itself.
    copied = Table(BOOL, Page, Line)

    # For the invariant alone: what a read ought to return, and which of two pages became a copy first.
    content = Table(Value, Page, Line, proof_only=True)
    older = Table(BOOL, Page, Page, proof_only=True)

    def inherits(self, page: Expr, line: Expr) -> Expr:
        """Whether the line comes from the source."""
        return self.linked[page] & ~self.copied[page, line]

    def holder(self, page: Expr, line: Expr) -> Expr:
        """The first page along the chain that has the line itself."""
        return self.walk("holder", lambda x, at: (~self.inherits(x, at), self.source[x]), page, line)

    def fetch(self, page: Expr, line: Expr) -> Expr:
        """What a read of the line returns."""
        return self.data[self.holder(page, line), line]

    def put(self, page: Expr, line: Expr, value: Expr) -> None:
        """The controller's write of a line."""
        self.data[page, line] = value
        self.copied[page, line] = True
        self.content[page, line] = value

    def page_copy(self, src: Expr, dst: Expr) -> None:
        """The command that makes `dst` a lazy copy."""
        unmodified = Line.every(lambda line: ~self.copied[src, line])
        skip = unmodified if self.design.shorten == "unmodified" else self.design.shorten == "always"
        recorded = ite(self.linked[src] & skip, self.source[src], src)
        self.say("page_copy({0}, {1}) records {2} as the source of {1}", src, dst, recorded)
        self.source[dst] = recorded
        self.linked[dst] = True
        self.copied[dst, L] = False
        self.content[dst, L] = self.content[src, L]
        self.older[X, dst] = True
        self.older[dst, X] = False

    def page_phyc(self, src: Expr, dst: Expr, through_chain: Operand = True) -> None:
        """The command that fills the lines which `dst` lacks."""
        names_src = self.source[dst] == src if self.design.phyc_checks_source else True
        follows_link = all_of(through_chain, self.design.phyc_reads_chain)
        with self.when(self.linked[dst], names_src):
            self.say("page_phyc({0}, {1}) fills the rest of {1}", src, dst)
            with self.when(~self.copied[dst, L]):
                self.data[dst, L] = ite(follows_link, self.before.fetch(src, L), self.data[src, L])
                self.copied[dst, L] = True
            self.linked[dst] = False

    def page_free(self, dst: Expr) -> None:
        """The command that drops a page's source."""
        with self.when(self.linked[dst]):
            self.say("page_free({}) drops its source", dst)
            self.linked[dst] = False

    @action(lambda design: design.overflow_uncopied == "copy", page=Page)
    def fill_on_overflow(self, page: Expr) -> None:
        self.say("controller: a minor counter of {} overflows, and the rest of the page is filled", page)
        self.require(self.linked[page])
        with self.when(~self.copied[page, L]):
            self.data[page, L] = self.before.fetch(self.source[page], L)
            self.copied[page, L] = True
        if self.design.overflow_clears_flag:
            self.linked[page] = False
