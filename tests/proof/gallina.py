"""The prover's own Z3 terms, printed as Coq, and a way to compile the result."""

import z3

from cowcheck.engines import coq
from cowcheck.host import process
from cowcheck.smt.cop import obligations as o
from cowcheck.smt.cop.translate import answer

TIMEOUT = 900
FACTS = (
    "exclusive",
    "anon",
    "ksm",
    "in_swapcache",
    "pte_writable",
    "one_mm",
    "mapcount",
    "swapcount",
    "pins",
)
NOISE = ("transient", "contended", "false_pin", "clean")
# The prover never asks about a writable pin, but the mechanism does.
PAGE = {**o.seen(o.NOISE, o.write_fault, o.longterm), "write": z3.Bool("write")}
# Each Z3 constant of PAGE, as read from a Coq `sight` named p.
FROM_SIGHT = {name: f"({name} p)" for name in (*FACTS, *NOISE, "write_fault", "write", "longterm")}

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


def switch(name):
    """Coq's name for a feature or an option."""
    return {"ksm": "with_merging"}.get(name, f"with_{name}" if name in o.FEATURES else name)


def design(written):
    """The Coq `design` that a design file stands for."""
    rules = (
        f"| {name} => {term(answer(written.rules[name], PAGE), FROM_SIGHT)}"
        for name in (*o.RULES, *o.FREE_RULES)
    )
    on = {name: name in written.features for name in o.FEATURES}
    on |= {name: written.options[name] for name in o.OPTIONS}
    switches = (f"| {switch(name)} => {str(value).lower()}" for name, value in on.items())
    return (
        f"(Design (λ r p, match r with {' '.join(rules)} end) (λ s, match s with {' '.join(switches)} end))%Z"
    )


def compile_in(folder, text, needs):
    """Run Coq on `text`, with the module `needs` built."""
    (folder / "Tie.v").write_text(text)
    return process.run(["coqc", "-q", *coq.build([needs], TIMEOUT), "Tie.v"], cwd=folder, timeout=TIMEOUT)
