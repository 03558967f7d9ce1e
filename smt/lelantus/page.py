"""What Chains assumes of one page, and Counters provides. links.py proves both."""

from cowcheck.engines.z3.logic import BOOL, Expr
from cowcheck.engines.z3.sorts import L, Line, Value
from cowcheck.engines.z3.system import Scalar, System, Table, action
from cowcheck.smt.lelantus.options import LelantusOptions


class OnePage(System[LelantusOptions]):
    """A line that is copied reads as `data`, and any other as `source`. Only page_copy makes one uncopied."""

    name = "page"
    steps = 4

    # The page is a lazy copy.
    linked = Scalar(BOOL)
    # The lines that the page's owner may read. A free page has none.
    defined = Table(BOOL, Line)
    # The page has the line itself, and what its own frame holds.
    copied = Table(BOOL, Line)
    data = Table(Value, Line)
    # What a read of the source returns.
    source = Table(Value, Line)

    def start(self) -> None:
        self.say("a free page")

    def fill(self) -> None:
        self.require(self.linked)
        with self.when(~self.copied[L]):
            self.data[L] = self.source[L]
        self.copied[L] = True

    def agreements(self, other: "OnePage") -> dict[str, Expr]:
        """Nobody reads what a free page or an uncopied line holds."""
        return {
            "linked": self.linked == other.linked,
            "defined": self.defined[L] == other.defined[L],
            "copied": self.defined[L].implies(self.copied[L] == other.copied[L]),
            "data": (self.defined[L] & self.copied[L]).implies(self.data[L] == other.data[L]),
        }

    @action(line=Line, value=Value)
    def write_line(self, line: Expr, value: Expr) -> None:
        self.say("controller: writes {} to {}", value, line)
        self.data[line] = value
        self.defined[line] = True
        self.copied[line] = True

    @action()
    def page_copy(self) -> None:
        self.say("controller: page_copy")
        self.require(~self.defined[L])
        self.linked = True
        self.defined[L] = True
        self.copied[L] = False

    @action()
    def page_phyc(self) -> None:
        self.say("controller: page_phyc")
        self.fill()
        self.linked = False

    @action()
    def page_free(self) -> None:
        self.say("controller: page_free")
        self.linked = False
        self.defined[L] = False

    @action(lambda design: design.overflow_uncopied == "copy")
    def fill_on_overflow(self) -> None:
        self.say("controller: fills the page, since a minor counter overflows")
        self.fill()
        if self.design.overflow_clears_flag:
            self.linked = False
