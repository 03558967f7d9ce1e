"""The links that a verdict rests on. A property says nothing of a change that no sound link leads to."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cowcheck.core.model import Request
from cowcheck.engines.z3.link import LINK, Link, SystemClass, Unchanged
from cowcheck.engines.z3.part import Attempt, Part
from cowcheck.engines.z3.replay import counterexample
from cowcheck.engines.z3.search import Searcher
from cowcheck.engines.z3.solver import Deadline


class Misfit(Exception):
    """An extension has reshaped a system so that the link cannot even be stated."""


@dataclass(frozen=True)
class Reliance:
    link: Link[Any, Any]
    # The linked system, as the design's extensions have left it.
    system: SystemClass
    options: object
    request: Request
    properties: list[str]

    @property
    def is_extended(self) -> bool:
        return self.system is not self.link.system

    def part(self, whole_invariant: bool) -> Part:
        try:
            machine = self.link.machine(self.system, self.options, whole_invariant)
            properties = [name for name in machine.properties if name == LINK]
        except TypeError as error:
            raise Misfit(f"It cannot be stated for this extension: {error}.") from error
        return Part.within(self.request.bounds, machine, properties)

    @cached_property
    def plain_part(self) -> Part:
        return self.part(whole_invariant=False)

    def prove(self, deadline: Deadline) -> Attempt:
        """An extension may need what its own invariant says."""
        attempt = self.plain_part.prove(deadline)
        if attempt.succeeded or not self.is_extended:
            return attempt
        return self.part(whole_invariant=True).prove(deadline)

    def is_proved(self, deadline: Deadline) -> bool:
        try:
            return self.prove(deadline).succeeded
        except Misfit:
            return False

    def breach(self, deadline: Deadline) -> str:
        """Why the link does not hold within the bounds. It is empty if it does."""
        try:
            part = self.plain_part
        except Misfit as misfit:
            return str(misfit)
        searcher = Searcher(part.machine, part.sizes, part.properties, deadline, self.request.reduction)
        for _ in range(part.steps + 1):
            if run := searcher.deepen():
                _, *steps = trace = counterexample(part.machine, run, part.properties, "", "").steps
                told = [f"{number}. {step.actor} {step.text}" for number, step in enumerate(steps, 1)]
                return "\n".join(["This run breaks it:", *told, f"! {trace[-1].broken[LINK]}"])
        return ""

    def explanation(self, detail: str = "") -> str:
        return (
            f"The link {self.link.name} is needed for {', '.join(self.properties)}, and fails. "
            f"It says that {self.link.says}. {detail}"
        ).strip()


def reliances(
    links: Sequence[type[Link[Any, Any]]],
    systems: Mapping[SystemClass, SystemClass],
    checked_by: Mapping[str, Collection[SystemClass]],
    options: object,
    request: Request,
) -> list[Reliance]:
    """`systems` has each shipped system with what it has become. `checked_by` names shipped ones."""
    changed = [shipped for shipped, system in systems.items() if system is not shipped]
    found: dict[str, Reliance] = {}
    for name, own in checked_by.items():
        reached, needed = set(own), []
        for kind in links:
            link = kind(systems[kind.summary])
            if any(each in own for each in link.serves) or (
                link.summary in changed and link.system in reached
            ):
                reached |= {link.system, link.summary}
                needed.append(link)
        for link in [*needed, *(Unchanged(system) for system in changed if system not in reached)]:
            reliance = Reliance(link, systems[link.system], options, request, [])
            found.setdefault(link.name, reliance).properties.append(name)
    return list(found.values())
