"""The fields of a 64-byte counter block, laid end to end (section III-B)."""

from cowcheck.engines.z3.logic import BOOL, Expr, bits, ite
from cowcheck.engines.z3.system import Scalar, Snapshot, System, action
from cowcheck.smt.lelantus.counters import COW_MINOR_BITS, REGULAR_MINOR_BITS
from cowcheck.smt.lelantus.options import LelantusOptions

BLOCK_BITS, LINES, ADDRESS_BITS = 512, 64, 64
Position = bits(10)


class CounterBlock(System[LelantusOptions]):
    """In order: CoW_Flag if the encoding has it, the major counter, a copy's source address, the minors."""

    name = "layout"
    steps = 2

    # The block has a copy's format.
    cow_format = Scalar(BOOL)

    def start(self) -> None:
        self.say(f"a counter block of {BLOCK_BITS} bits")

    def header_bits(self) -> Expr:
        """The width of all that precedes the minor counters."""
        counters = int(self.design.encoding == "resized") + self.design.major_bits
        return ite(self.cow_format, counters + ADDRESS_BITS, counters, Position)

    def minor_bits(self) -> Expr:
        """The width of each minor counter."""
        return ite(self.cow_format, COW_MINOR_BITS, REGULAR_MINOR_BITS, Position)

    def first_bit(self, line: Expr) -> Expr:
        return self.header_bits() + line * self.minor_bits()

    def last_bit(self, line: Expr) -> Expr:
        return self.first_bit(line) + self.minor_bits() - 1

    @action(lambda design: design.encoding == "resized")
    def switch_format(self) -> None:
        self.say("controller: flips CoW_Flag")
        self.cow_format = ~self.cow_format

    @action(line=Position, other=Position)
    def store_minor(self, line: Expr, other: Expr) -> None:
        first, last = self.first_bit(line), self.last_bit(line)
        self.say("controller: stores minor counter {} in bits {} to {}", line, first, last)
        self.require(line < LINES, other < LINES, line != other)
        inside = (self.header_bits() <= first) & (last < BLOCK_BITS)
        self.ensure("layout", inside, f"bit {{}} is outside the block's {BLOCK_BITS} bits of counters", last)
        apart = (last < self.first_bit(other)) | (self.last_bit(other) < first)
        self.ensure("layout", apart, "minor counters {} and {} overlap", line, other)

    def picture(self, state: Snapshot) -> dict[str, str]:
        return {"the block": "has a copy's format" if state["cow_format"] else "has the regular format"}
