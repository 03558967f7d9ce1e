"""A design as the hooked kernel runs it: its rules in C, and what of it the kernel cannot honour."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from cowcheck.core import rules, usage
from cowcheck.core.errors import BadInput
from cowcheck.core.model import Design
from cowcheck.core.rules import Apply, Expr, Rule
from cowcheck.core.vocabulary import OPTIONS, RULES, SEARCH_OPTIONS
from cowcheck.questions import design as designs
from cowcheck.smt.cop import changes

VERSION = "7.3"
HOOKED = tuple(name for name, rule in RULES.items() if rule.hooked)
HOOKED_OPTIONS = tuple(name for name, option in OPTIONS.items() if option.hooked)
# The waiver is no decision of the kernel's.
UNHOOKED = tuple(name for name in RULES if name not in (*HOOKED, "may_go_stale"))
_GUARDS = {name: rule.guard.answer for name, rule in RULES.items() if rule.guard}
# The model has no reverse map, so a design may leave this copy out. Linux cannot do without it.
_NEEDED_BY_LINUX = "copy_on_swapin"


@dataclass(frozen=True)
class Loaded:
    design: Design
    # With Linux's second guards, and its rules that have no hook.
    as_run: Design

    @property
    def notes(self) -> list[str]:
        ours, run = self.design, self.as_run
        notes = [f"the kernel took its decisions by the rules of {ours.name}"]
        differing = [name for name in ours.rules if ours.rules[name] != run.rules[name]]
        if differing:
            notes.append(f"Linux has its own say on {', '.join(differing)}, and the comparison has it too")
        return notes


def load(design: Design, uses: Iterable[Collection[str]]) -> Loaded:
    """Each of `uses` has the features of something that the kernel is to do.

    Raises BadInput for a rule or option that the kernel cannot honour, if one of those could ask for it or
    the design's author wrote it.
    """
    if design.model != "cow":
        raise BadInput(f"--rules takes a kernel design, and {design.name} is a {design.model} design")
    linux = designs.load(f"linux-{VERSION}")
    contexts = {tuple(sorted(features)) for features in uses}
    run_rules, faults = dict(design.rules), []

    def contexts_of(name: str) -> set[tuple[str, ...]]:
        return contexts | {design.features} if name in design.own else contexts

    for name in _GUARDS:
        guarded = _guarded(name, design, linux)
        differing = [each for each in contexts_of(name) if changes.differs(design, name, guarded, each)]
        if not differing:
            continue
        run_rules[name] = guarded
        if _is_lost(design, name, guarded, differing):
            faults.append(f"{name}: a second guard makes it `{guarded}`")
    for name in UNHOOKED:
        fixed = linux.rules[name]
        if any(changes.differs(design, name, fixed, features) for features in contexts_of(name)):
            run_rules[name] = fixed
            if name in design.own:
                faults.append(f"{name}: it has no hook, and stays `{fixed}`")
    for name, value in linux.options.items():
        is_fixed = name not in (*HOOKED_OPTIONS, *SEARCH_OPTIONS) and design.options[name] != value
        if is_fixed and any(_matters(design, name, features) for features in contexts_of(name)):
            faults.append(f"{name}: it has no hook, and stays {str(value).lower()}")
    if faults:
        raise BadInput("\n  ".join([f"Linux {VERSION} cannot honour all of {design.name}:", *faults]))
    return Loaded(design, replace(design, rules=run_rules))


def honours(design: Design, features: Collection[str]) -> bool:
    try:
        load(design, [features])
    except BadInput:
        return False
    return True


def _guarded(name: str, design: Design, linux: Design) -> Rule:
    """The rule is put in as a tree, since its text with the guard's might pass the limits of a rule."""
    pieces = {"rule": design.rules[name].expr, "linux": linux.rules[name].expr}

    def filled(expr: Expr) -> Expr:
        if isinstance(expr, Apply):
            return Apply(expr.op, tuple(map(filled, expr.operands)))
        return pieces.get(expr, expr) if isinstance(expr, str) else expr

    return Rule(filled(rules.parse(_GUARDS[name], [*RULES[name].fields, *pieces]).expr))


def _is_lost(design: Design, name: str, guarded: Rule, contexts: Iterable[tuple[str, ...]]) -> bool:
    """To give up on a locked page loses nothing of a rule, since the step can be taken later."""
    if name == _NEEDED_BY_LINUX and name not in design.own and design.rules[name].expr is False:
        return False
    unlocked = replace(design, options={**design.options, "lock_contention": False})
    return any(changes.differs(unlocked, name, guarded, features) for features in contexts)


def _matters(design: Design, option: str, features: Collection[str]) -> bool:
    return design.precopies if option == "precopy_installs" else usage.applies(option, features)


def c_expression(expr: Expr) -> str:
    match expr:
        case Apply(op, (operand,)):
            return f"{op}({c_expression(operand)})"
        case Apply(op, (left, right)):
            return f"({c_expression(left)} {op} {c_expression(right)})"
        case Apply(_, operands):
            return "({} ? {} : {})".format(*map(c_expression, operands))
        case "swapcount" | "most_entries":
            return f"cow_{expr}(page)"
        case str(field):
            return f"page->{field}"
    return str(expr).lower()


def c_functions(design: Design) -> str:
    """A function for each hooked rule, and the `struct cow_design` that has them all."""
    function = "static bool {}(const struct cow_page *page)\n{{\n\treturn {};\n}}\n"
    functions = [function.format(name, c_expression(design.rules[name].expr)) for name in HOOKED]
    members = [f"\t.{name} = {name}," for name in HOOKED]
    members += [f"\t.{name} = {str(design.options[name]).lower()}," for name in HOOKED_OPTIONS]
    return "\n".join([*functions, "static const struct cow_design design = {", *members, "};", ""])
