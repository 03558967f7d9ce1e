"""Chains uses a page only as OnePage allows, Counters implements OnePage, and its counters fit the block."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from cowcheck.engines.z3.link import (
    LINK,
    Link,
    for_all_arguments,
    has_step,
    is_assigned,
    take,
    take_namesake,
)
from cowcheck.engines.z3.logic import Expr, all_of, any_of, closed, ite, lift
from cowcheck.engines.z3.sorts import L, Page, X
from cowcheck.engines.z3.system import Scalar
from cowcheck.smt.lelantus.chains import Chains
from cowcheck.smt.lelantus.counters import REGULAR_MINOR_BITS, Counters, Major, Minor
from cowcheck.smt.lelantus.layout import ADDRESS_BITS, CounterBlock, Position
from cowcheck.smt.lelantus.page import OnePage

_WATCHED = Scalar(Page)
PAGE = _WATCHED.unchanged
# What the kernel asks of the controller.
COMMANDS = ("write_line", "page_copy", "page_phyc", "page_free")


def _leads_to(followed: OnePage, now: OnePage, arguments: Sequence[Expr]) -> Expr:
    return closed(all_of(*followed.effect.guards, *followed.agreements(now).values()), but=arguments)


class ChainsToPage(Link[Chains, OnePage]):
    name = "chains-to-page"
    says = "Chains changes a page only by the commands of OnePage, which are those that Counters implements"
    system, summary = Chains, OnePage
    serves = (OnePage, Counters, CounterBlock)
    chosen: ClassVar = {"link.page": _WATCHED}

    def view(self, state: Chains, summary: OnePage) -> None:
        summary.linked = state.linked[PAGE]
        summary.defined[L] = state.live[PAGE]
        summary.copied[L] = state.copied[PAGE, L]
        summary.data[L] = state.data[PAGE, L]
        summary.source[L] = state.before.fetch(state.before.source[PAGE], L)

    def step(self, state: Chains) -> None:
        """Only the commands that the step shows are taken, since a new copy would explain anything."""
        was_live, live = state.before.live[PAGE], state.live[PAGE]
        page, now = self.seen(state.before), self.seen(state)
        take(page, "page_copy", when=~was_live & live & is_assigned(state.source[PAGE]))
        take(page, "write_line", L, now.data[L], when=live & is_assigned(state.data[PAGE, L]))
        with page.when(live, page.linked, ~now.linked):
            # Its fills are among those writes, so no line becomes the page's own without one.
            page.require(page.copied[L])
            take(page, "page_phyc")
        take(page, "page_free", when=was_live & ~live)

        def misses(name: str, arguments: Sequence[Expr]) -> Expr:
            other = self.seen(state.before)
            take(other, name, *arguments)
            return ~_leads_to(other, now, arguments)

        with state.when(
            *(for_all_arguments(page, name, partial(misses, name)) for name in self._own_steps())
        ):
            state.ensure(
                LINK, page.effect.guard, "no command of OnePage can do this to {} in its state", PAGE
            )
            for variable, agrees in page.agreements(now).items():
                state.ensure(LINK, agrees, f"no command of OnePage does this to `{variable}` of {{}}", PAGE)

    def _own_steps(self) -> list[str]:
        """The actions that an extension has added to OnePage, or rewritten."""
        actions = self.extended.actions()
        return [name for name in actions if getattr(self.extended, name) is not getattr(OnePage, name, None)]

    def properties(self, state: Chains) -> None:
        page = self.seen(state)
        reads_alike = all_of(
            state.inherits(PAGE, L) == (page.linked & ~page.copied[L]),
            state.fetch(PAGE, L) == state.data[state.holder(PAGE, L), L],
        )
        state.ensure(LINK, reads_alike, "{} of {} is not read as OnePage reads it", L, PAGE)

        def does_alike(name: str, arguments: Sequence[Expr]) -> Expr:
            followed, trial = self.seen(state), type(state)(state.design, state.before)
            take(followed, name, *arguments)
            getattr(trial, name)(PAGE, *arguments)
            possible = closed(all_of(state.live[PAGE], *followed.effect.guards), but=arguments)
            can = closed(all_of(*trial.effect.guards), but=arguments)
            return possible.implies(can, _leads_to(followed, self.seen(trial), arguments))

        # Chains must withstand whatever else a page may do.
        for name in page.actions():
            if name not in COMMANDS and has_step(page, name):
                alike = hasattr(state, name) and for_all_arguments(page, name, partial(does_alike, name))
                state.ensure(LINK, alike, f"Chains has no {name} that does to {{}} what OnePage's does", PAGE)

    def invariant(self, state: Chains) -> dict[str, Expr]:
        return {"a free page is no copy": state.linked[X].implies(state.live[X])}


class CountersToPage(Link[Counters, OnePage]):
    name = "counters-to-page"
    says = (
        "Counters can take each command of OnePage, which is what Chains assumes, and does just what it says"
    )
    system, summary = Counters, OnePage
    serves = (OnePage, Chains)

    def view(self, state: Counters, summary: OnePage) -> None:
        summary.linked = state.linked
        summary.defined[L] = state.defined[L]
        summary.copied[L] = state.minor[L] != 0
        summary.data[L] = state.plaintext[L]
        summary.source[L] = state.source[L]

    def step(self, state: Counters) -> None:
        page = self.seen(state.before)
        if state.effect.name == "overflow":
            if has_step(page, "fill_on_overflow"):
                take(page, "fill_on_overflow", when=page.linked)
            take(page, "write_line", *state.effect.parameters[:2])
        else:
            take_namesake(page, state)
        state.ensure(LINK, page.effect.guard, "OnePage cannot take this step")
        for variable, agrees in page.agreements(self.seen(state)).items():
            state.ensure(LINK, agrees, f"OnePage does otherwise with `{variable}`")

    def properties(self, state: Counters) -> None:
        page = self.seen(state)
        with state.when(page.defined[L]):
            reads_alike = ite(page.copied[L], ~state.redirected(L) & state.decrypts(L), state.redirected(L))
            state.ensure(LINK, reads_alike, "{} is not read as OnePage reads it", L)

        def obeys(name: str, arguments: Sequence[Expr]) -> Expr:
            followed = self.seen(state)
            take(followed, name, *arguments)
            return closed(all_of(*followed.effect.guards), but=arguments).implies(
                _can(state, name, arguments)
            )

        # The key changes before the major counter wraps.
        with state.when(state.major < 2**state.design.major_bits - 1):
            for name in (*COMMANDS, *self.added_steps(state)):
                obeyed = for_all_arguments(page, name, partial(obeys, name))
                state.ensure(LINK, obeyed, f"OnePage can take {name}, and Counters cannot")

    def invariant(self, state: Counters) -> dict[str, Expr]:
        return {
            "a line is in the source or decrypts": state.defined[L].implies(
                ite(state.minor[L] == 0, state.linked, state.decrypts(L))
            ),
            "a copy has every line": state.linked.implies(state.defined[L]),
            "minor counters are within their limit": state.minor[L] <= state.limit(),
        }


def _can(state: Counters, name: str, arguments: Sequence[Expr]) -> Expr:
    if name == "write_line":
        return any_of(state.enabled(name, *arguments, lift(1, Minor)), state.enabled("overflow", *arguments))
    return state.enabled(name, *arguments) if has_step(state, name) else ~all_of()


class CountersToBlock(Link[Counters, CounterBlock]):
    name = "counters-to-block"
    says = "the values in Counters fit the fields that CounterBlock lays out"
    system, summary = Counters, CounterBlock
    serves = (CounterBlock,)

    def view(self, state: Counters, summary: CounterBlock) -> None:
        summary.cow_format = state.narrow()

    def properties(self, state: Counters) -> None:
        self.ensure_namesakes(state)
        block, resized = self.seen(state), state.design.encoding == "resized"
        others = ite(state.linked & resized, 1 + ADDRESS_BITS, int(resized), Position)
        state.ensure(LINK, block.header_bits() >= others, "the block has no room for the flag and the source")
        for width in range(Major.width):
            with state.when(block.header_bits() == others + width):
                wide = f"the major counter is {{}}, and its field has {width} bits"
                state.ensure(LINK, state.major < 2**width, wide, state.major)
        for width in range(REGULAR_MINOR_BITS):
            with state.when(block.minor_bits() == width):
                wide = f"the minor counter of {{}} is {{}}, and its field has {width} bits"
                state.ensure(LINK, state.minor[L] < 2**width, wide, L, state.minor[L])

    def invariant(self, state: Counters) -> dict[str, Expr]:
        return {
            "the counters are within their limits": all_of(
                state.minor[L] <= state.limit(), state.major <= 2**state.design.major_bits - 1
            )
        }
