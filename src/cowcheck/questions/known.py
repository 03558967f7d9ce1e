"""Sorts the violations of a design into its known issues and any other."""

import time
from dataclasses import dataclass, replace

from cowcheck.core import usage
from cowcheck.core.model import Aim, Design, Request
from cowcheck.core.result import Check, Trace, Verdict
from cowcheck.core.space import Space
from cowcheck.questions import verify


@dataclass(frozen=True)
class Account:
    # The search that looks past every known issue.
    other: Check
    # If that holds: for each issue that it ran into, the search that looks past the rest.
    issues: dict[str, Check]

    @property
    def traces(self) -> dict[str, Trace]:
        return {name: result.trace for name, result in self.issues.items() if result.trace}

    def foremost(self, first: Check) -> Check:
        """The violation to show: one that is not known if there is any, or else the first one found."""
        return replace(self.other, known=[]) if self.other.trace else first


def only(design: Design, name: str) -> Design:
    """Looking past this design's known issues leaves only the named one."""
    return replace(design, known={other: issue for other, issue in design.known.items() if other != name})


def check(design: Design, request: Request, use_cache: bool) -> tuple[Check, Account | None]:
    """A search, and if it finds a violation of a design with known issues, the account of them."""
    deadline = time.monotonic() + request.timeout
    result = verify.check(design, request, use_cache)
    if result.verdict != Verdict.VIOLATED or not design.known or request.except_known:
        return result, None
    found = account(design, replace(request, timeout=deadline - time.monotonic()), use_cache)
    return found.foremost(result), found


def account(design: Design, request: Request, use_cache: bool) -> Account:
    """These searches come on top of the one that was asked for, so they are the quickest."""
    deadline = time.monotonic() + request.timeout
    bounds = {name: count for name, count in request.bounds.items() if name != "steps"}
    engine = "tlc" if request.engine == "tlc" else None
    quick = Request(request.properties, bounds, engine, workers=request.workers, progress=request.progress)
    quick = replace(quick, together=request.together, playable=request.playable)

    def search(changed: Design, focus: bool, spaces: tuple[Space, ...] = ()) -> Check:
        left = deadline - time.monotonic()
        asked = replace(quick, except_known=True, focus=focus, aim=Aim(spaces), timeout=left)
        return verify.check(changed, asked, use_cache)

    other = search(design, focus=bool(bounds))
    # Another violation would be found again in place of each issue's own.
    met = other.known_met if other.verdict == Verdict.HOLDS else []
    own = {name: search(only(design, name), focus=True, spaces=asking(design, name, quick)) for name in met}
    return Account(other, own)


def asking(design: Design, name: str, request: Request) -> tuple[Space, ...]:
    """The searches in which the issue's rule is asked."""
    # Only here, since every `check` loads this module and a race needs no Z3.
    from cowcheck.systems.cow.search import explicit

    planned = explicit.planned(design, replace(request, focus=True))
    return tuple(space for space in planned if usage.applies(design.known[name].rule, space.features))
