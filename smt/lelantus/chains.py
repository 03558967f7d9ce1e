"""Copy chains: what the kernel and the controller must guarantee together, and why they do."""

from typing import ClassVar

from cowcheck.engines.z3.logic import Expr, all_of
from cowcheck.engines.z3.sorts import L, P, Proc, Q, Value, X, Y, Z
from cowcheck.engines.z3.system import Lemma, Snapshot
from cowcheck.smt.lelantus.kernel import LelantusKernel


class Chains(LelantusKernel):
    name = "chains"
    steps = 6
    observers: ClassVar = {"read": ("reads",)}

    def root(self, page: Expr) -> Expr:
        """Where the chain ends. On a cycle there is no such page, and this is one that is still linked."""
        return self.walk("root", lambda x: (~self.linked[x], self.source[x]), page)

    def depends(self, page: Expr) -> Expr:
        return self.live[page] & self.linked[page]

    def properties(self) -> None:
        source = self.source[X]
        with self.when(self.depends(X)):
            self.ensure("live_sources", self.live[source], "{} depends on {}, which is free", X, source)
            self.ensure("acyclic", ~self.linked[self.root(X)], "the chain from {} never ends", X)

    def lemmas(self) -> dict[str, Lemma]:
        """Each goes along a chain of any length: a source is older than its copy."""
        statements = {
            "reads through a chain": self.live[X].implies(self.fetch(X, L) == self.content[X, L]),
            "the end of a chain": ~self.linked[self.root(X)],
        }
        return {name: Lemma(claim, X, lambda x, y: self.older[x, y]) for name, claim in statements.items()}

    def invariant(self) -> dict[str, Expr]:
        page, source = self.frame[P], self.source[X]
        may_write = self.writable[P] | self.pinned[P]
        clauses = {
            "held pages equal the eager copy": self.holds(P).implies(
                self.live[page], self.content[page, L] == self.eager[P, L]
            ),
            "own lines are right": (self.live[X] & ~self.inherits(X, L)).implies(
                self.data[X, L] == self.content[X, L]
            ),
            "inherited lines are right": self.inherits(X, L).implies(
                self.content[X, L] == self.content[source, L]
            ),
            "sources are live and older": self.linked[X].implies(
                self.live[X], self.live[source], self.older[source, X]
            ),
            "age is a strict order": all_of(
                ~self.older[X, X], (self.older[X, Y] & self.older[Y, Z]).implies(self.older[X, Z])
            ),
            "sources are write-protected": (self.linked[X] & may_write).implies(source != page),
            "writable pages are private": may_write.implies(
                ~self.zero[page],
                ~self.merged[page],
                (self.holds(Q) & (self.frame[Q] == page)).implies(P == Q),
            ),
            "flags fit the mapping": all_of(
                self.writable[P].implies(self.mapped[P]),
                (self.pinned[P] & self.mapped[P]).implies(self.writable[P]),
                self.pinned[P].implies(self.design.pins),
            ),
            "flags fit the page": all_of(
                self.zero[X].implies(self.live[X], ~self.linked[X], self.content[X, L] == Value.first),
                self.merged[X].implies(self.live[X], self.design.ksm != "off"),
            ),
        }
        return clauses if self.design.lookup == "exact" else clauses | self.lookup_finds_dependants()

    def lookup_finds_dependants(self) -> dict[str, Expr]:
        page, source = self.frame[P], self.source[X]
        clauses = {
            "a page has one address": (self.mapped[P] & ~self.zero[page] & ~self.merged[page]).implies(
                self.key(P) == self.home[page]
            ),
            "a copy has its source's address": (self.linked[X] & ~self.zero[source]).implies(
                self.home[X] == self.home[source]
            ),
            "a copy is mapped": self.linked[X].implies(
                Proc.some(lambda p: self.mapped[p] & (self.frame[p] == X))
            ),
            "a pinned page is no copy": self.pinned[P].implies(~self.linked[page]),
            "merged pages are in no chain": self.linked[X].implies(~self.merged[X], ~self.merged[source]),
        }
        return clauses | self.reverse_map_reaches_dependants() if self.follows_anon_vma() else clauses

    def reverse_map_reaches_dependants(self) -> dict[str, Expr]:
        page = self.frame[P]
        source = self.source[page]
        return {
            "a mapping is in its own family": self.mapped[P].implies(self.family[P, P]),
            "a page reaches its mappings": (self.mapped[P] & ~self.zero[page] & ~self.merged[page]).implies(
                self.reaches(page, P)
            ),
            "a source reaches its copies": (self.mapped[P] & self.linked[page] & ~self.zero[source]).implies(
                self.reaches(source, P)
            ),
        }

    def witnesses(self) -> dict[str, Expr]:
        source = self.source[X]
        return {
            "a chain of two hops": self.depends(X) & self.inherits(X, L) & self.inherits(source, L),
            "two copies of one source": all_of(
                self.depends(X), self.depends(Y), X != Y, source == self.source[Y]
            ),
        }

    def caveats(self) -> list[str]:
        assumed = self.design.lookup != "exact" and not self.follows_anon_vma()
        return ["the reverse map finds every mapping at an address; see the option `reverse_map`"] * assumed

    def picture(self, state: Snapshot) -> dict[str, str]:
        phrases = {}
        for p, page in state["frame"].items():
            access = "writable" if state["writable"][p] else "read-only"
            mapping = (
                f"maps {page} {access} at {state['address'][p]}" if state["mapped"][p] else "maps nothing"
            )
            phrases[p] = mapping + (f" and pins {page}" if state["pinned"][p] else "")
        for page, lines in state["data"].items():
            linked = state["linked"][page]
            own = ["-" if linked and not state["copied"][page][at] else value for at, value in lines.items()]
            phrase = f"holds [{', '.join(own)}]" if state["live"][page] else "is free"
            facts = {
                phrase: True,
                f"with source {state['source'][page]}": linked,
                "as the zero page": state["zero"][page],
                "as a page that KSM has merged": state["merged"][page],
            }
            phrases[page] = ", ".join(fact for fact, applies in facts.items() if applies)
        return phrases
