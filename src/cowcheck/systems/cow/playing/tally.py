"""What designs copy and meet in many short scenarios, found far more cheaply than by playing them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cowcheck.core import usage
from cowcheck.core.errors import NoAnswer
from cowcheck.core.model import Design, OptionValue
from cowcheck.core.rung import Layout
from cowcheck.core.vocabulary import PROPERTIES, SEARCH_OPTIONS
from cowcheck.engines.tla.values import unparse
from cowcheck.smt.cop import excuses
from cowcheck.systems.cow import translate
from cowcheck.systems.cow.playing import play
from cowcheck.systems.cow.scenario import Scenario


@dataclass
class _Tree:
    """The nodes of Tally.tla, numbered from 1. A root's parent is 0."""

    # By the parent and the node's own fields, in TLA+.
    numbers: dict[tuple[int, str], int] = field(default_factory=dict)
    # Each different code is defined once, since TLC is slow to parse.
    codes: dict[str, str] = field(default_factory=dict)

    def add(self, scenario: Scenario, layout: Layout, pages: list[int]) -> int:
        """The node at which the scenario ends."""
        start = (f"{name} |-> {unparse(value)}" for name, value in play.beginning(scenario, pages).items())
        node = self._node(0, ", ".join(["code |-> <<>>", *start]))
        for step in scenario.steps:
            code = unparse(play.instructions(step, scenario, layout, pages))
            node = self._node(node, "code |-> " + self.codes.setdefault(code, f"Code{len(self.codes)}"))
        return node

    def _node(self, parent: int, fields: str) -> int:
        return self.numbers.setdefault((parent, fields), len(self.numbers) + 1)

    def children(self, node: int) -> set[int]:
        return {number for (parent, _), number in self.numbers.items() if parent == node}

    def definitions(self) -> list[str]:
        nodes = [
            f"[{fields}, next |-> {unparse(self.children(number))}]"
            for (_, fields), number in self.numbers.items()
        ]
        codes = [f"{name} == {code}" for code, name in self.codes.items()]
        return [*codes, "Written == <<\n    " + ",\n    ".join(nodes) + ">>"]


def mechanism(design: Design) -> dict[str, OptionValue]:
    """The options that bear on a scenario."""
    return {name: value for name, value in design.options.items() if name not in SEARCH_OPTIONS}


def copies(designs: Sequence[Design], scenarios: Sequence[Scenario], timeout: float) -> list[list[int]]:
    """For each design, the copies in each scenario. All map the same pages, so that the counts compare."""
    deadline = time.monotonic() + timeout
    layout, tree, ends = play.layout_for(designs, scenarios), _Tree(), []
    for scenario in scenarios:
        ends.append(tree.add(scenario, layout, play.pages_for(designs, scenario)))

    # Starting TLC costs more than counting does, but an option is a constant of a whole run.
    sides = dict(enumerate(designs))
    alike = all(mechanism(design) == mechanism(designs[0]) for design in designs)
    counted: dict[tuple[int, int], int] = {}
    for together in [sides] if alike else [{side: design} for side, design in sides.items()]:
        printed = _run(together, layout, tree, deadline - time.monotonic())
        counted |= {(side, node): count for side, node, count in printed}
    for scenario, end in zip(scenarios, ends, strict=True):
        if any((side, end) not in counted for side in sides):
            raise NoAnswer(f"the model cannot get to the end of the scenario {scenario.name}")
    return [[counted[side, end] for end in ends] for side in sides]


def issues_met(design: Design, examples: Mapping[str, Scenario], timeout: float) -> dict[str, bool]:
    """The known issues whose steps these examples take, each with whether its example ends in its harm."""
    layout, tree = play.layout_for([design], list(examples.values())), _Tree()
    ends = {name: tree.add(each, layout, play.pages_for([design], each)) for name, each in examples.items()}
    printed = [
        line for line in _run({0: design}, layout, tree, timeout, meeting=True) if isinstance(line, dict)
    ]
    broken, excused = {line["node"]: line["broken"] for line in printed if "node" in line}, excuses.of(design)
    met = ([*design.known][line["met"]] for line in printed if "met" in line)
    return {name: any(each in excused[name] for each in broken.get(ends.get(name), ())) for name in met}


def _run(
    sides: dict[int, Design],
    layout: Layout,
    tree: _Tree,
    timeout: float,
    meeting: bool = False,
) -> list[Any]:
    first = next(iter(sides.values()))
    answers = {}
    for name in first.rules:
        cases = [f"side = {side} -> {translate.condition(sides[side].rules[name].expr)}" for side in sides]
        answers[name] = f"(CASE {' [] '.join(cases)})"
    definitions = [translate.by_rule("Answers", answers), *tree.definitions()]
    constants: dict[str, Any] = {"Roots": tree.children(0), "Sides": set(sides)}
    consulted = set().union(*map(usage.consulted, sides.values()))
    settings = ["INIT TallyInit", "NEXT TallyNext", "INVARIANT ReportCopies"]
    if meeting:
        definitions += translate.issue_definitions(first, "Own")
        settings += ["CONSTANTS Issues <- OwnIssues Matches <- OwnMatches", "INVARIANT ReportBroken"]
        constants["Checked"] = set(PROPERTIES)
    files = translate.module("Costs", "Tally", definitions)
    files["Costs.cfg"] = play.config(first, layout, settings, Consulted=consulted, **constants)
    return play.printed(files, "Costs", timeout)
