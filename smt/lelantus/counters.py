"""One page's encryption counters, in both encodings (sections II-B, III-B and III-C).

A pad is made from the line's address, the major counter and the line's minor counter. Pages share no pads and
no counters, so one page stands for all. Its source is any page at all, kept still as chains.py guarantees.
"""

from typing import ClassVar

from cowcheck.engines.z3.logic import BOOL, Expr, Operand, all_of, bits, ite, lift
from cowcheck.engines.z3.sorts import L, Line, Value
from cowcheck.engines.z3.system import Scalar, Snapshot, System, Table, action
from cowcheck.smt.lelantus.options import LelantusOptions

REGULAR_MINOR_BITS, COW_MINOR_BITS = 7, 6
Minor, Major = bits(REGULAR_MINOR_BITS), bits(64)
_REUSED = "the pad of {}, major {}, minor {} is used again"


class Counters(System[LelantusOptions]):
    name = "counters"
    steps = 6
    observers: ClassVar = {"read_line": ("reads",)}

    # In the resized encoding this is CoW_Flag. In the other it says that the metadata names a source.
    linked = Scalar(BOOL)
    # The counters, of 64 and of 7 bits.
    major = Scalar(Major)
    minor = Table(Minor, Line)

    # A ciphertext is its plaintext and the counters that it was encrypted with.
    plaintext = Table(Value, Line)
    sealed_major = Table(Major, Line)
    sealed_minor = Table(Minor, Line)

    # What the page's source holds.
    source = Table(Value, Line)

    # The reference: an eager copy, the lines that its owner may read, and those that are the page's own.
    eager = Table(Value, Line)
    defined = Table(BOOL, Line)
    copied = Table(BOOL, Line)

    # One pair of counters, chosen freely at the start. If no line ever uses it twice, no pad is used twice.
    watched_major = Scalar(Major)
    watched_minor = Scalar(Minor)
    spent = Table(BOOL, Line)

    def start(self) -> None:
        self.say("a free page, with all counters at 0")
        self.forget("watched_major", "watched_minor")

    def narrow(self) -> Expr:
        """Whether the block has a copy's format."""
        return self.linked & (self.design.encoding == "resized")

    def limit(self) -> Expr:
        """The largest minor counter."""
        return ite(self.narrow(), 2**COW_MINOR_BITS - 1, 2**REGULAR_MINOR_BITS - 1, Minor)

    def redirected(self, line: Expr) -> Expr:
        """Without a flag in the block, a minor counter of 0 means "not copied" on every page."""
        return (self.minor[line] == 0) & (self.linked | (self.design.encoding == "supplementary"))

    def decrypts(self, line: Expr) -> Expr:
        """Whether the counters fit the ciphertext."""
        return (self.sealed_major[line] == self.major) & (self.sealed_minor[line] == self.minor[line])

    def bump(self) -> None:
        """Raises the major counter."""
        # The key must change before the major counter wraps, as in any counter-mode memory.
        self.require(self.major < 2**self.design.major_bits - 1)
        self.major += 1

    def encrypt(self, line: Expr, value: Expr, lowest: Expr, last: Expr) -> None:
        """Stores the line under each minor counter from `lowest` to `last`."""
        minor = self.watched_minor
        uses = all_of(self.major == self.watched_major, lowest <= minor, minor <= last)
        self.ensure("fresh_pads", ~(uses & self.spent[line]), _REUSED, line, self.major, minor)
        with self.when(uses):
            self.spent[line] = True
        self.minor[line] = last
        self.plaintext[line] = value
        self.sealed_major[line] = self.major
        self.sealed_minor[line] = last

    def encrypt_once(self, line: Expr, value: Expr, minor: Operand) -> None:
        """Stores a line under that minor counter, and checks its pad."""
        self.encrypt(line, value, lift(minor, Minor), lift(minor, Minor))

    def record_write(self, line: Expr, value: Expr) -> None:
        """Updates the reference."""
        self.eager[line] = value
        self.defined[line] = True
        self.copied[line] = True

    @action(line=Line)
    def read_line(self, line: Expr) -> None:
        self.say("controller: reads {}", line)
        self.require(self.defined[line])
        found = self.redirected(line).implies(self.linked)
        self.ensure("reads", found, "{} is looked for in a source, but the page has none", line)
        with self.when(self.redirected(line)):
            self.expect(line, self.source[line], "the source")
        with self.when(~self.redirected(line)):
            self.ensure("reads", self.decrypts(line), "{} is decrypted with the wrong pad", line)
            self.expect(line, self.plaintext[line], "the page")

    def expect(self, line: Expr, seen: Expr, origin: str) -> None:
        wrong = f"{{}} reads {{}} from {origin}, but an eager copy holds {{}}"
        self.ensure("reads", seen == self.eager[line], wrong, line, seen, self.eager[line])

    @action(line=Line, value=Value, times=Minor)
    def write_line(self, line: Expr, value: Expr, times: Expr) -> None:
        """Several write-backs make one step, so that a short search reaches the real limits."""
        minor = self.minor[line]
        self.say("controller: writes {} to {}, {} time(s)", value, line, times)
        self.require(times > 0, minor < self.limit(), times <= self.limit() - minor)
        self.encrypt(line, value, minor + 1, minor + times)
        self.record_write(line, value)

    @action(line=Line, value=Value)
    def overflow(self, line: Expr, value: Expr) -> None:
        before, reset = self.before, self.design.overflow_resets_to
        self.say("controller: writes {} to {}; its minor counter overflows at {}", value, line, self.limit())
        self.require(self.minor[line] == self.limit())
        self.bump()
        uncopied = before.linked & (before.minor[L] == 0)
        # A line that no longer decrypts stays unreadable.
        with self.when(line != L, ~uncopied, before.decrypts(L) | ~before.defined[L]):
            self.encrypt_once(L, before.plaintext[L], reset)
        with self.when(uncopied, self.design.overflow_uncopied == "copy"):
            self.encrypt_once(L, self.source[L], reset)
            self.copied[L] = True
        with self.when(uncopied, self.design.overflow_uncopied == "reencrypt"):
            self.encrypt_once(L, before.plaintext[L], reset)
        self.encrypt_once(line, value, reset)
        self.record_write(line, value)
        if self.design.overflow_clears_flag:
            self.linked = False

    @action()
    def page_copy(self) -> None:
        self.say("controller: page_copy makes the free page a copy")
        self.require(~self.defined[L])
        if self.design.bump_major:
            self.bump()
        self.linked = True
        self.minor[L] = 0
        self.eager[L] = self.source[L]
        self.defined[L] = True
        self.copied[L] = False

    @action()
    def page_phyc(self) -> None:
        self.say("controller: page_phyc fills the page, which becomes regular")
        self.require(self.linked)
        uncopied = self.minor[L] == 0
        if self.design.phyc_reencrypts:
            self.bump()
            with self.when(~uncopied, self.before.decrypts(L)):
                self.encrypt_once(L, self.plaintext[L], 1)
        with self.when(uncopied):
            self.encrypt_once(L, self.source[L], 1)
        if not self.design.phyc_keeps_minors:
            self.minor[L] = 1
        self.copied[L] = True
        self.linked = False

    @action()
    def page_free(self) -> None:
        self.say("controller: page_free")
        self.linked = False
        self.defined[L] = False

    @action(line=Line, value=Value)
    def change_source(self, line: Expr, value: Expr) -> None:
        self.say("kernel: writes {} to {} of a page that nothing depends on", value, line)
        self.require(~self.linked)
        self.source[line] = value

    def every_step(self) -> None:
        """A new ciphertext spends its pad, even if an extension stores it without `encrypt`."""
        if {"plaintext", "sealed_major", "sealed_minor"}.isdisjoint(
            each.name for each in self.effect.updates
        ):
            return
        before, major, minor = self.before, self.sealed_major[L], self.sealed_minor[L]
        same_pad = (major == before.sealed_major[L]) & (minor == before.sealed_minor[L])
        is_new = ~same_pad | (self.plaintext[L] != before.plaintext[L])
        with self.when(is_new, major == self.watched_major, minor == self.watched_minor):
            self.ensure("fresh_pads", ~before.spent[L], _REUSED, L, major, minor)
            self.spent[L] = True

    def properties(self) -> None:
        wide = "the minor counter of {} is {}, too wide for its field"
        self.ensure("layout", self.minor[L] <= self.limit(), wide, L, self.minor[L])

    def invariant(self) -> dict[str, Expr]:
        issued = (self.watched_major < self.major) | (
            (self.watched_major == self.major) & (self.watched_minor <= self.minor[L])
        )
        return {
            "minor 0 means not copied": self.defined[L].implies((self.minor[L] == 0) == ~self.copied[L]),
            "uncopied lines equal the source": (self.defined[L] & ~self.copied[L]).implies(
                self.linked, self.eager[L] == self.source[L]
            ),
            "copied lines decrypt": (self.defined[L] & self.copied[L]).implies(
                self.decrypts(L), self.plaintext[L] == self.eager[L]
            ),
            "a copy is defined throughout": self.linked.implies(self.defined[L]),
            "minor counters fit": self.minor[L] <= self.limit(),
            "spent pads lie behind the counters": self.spent[L].implies(issued),
        }

    def witnesses(self) -> dict[str, Expr]:
        return {
            "a copy's minor counter at its limit": self.linked & (self.minor[L] == self.limit()),
            "a regular minor counter at its limit": ~self.linked & (self.minor[L] == self.limit()),
        }

    def picture(self, state: Snapshot) -> dict[str, str]:
        minors = ", ".join(map(str, state["minor"].values()))
        return {
            "the page": "is a copy" if state["linked"] else "is regular",
            "the counters": f"are major {state['major']}, minors [{minors}]",
        }
