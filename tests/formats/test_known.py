"""The [known.NAME] tables of a design."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cowcheck.core.errors import BadInput
from cowcheck.questions import claims
from cowcheck.questions import design as designs

pytestmark = pytest.mark.quick

DESIGN = """extends = "relcop"
[known.mine]
says = "It is so."
rule = "share_on_fork"
answer = true
when = "gets > 0"
"""


def test_issues_are_inherited_and_can_be_dropped(write):
    older, newer = designs.load("linux-6.1").known, designs.load("linux-6.12").known
    assert set(older) - set(newer) == {
        "longterm-pin-of-zero-or-file-page",
        "absent-page-is-not-marked",
        "untrack-opens-soft-clean-page",
        "lazyfree-of-shared-page",
    }
    heir = designs.load(write("x.toml", DESIGN.replace("relcop", "linux-6.12")))
    assert list(heir.known) == [*newer, "mine"]


def test_a_file_may_name_an_issue_that_a_shipped_design_has_dropped_since(write):
    fixing = 'extends = "linux-7.3"\n[known]\nlazyfree-of-shared-page = false'
    assert designs.load(write("x.toml", fixing)).known == designs.load("linux-7.3").known
    claim = '[[claim]]\nname = "a"\nsays = "So."\nprove = "x.toml"\nexpect = "proved"\nexcept_known = '
    [read] = claims.load([write("claims.toml", claim + '["lazyfree-of-shared-page", "drop-loses-mark"]')])
    assert list(read.design.known) == ["drop-loses-mark"]


def test_letter_case_and_spaces_do_not_matter(write):
    typed = (
        DESIGN.replace("known.mine", " Known . MINE ").replace("gets", " GETS").replace('"share', '" Share')
    )
    assert designs.load(write("a/x.toml", typed)) == designs.load(write("b/x.toml", DESIGN))


@pytest.mark.parametrize(
    ("right", "wrong", "line", "cause"),
    [
        ('says = "It is so."\n', "", 2, "has no 'says'"),
        ("answer = true\n", "", 2, "has no 'answer'"),
        ("answer = true", 'answer = "yes"', 5, "true or false"),
        ("when", "wen", 6, "did you mean 'when'"),
        ("share_on_fork", "share_on_frok", 4, "did you mean 'share_on_fork'"),
        ("share_on_fork", "may_go_stale", 4, "unknown rule"),
        ("gets > 0", "refcount > 1", 6, "changes with noise"),
        ("gets > 0", "longterm", 6, "unknown field"),
        ('> 0"', '> 0"\nbreaks = ["inv9"]', 7, "unknown property"),
        ('> 0"', '> 0"\ndecided_by = "gets"', 7, "unknown field"),
        ("known.mine", 'known."a b"', 2, "letters, digits"),
        ("[known.mine]", "[known]", 3, "[known.NAME]"),
        ("[known.mine]", "[known]\nother = false\n[known.mine]", 3, "inherited known issue"),
        ("relcop", "lelantus", 2, "cannot declare"),
        ("[known.mine]", '[rules]\nshare_on_fork = "gets"\n[known.mine]', 3, "unknown field"),
    ],
)
def test_an_error_names_file_line_and_cause(write, right, wrong, line, cause):
    path = write("x.toml", DESIGN.replace(right, wrong))
    with pytest.raises(BadInput) as caught:
        designs.load(path)
    assert str(caught.value).startswith(f"{path}:{line}: ")
    assert cause in caught.value.cause


def test_too_many_issues_are_refused(write):
    head, _, table = DESIGN.partition("\n")
    with pytest.raises(BadInput, match="the limit is 32"):
        designs.load(write("x.toml", "\n".join([head, *(table.replace("mine", f"n{i}") for i in range(33))])))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(at=st.integers(19, len(DESIGN)), cut=st.integers(0, 12), insert=st.text('[]{}"=#,.\n a1-', max_size=4))
def test_a_damaged_issue_is_read_or_refused_with_its_file(write, at, cut, insert):
    path = write("x.toml", DESIGN[:at] + insert + DESIGN[at + cut :])
    try:
        assert all(issue.says for issue in designs.load(path).known.values())
    except BadInput as error:
        assert str(error).startswith(str(path))
