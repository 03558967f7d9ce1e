"""A stored design that sets an option which has become a rule still means what it meant."""

import pytest

from cowcheck.core.errors import BadInput
from cowcheck.questions import design as designs


@pytest.mark.parametrize(
    ("option", "rule", "text"),
    [
        ("swap_keeps_exclusive = false", "exclusive_on_swap", "false"),
        ("swap_keeps_exclusive = true", "exclusive_on_swap", "exclusive"),
        ("writable_on_read_swapin = false", "writable_on_swapin", "write_fault"),
        ("writable_on_read_swapin = true", "writable_on_swapin", "true"),
        ("pmd_split_keeps_dirty = false", "keep_dirty_on_pmd_split", "false"),
        ("pmd_split_keeps_dirty = true", "keep_dirty_on_pmd_split", "true"),
        ("hugetlb_fork_keeps_mark = false", "keep_mark_on_fork", "false"),
        ("hugetlb_fork_keeps_mark = true", "keep_mark_on_fork", "hugetlb && mapcount > 0"),
    ],
)
def test_the_option_reads_as_the_rule(write, option, rule, text):
    stored = designs.load(str(write("old.toml", f'extends = "linux-7.3"\n[options]\n{option}')))
    today = designs.load(str(write("new.toml", f'extends = "linux-7.3"\n[rules]\n{rule} = "{text}"')))
    assert (stored.rules, stored.options, stored.own) == (today.rules, today.options, (rule,))


def test_a_file_that_has_both_is_refused(write):
    text = 'extends = "relcop"\n[rules]\nexclusive_on_swap = "false"\n[options]\nswap_keeps_exclusive = true'
    with pytest.raises(BadInput, match="keep only the rule"):
        designs.load(str(write("both.toml", text)))
