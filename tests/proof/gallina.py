"""The prover's own Z3 terms, printed as Coq, and a way to compile the result."""

import z3

from cowcheck.core.vocabulary import FEATURES
from cowcheck.engines import coq
from cowcheck.host import process
from cowcheck.smt.cop import examiner, premises, sights

TIMEOUT = 900


def names(truth, noise, why, prefix=""):
    """The Coq for each Z3 constant of a sight, given the Coq for its three parts."""
    return {
        **{name: f"is_so {truth} {name}" for name in sights.FACTS},
        **{name: f"number {truth} {name}" for name in sights.COUNTS},
        **{name: f"{why} {name}" for name in sights.OCCASIONS},
        **{prefix + name: f"is_heard {noise} {name}" for name in sights.RUMOURS},
        **{prefix + name: f"amount {noise} {name}" for name in sights.QUANTITIES},
    }


FROM_SIGHT = names("(truth p)", "(heard p)", "why p")
SWITCHES = (
    *(f"with_{name}" for name in FEATURES),
    *("transient_refs", "lock_contention", "false_pins", "writable_gets", "swap_keeps_exclusive"),
    *("writable_on_read_swapin", "precopy_installs", "pmd_split_keeps_dirty", "huge_zero_stays_huge"),
    *("mprotect_pools_dirty", "hugetlb_fork_keeps_mark", "unmerge_by_write"),
)
RULES = (*sights.ASKED_RULES, premises.WAIT_ON_FORK)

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
    return "with_merging" if name == "with_ksm" else name


def design(written):
    """The Coq `design` that a design file stands for."""
    answers, on = examiner.Answers(written, {}), examiner.switches(written)
    rules = (f"| {name} => {term(answers(name, 'says'), FROM_SIGHT)}" for name in RULES)
    switches = (f"| {switch(name)} => {str(on[name]).lower()}" for name in SWITCHES)
    return (
        f"(Design (λ r p, match r with {' '.join(rules)} end) (λ s, match s with {' '.join(switches)} end))%Z"
    )


def compile_in(folder, text, *needs):
    """Run Coq on `text`, with the modules `needs` built."""
    (folder / "Tie.v").write_text(text)
    return process.run(["coqc", "-q", *coq.build(needs, TIMEOUT), "Tie.v"], cwd=folder, timeout=TIMEOUT)
