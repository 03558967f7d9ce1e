"""The prover's own Z3 terms, printed as Coq, and a way to compile the result."""

import z3

from cowcheck.core.catalogue import FEATURES, FIELDS, OPTIONS, THEOREM_RULES
from cowcheck.core.catalogue.records import Cover, Origin
from cowcheck.engines import coq
from cowcheck.host import process
from cowcheck.smt.cop import examiner

TIMEOUT = 900


def names(truth, noise, why, prefix=""):
    """The Coq for each Z3 constant of a situation, given the Coq for its three parts."""
    readers = {
        Origin.STATE: (f"is_so {truth}", f"number {truth}"),
        Origin.NOISE: (f"is_heard {noise}", f"amount {noise}"),
        Origin.OCCASION: (why,),
    }
    return {
        prefix * (field.origin is Origin.NOISE) + name: f"{readers[field.origin][field.numeric]} {name}"
        for name, field in FIELDS.items()
        if field.origin in readers
    }


FROM_SITUATION = names("(truth p)", "(heard p)", "why p")
SWITCHES = (
    *(f"with_{name}" for name in FEATURES),
    *(name for name, option in OPTIONS.items() if option.theorem is Cover.READ),
)

_INFIX = {
    z3.Z3_OP_AND: "&&",
    z3.Z3_OP_OR: "||",
    z3.Z3_OP_IMPLIES: "==>",
    z3.Z3_OP_ADD: "+",
    z3.Z3_OP_SUB: "-",
    z3.Z3_OP_MUL: "*",
    z3.Z3_OP_EQ: "=?",
    z3.Z3_OP_LE: "<=?",
    z3.Z3_OP_LT: "<?",
    z3.Z3_OP_GE: ">=?",
    z3.Z3_OP_GT: ">?",
}
_FORMS = {
    z3.Z3_OP_TRUE: "true",
    z3.Z3_OP_FALSE: "false",
    z3.Z3_OP_NOT: "negb {}",
    z3.Z3_OP_UMINUS: "- {}",
    z3.Z3_OP_DISTINCT: "negb ({} =? {})",
    z3.Z3_OP_ITE: "if {} then {} else {}",
}


def term(value, names):
    """`names` gives the Coq for each uninterpreted constant and function."""
    if z3.is_int_value(value):
        return f"({value})"
    kind, operands = value.decl().kind(), [term(child, names) for child in value.children()]
    if kind in _INFIX:
        return "(" + f" {_INFIX[kind]} ".join(operands) + ")"
    if kind in _FORMS:
        return f"({_FORMS[kind].format(*operands)})"
    return "(" + " ".join([names[value.decl().name()], *operands]) + ")"


def design(written):
    """The Coq `design` that a design file stands for."""
    answers, on = examiner.Answers(written, {}), examiner.switches(written)
    rules = (f"| {name} => {term(answers(name, 'says'), FROM_SITUATION)}" for name in THEOREM_RULES)
    switches = (f"| {name} => {str(on[name]).lower()}" for name in SWITCHES)
    return (
        f"(Design (λ r p, match r with {' '.join(rules)} end) (λ s, match s with {' '.join(switches)} end))%Z"
    )


def compile_in(folder, text, *needs):
    """Run Coq on `text`, with the modules `needs` built."""
    (folder / "Tie.v").write_text(text)
    return process.run(["coqc", "-q", *coq.build(needs, TIMEOUT), "Tie.v"], cwd=folder, timeout=TIMEOUT)
