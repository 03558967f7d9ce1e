"""herd7 is the judge: with the kernel's definitions, it must find the same outcomes as our search."""

import re

import pytest
from litmus import generated
from litmus.generated import Sample
from litmus.outcomes import of_herd, of_ours
from litmus.samples import BUFFERING, litmus

pytestmark = [pytest.mark.full, pytest.mark.needs("java", "apt-get")]

IN_CI, IN_ALL = generated.ROUND, 2000


def for_herd(*threads, end):
    """herd7 has a keyword `lock`, and declares one register at a time."""
    return litmus(*threads, end=end).replace(", spinlock_t *lock", "").replace("r0, r1;", "r0; int r1;")


@pytest.mark.parametrize(("folder", "least"), [("tools/memory-model", 35), ("Documentation", 12)])
def test_the_kernel_s_tests_have_the_same_outcomes(herd7, kernel_tree, folder, least):
    # A later kernel may bring tests of SRCU, which is refused.
    files = [file for file in (kernel_tree / folder).rglob("*.litmus") if "srcu" not in file.read_text()]
    judged = {file: of_herd(herd7, file) for file in files}
    assert [
        file.name for file, judge in judged.items() if not of_ours(file, judge.names).agree_with(judge)
    ] == []
    assert len(files) >= least


@pytest.mark.brief
@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[] if seed < IN_CI else pytest.mark.deep) for seed in range(IN_ALL)]
)
def test_a_generated_test_has_the_same_outcomes(herd7, write, seed):
    sample = Sample(seed)
    judge = of_herd(herd7, write("judged.litmus", sample.text))
    ours = sample.rewritten if seed % 2 else sample.text
    assert judge.ends
    assert of_ours(write("ours.litmus", ours), judge.names).agree_with(judge), ours


def test_the_seeds_of_ci_have_every_primitive(kernel_tree):
    defined = re.findall(r"^(\w+)\(", (kernel_tree / "tools/memory-model/linux-kernel.def").read_text(), re.M)
    texts = "".join(Sample(seed).text for seed in range(IN_CI))
    assert [name for name in defined if "srcu" not in name and not re.search(rf"\b{name}\(", texts)] == []
    assert len(defined) > 100


@pytest.mark.parametrize(
    ("between", "reached"),
    [
        ("r1 = cmpxchg_relaxed(y, r0 - 1, 1);", True),
        ("r1 = cmpxchg_relaxed(y, 0, r0);", False),
        ("r1 = cmpxchg_relaxed(z, r0 - 1, 2); WRITE_ONCE(*y, r1 + 1);", True),
        ("r1 = atomic_fetch_add_relaxed(r0, z); WRITE_ONCE(*y, r1 + 1);", False),
        ("r1 = xchg_relaxed(z, r0); WRITE_ONCE(*y, r1 + 1);", True),
        ("r1 = 0; if (r0) r1 = 1; WRITE_ONCE(*y, r1);", True),
        ("r1 = 0; if (r0) r1 = 1; if (r1) WRITE_ONCE(*y, 1);", False),
        ("r1 = 0; while (r1 < r0) { r1 = 1; } WRITE_ONCE(*y, 1);", True),
        ("r1 = 0; while (r1 < r0) { r1 = 1; WRITE_ONCE(*y, 1); }", False),
    ],
)
def test_an_operand_or_a_loop_orders_what_it_does_for_herd7(herd7, write, between, reached):
    text = for_herd(f"r0 = READ_ONCE(*x); {between}", BUFFERING, end="exists (0:r0=1 /\\ 1:r0=1)")
    file = write("sample.litmus", text)
    judge = of_herd(herd7, file)
    assert (frozenset({("0:r0", "1"), ("1:r0", "1")}) in judge.ends) == reached
    assert of_ours(file, judge.names).agree_with(judge)


def test_a_failed_trylock_makes_a_dependency(herd7, write):
    holder = "r0 = READ_ONCE(*x); smp_mb(); spin_lock(z); spin_unlock(z);"
    trier = "r0 = spin_trylock(z); if (r0) spin_unlock(z); WRITE_ONCE(*x, 2 - r0);"
    file = write("sample.litmus", for_herd(holder, trier, end="exists (0:r0=2)"))
    judge = of_herd(herd7, file)
    assert judge.ends == {frozenset({("0:r0", value)}) for value in "01"}
    assert of_ours(file, judge.names).agree_with(judge)


@pytest.mark.parametrize(
    ("first", "right", "wrong", "difference"),
    [
        ("r0 = READ_ONCE(*x); WRITE_ONCE(*y, 1);", "patient = Running", "FALSE", set.__lt__),
        (
            "r0 = 0; WRITE_ONCE(*y, 1); smp_mb(); WRITE_ONCE(*z, 1);",
            "Acyclic(After(o, links))",
            "TRUE",
            set.__gt__,
        ),
        ("r0 = 0; *y = 1;", "plainly.races # {}", "FALSE", set.__eq__),
    ],
    ids=["no store overtakes a load", "nothing is ordered", "no race is seen"],
)
def test_a_fault_in_the_model_shows(herd7, write, first, right, wrong, difference):
    second = f"r1 = READ_ONCE(*z); smp_rmb(); {BUFFERING}"
    file = write("sample.litmus", for_herd(first, second, end="exists (0:r0=1 /\\ 1:r0=1 /\\ 1:r1=1)"))
    judge = of_herd(herd7, file)
    ours = of_ours(file, judge.names, (right, wrong))
    assert difference(ours.ends, judge.ends)
    assert not ours.agree_with(judge)
