"""A source and a destination behind a write-back cache, which may evict or fetch a line at any time."""

from abc import abstractmethod
from typing import ClassVar

from cowcheck.engines.z3.logic import BOOL, Expr, ite
from cowcheck.engines.z3.sorts import L, Line, Value
from cowcheck.engines.z3.system import Snapshot, System, Table, action
from cowcheck.smt.lelantus.options import LelantusOptions


class CachedPages(System[LelantusOptions]):
    observers: ClassVar = {"load_destination": ("reads",)}

    # The source in memory, whether the cache has a newer line, and that line.
    source_memory = Table(Value, Line)
    source_dirty = Table(BOOL, Line)
    source_cache = Table(Value, Line)

    # The destination in memory, and whether its minor counter is 0.
    memory = Table(Value, Line)
    uncopied = Table(BOOL, Line)
    # The destination in the cache.
    cached = Table(BOOL, Line)
    dirty = Table(BOOL, Line)
    cache = Table(Value, Line)

    # The reference: what the destination's owner should read.
    eager = Table(Value, Line)

    @abstractmethod
    def mapped(self) -> Expr:
        """Whether a thread may use the destination."""

    @abstractmethod
    def source_writable(self) -> Expr: ...

    def source_value(self, line: Expr) -> Expr:
        return ite(self.source_dirty[line], self.source_cache[line], self.source_memory[line])

    def from_memory(self, line: Expr) -> Expr:
        return ite(self.uncopied[line], self.source_memory[line], self.memory[line])

    def value(self, line: Expr) -> Expr:
        return ite(self.cached[line], self.cache[line], self.from_memory(line))

    def write_back_source(self, line: Expr) -> None:
        self.source_memory[line] = self.source_value(line)
        self.source_dirty[line] = False

    def drop(self, line: Expr) -> None:
        self.cached[line] = False
        self.dirty[line] = False

    @action(line=Line, value=Value)
    def store_source(self, line: Expr, value: Expr) -> None:
        self.say("thread: stores {} to {} of the source", value, line)
        self.require(self.source_writable())
        self.source_cache[line] = value
        self.source_dirty[line] = True

    @action(line=Line)
    def evict_source(self, line: Expr) -> None:
        self.say("cache: writes back {} of the source", line)
        self.require(self.source_dirty[line])
        self.write_back_source(line)

    @action(line=Line)
    def fetch_destination(self, line: Expr) -> None:
        self.say("cache: fetches {} of the destination", line)
        self.require(~self.cached[line], self.mapped() | self.design.prefetch)
        self.cache[line] = self.from_memory(line)
        self.cached[line] = True

    @action(line=Line)
    def evict_destination(self, line: Expr) -> None:
        self.say("cache: evicts {} of the destination", line)
        self.require(self.cached[line])
        with self.when(self.dirty[line]):
            self.say("the write-back marks {} as copied", line)
            self.memory[line] = self.cache[line]
            self.uncopied[line] = False
        self.drop(line)

    @action(line=Line, value=Value)
    def store_destination(self, line: Expr, value: Expr) -> None:
        self.say("thread: stores {} to {} of the destination", value, line)
        self.require(self.mapped())
        self.cache[line] = value
        self.cached[line] = True
        self.dirty[line] = True
        self.eager[line] = value

    @action(line=Line)
    def load_destination(self, line: Expr) -> None:
        seen, due = self.value(line), self.eager[line]
        self.say("thread: loads {} from {} of the destination", seen, line)
        self.require(self.mapped())
        self.ensure("reads", seen == due, "{} reads {}, but an eager copy holds {}", line, seen, due)

    def destination_is_right(self) -> Expr:
        due = self.eager[L]
        return self.mapped().implies(self.value(L) == due, self.dirty[L] | (self.from_memory(L) == due))

    def picture(self, state: Snapshot) -> dict[str, str]:
        def row(values: str, shown: str, wanted: bool = True) -> str:
            cells = (value if state[shown][at] == wanted else "-" for at, value in state[values].items())
            return f"[{', '.join(cells)}]"

        in_memory = ", ".join(state["source_memory"].values())
        return {
            "the source": f"has [{in_memory}] in memory, "
            f"{row('source_cache', 'source_dirty')} dirty in the cache",
            "the destination": f"has {row('memory', 'uncopied', False)} in memory, {row('cache', 'cached')} "
            f"in the cache, {row('cache', 'dirty')} dirty",
        }
