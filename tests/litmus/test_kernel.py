"""The kernel's own litmus tests, with the results that they state."""

import re

import pytest
from support import check

from cowcheck.questions import design as designs
from cowcheck.systems import registry
from cowcheck.systems.litmus.primitives import PRIMITIVES

pytestmark = [pytest.mark.full, pytest.mark.needs("java", "apt-get")]

# No run of it passes its filter. That is no answer, since it would hold whatever the code did.
UNANSWERED = {"RM-broken"}


@pytest.mark.parametrize(
    ("folder", "least"),
    [pytest.param("tools/memory-model", 35, marks=pytest.mark.deep), ("Documentation", 12)],
)
def test_the_kernel_s_tests_have_the_results_that_they_state(kernel_tree, folder, least):
    found = {}
    for file in (kernel_tree / folder).rglob("*.litmus"):
        # A later kernel may bring tests of SRCU, which is refused.
        if "srcu" not in file.read_text():
            design = designs.load(file)
            found[file.stem] = registry.model(design.model).expected(design).met_by(check(design, bounds={}))
    assert found == {name: None if name in UNANSWERED else True for name in found}
    assert len(found) >= least


def test_every_primitive_but_those_of_srcu_is_known(kernel_tree):
    defined = re.findall(r"^(\w+)\(", (kernel_tree / "tools/memory-model/linux-kernel.def").read_text(), re.M)
    assert {"srcu" in name for name in defined if name.lower() not in PRIMITIVES} == {True}
