"""Checks that a design's rules meet the obligations of the theorem."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import z3

from cowcheck.core import usage
from cowcheck.core.model import Design, Issue
from cowcheck.core.result import Result, Verdict
from cowcheck.core.vocabulary import DEFAULT_PROPERTIES, FEATURES, PROGRESS, RULE_FEATURES, TRUTHS
from cowcheck.engines.z3.solver import Assignment, Deadline, Solver, Term, Unknown, is_true
from cowcheck.smt.cop import pages, premises, sights, witness
from cowcheck.smt.cop.obligations import Obligation
from cowcheck.smt.cop.translate import answer

PROPERTIES = DEFAULT_PROPERTIES
# The further properties, each with the part of the discipline that brings it.
_GUARDED = {
    "no_forbidden_store": "guards_permissions",
    "no_denied_store": "guards_permissions",
    "no_unnoticed_store": "guards_tracking",
}
COVERED = (*PROPERTIES, *_GUARDED, PROGRESS)
# Named one by one, so that a feature which the model gains is not taken to be covered.
COVERED_FEATURES = (
    "pins", "get", "mprotect", "ksm", "swap", "migration", "zero", "file", "thp", "hugetlb",
    "permissions", "discard", "lazyfree", "remap", "tracking", "collapse", "numa",
)  # fmt: skip
# These are asked in the state in which their step starts, which is where a known issue reads the truth.
_ASKED_FIRST = (
    "reuse_on_write", "share_on_fork", "merge_on_ksm", "unmap_on_swap", "unmap_on_migrate", "precopy_next",
    "unshare_on_read_pin", "unshare_on_read_get", "break_cow_on_read", "force_through", "free_on_lazyfree",
    "split_on_request", "collapse_on_request", "move_on_request",
)  # fmt: skip
_BY_FLAG = z3.Bool("by_flag")


def switches(design: Design) -> dict[str, bool]:
    features = {f"with_{name}": name in design.features for name in FEATURES}
    return features | {name: bool(value) for name, value in design.options.items()}


class Answers:
    """The design's rules, but with the other answer in each of some known issues.

    Such a design has every run of the real one that meets none of them.
    """

    def __init__(self, design: Design, known: Mapping[str, Issue]) -> None:
        self.rules = sights.rules_in_force(design)
        self.known = [
            issue
            for issue in known.values()
            if issue.rule in _ASKED_FIRST or set(issue.when.fields).isdisjoint(TRUTHS)
        ]

    def __call__(self, rule: str, when: str) -> Term:
        page = {**sights.seen(rule, when), "unasked": z3.BoolVal(rule == premises.WAIT_ON_FORK)}
        if rule == premises.WAIT_ON_FORK:
            shared = (issue for issue in self.known if (issue.rule, issue.answer) == ("share_on_fork", True))
            return z3.Or([z3.BoolVal(False), *(answer(issue.when, page) for issue in shared)])
        said = answer(self.rules[rule], page)
        for issue in (each for each in self.known if each.rule == rule):
            said = z3.If(answer(issue.when, page), not issue.answer, said)
        return said


@dataclass(frozen=True)
class _Attempt:
    answers: Answers
    by_flag: Term
    # Of the obligations that are about some page of the design.
    met: dict[str, bool]

    @property
    def failed(self) -> list[str]:
        return [name for name, is_met in self.met.items() if not is_met]


class _Examiner:
    def __init__(self, design: Design, guards: set[str], deadline: Deadline) -> None:
        values = switches(design) | {name: name in guards for name in set(_GUARDED.values())}
        self.design = design
        self.switches = {name: z3.BoolVal(on) for name, on in values.items()}
        terms = premises.Terms(self.switches, Answers(design, {}))
        self.solver = Solver(deadline)
        self.solver.add(terms.possible)
        # The satisfiable twins. An obligation about a feature that is off is about no page at all.
        whens = {name: terms.of(demand.when) for name, demand in premises.DEMANDS.items()}
        self.due = {name: when for name, when in whens.items() if self.solver.solve(when) is not None}

    def best(self, known: Mapping[str, Issue]) -> _Attempt:
        """The first attempt that succeeds, or else the one that comes closest."""
        tried = []
        for attempt in self._attempts(known):
            if not attempt.failed:
                return attempt
            tried.append(attempt)
        return min(tried, key=lambda each: len(each.failed))

    def _attempts(self, known: Mapping[str, Issue]) -> Iterator[_Attempt]:
        """The theorem lets a design choose: rely on the exclusive flag, or on the counts alone."""
        for left_out in [known, {}] if known else [known]:
            answers = Answers(self.design, left_out)
            terms = premises.Terms(self.switches, answers)
            breaches = {name: self._breach(name, terms) for name in self.due}
            for choice in (_BY_FLAG, z3.Not(_BY_FLAG)):
                met = {name: self.solver.solve(choice, breach) is None for name, breach in breaches.items()}
                yield _Attempt(answers, choice, met)

    def _breach(self, name: str, terms: premises.Terms) -> Term:
        return z3.And(self.due[name], z3.Not(terms.of(premises.DEMANDS[name].then)))

    def explain(self, name: str, attempt: _Attempt) -> str:
        solver, demand = self.solver, premises.DEMANDS[name]
        terms = premises.Terms(self.switches, attempt.answers)
        breach = self._breach(name, terms)
        with solver.scope(attempt.by_flag, breach):
            # A page that fails under either choice is the more convincing.
            regardless = z3.substitute(breach, (_BY_FLAG, z3.BoolVal(False)))
            if solver.solve(regardless) is not None:
                solver.add(regardless)
            found = witness.simplest(solver, solver.solve(), witness.OF_THE_THEOREM)
        if name == "fork_spares_lent" and not is_true(found, sights.TRUTH["present"]):
            return f"{name} fails: {demand.says}. But fork asks no rule about a swap or migration entry."
        rule, when = _blamed(name, terms, found)
        obligation = Obligation(
            demand.says, self.due[name], terms.of(demand.then), rule, sights.seen(rule, when)
        )
        hint = f" `check --property {PROGRESS}` can show the loop." if name == premises.ENDS else ""
        return witness.describe(name, obligation, attempt.answers.rules[rule], found) + hint


def _blamed(name: str, terms: premises.Terms, found: Assignment) -> tuple[str, str]:
    """The rule that gave the wrong answer on this page, and the word that it was asked with."""
    rule = premises.DEMANDS[name].rule
    if name == premises.ENDS:
        return "unshare_on_read_get" if is_true(found, terms["get"]) else rule, "calmly"
    if name == "fault_follows_permission" and is_true(found, terms.of("may_write && says_writable_on_fault")):
        return "allow_write_fault", "said"
    return rule, "calmly" if rule == "may_go_stale" else "says"


def _caveats(design: Design) -> list[str]:
    features = ", ".join(design.features) or "none"
    caveats = [
        f"For any number of processes, pages and pins, with the features: {features}.",
        "Every operation is atomic and sequentially consistent, and there are no TLBs.",
    ]
    if (waiver := design.rules["may_go_stale"]).expr is not False:
        caveats.append(f"inv3, inv5, cop and coherence are waived for references where {waiver}.")
    return caveats


def _discharge(result: Result, design: Design, known: Mapping[str, Issue], deadline: Deadline) -> list[str]:
    """Fills in the obligations and what they prove. Returns a sentence for each one that fails."""
    guards = {_GUARDED[name] for name in design.properties if name in _GUARDED}
    examiner = _Examiner(design, guards, deadline)
    attempt = examiner.best(known)
    result.obligations = attempt.met
    if not attempt.failed:
        result.proved = [name for name in design.properties if name in COVERED]
    elif guards and not _Examiner(design, set(), deadline).best(known).failed:
        result.proved = [name for name in design.properties if name in COVERED and name not in _GUARDED]
    return [examiner.explain(name, attempt) for name in attempt.failed]


def unsharing_ends(design: Design) -> bool:
    """Whether it meets the obligation of progress, whatever becomes of the others."""
    terms = premises.Terms(
        {name: z3.BoolVal(on) for name, on in switches(design).items()}, Answers(design, {})
    )
    demand = premises.DEMANDS[premises.ENDS]
    return pages.solver().solve(terms.possible, terms.of(demand.when), z3.Not(terms.of(demand.then))) is None


def _beyond_the_theorem(design: Design, proved: list[str]) -> str:
    covered = [name for name in design.features if name in COVERED_FEATURES]
    others = [name for name in design.features if name not in COVERED_FEATURES]
    touching = [name for name in design.own if RULE_FEATURES.get(name) in others]
    said = [f"the theorem does not cover {', '.join(others)}"]
    if proved:
        said.append(f"{', '.join(proved)} are proved with {', '.join(covered) or 'no feature'}")
    said.append(f"the design's own rules for what is not covered: {', '.join(touching) or 'none'}")
    return "; ".join(said)


def prove(design: Design, timeout: float, except_known: bool = False) -> Result:
    """The obligations are sufficient, not necessary, so the verdict is never `violated`."""
    result = Result(design.name, Verdict.UNPROVED, "z3", list(design.properties))
    result.known = usage.issues(design) if except_known else []
    try:
        reasons = _discharge(
            result, design, {name: design.known[name] for name in result.known}, Deadline(timeout)
        )
    except Unknown as error:
        reasons, result.unanswered, result.proved = [str(error)], True, []
    if not set(design.features) <= set(COVERED_FEATURES):
        reasons.append(_beyond_the_theorem(design, result.proved))
        result.proved = []
    if design.options["force_trusts_swapin"] and {"permissions", "swap"} <= set(design.features):
        reasons.append("the theorem does not cover the option force_trusts_swapin")
        result.proved = []
    if beyond := [name for name in design.properties if name not in COVERED]:
        noun = "property" if len(beyond) == 1 else "properties"
        reasons.append(f"the theorem does not cover the {noun} {', '.join(beyond)}")
    result.reason = "\n".join(reasons)
    if not reasons:
        result.verdict = Verdict.PROVED
    if result.proved:
        result.caveats = _caveats(design)
    return result
