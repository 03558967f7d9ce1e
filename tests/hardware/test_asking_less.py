"""A design that is spared an operation, an actor or a behaviour has fixed nothing."""

import shutil
from functools import partial

import pytest
import support
from support import ROOT, replace_once, variant

from cowcheck import api
from cowcheck.core.errors import BadInput
from cowcheck.systems import registry

load_design = partial(api.load_design, run_extensions=True)
answer = support.with_extensions(support.answer)


def asks_less(base, option, old, new):
    design = variant(base)
    return registry.model_of(design).asks_less(variant(base, **{option: old}), variant(base, **{option: new}))


SPARING = [
    ("lelantus", "huge_pages", True, False),
    ("lelantus", "zero_page", "freed", "kept"),
    ("lelantus", "zero_page", "kept", "off"),
    ("lelantus", "ksm", "eager", "off"),
    ("lelantus", "mremap", True, False),
    ("lelantus", "pins", True, False),
    ("lelantus", "migration", "lazy", "off"),
    ("lelantus", "second_thread", True, False),
    ("lelantus", "prefetch", True, False),
    ("lelantus", "reverse_map", "anon_vma", "complete"),
    ("cowlight", "cores", 2, 1),
    ("cowlight", "fault_handler", "hardware", "kernel"),
    ("cowlight", "private_cache", "kept", "none"),
    ("cowlight", "read_only_mappings", True, False),
    ("cowlight", "merging", True, False),
    ("cowlight", "observer_sees", "faults", "traps"),
    ("cowlight", "may_run_out", "both", "bitmaps"),
    ("cowlight", "may_run_out", "free_list", "neither"),
    ("cowlight", "victims", "any_writes", "same_writes"),
    ("cowlight", "victims", "same_writes", "idle"),
    ("race-lazyfree", "memory", "reordering", "store_buffers"),
    ("race-lazyfree", "memory", "store_buffers", "sequential"),
    ("race-pin-exclusive", "clearer", "any", "swap"),
    ("race-forced-write", "continue_dirties", True, False),
    ("open-lazyfree-counts", "child_forks", True, False),
    ("open-collapse-counts", "child_unmaps", True, False),
    ("race-collapse-pin", "flush_by_ipi", False, True),
]


@pytest.mark.parametrize(("base", "option", "more", "less"), SPARING)
def test_only_the_way_down_asks_less(base, option, more, less):
    assert asks_less(base, option, more, less)
    assert not asks_less(base, option, less, more)


@pytest.mark.parametrize(
    ("base", "option", "one", "other"),
    [
        ("cowlight", "may_run_out", "free_list", "bitmaps"),
        ("race-pin-exclusive", "clearer", "ksm", "swap"),
        ("race-tlb-copy", "userfaultfd", True, False),
    ],
)
def test_an_exchange_asks_less_either_way(base, option, one, other):
    assert asks_less(base, option, one, other) and asks_less(base, option, other, one)


@pytest.mark.parametrize(
    ("base", "option", "broken", "repaired"),
    [
        ("lelantus", "ksm", "lazy", "eager"),
        ("lelantus", "reverse_map", "moved_early", "anon_vma"),
        ("cowlight", "private_cache", "kept", "invalidated"),
        ("cowlight", "reserves", "shared", "partitioned"),
        ("race-lazyfree", "test_dirty", False, True),
        ("open-lazyfree-counts", "test_pins", False, True),
    ],
)
def test_a_repair_asks_as_much(base, option, broken, repaired):
    assert not asks_less(base, option, broken, repaired)


# These options choose between ways to do one thing, and a way may have a step of its own.
WAYS = {"flush", "invalidate", "encoding", "in_flight", "cow_bit_on_pinned", "waits_hold_lock"}
WAYS |= {"compare_and_swap", "protect_scanned", "overflow_uncopied", "cow_bit"}


@pytest.mark.parametrize("base", ["lelantus", "cowlight-two-cores"])
def test_an_option_that_removes_an_action_says_so(base):
    design = variant(base)
    model = registry.model_of(design)

    def actions(name, value):
        options = model.record(**{**design.options, name: value})
        return {a for system in model.systems for a, it in system.actions().items() if it.exists(options)}

    for name, option in model.options.items():
        for value in option.choices or (True, False):
            if name not in WAYS and actions(name, design.options[name]) - actions(name, value):
                assert asks_less(base, name, design.options[name], value), (name, value)


def test_diff_cannot_tell(write):
    old = write("old.toml", 'extends = "cowlight-timing"\n')
    new = write("new.toml", 'extends = "cowlight-timing"\n[options]\nmerging = false\n')
    assert "it switches off the operation merge" in answer("diff", old, new, exits=3)["reasons"][0]


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [('leaves_out.flase = ["x"]', "did you mean 'false'"), ("leaves_out.false = [1]", "list what")],
)
def test_a_race_that_declares_it_wrongly_is_refused(wrong, cause, tmp_path):
    for suffix in ("tla", "toml"):
        shutil.copy(ROOT / f"specs/tla/races/TlbCopy.{suffix}", tmp_path)
    replace_once(tmp_path / "TlbCopy.toml", 'leaves_out.false = ["mappings with userfaultfd"]', wrong)
    with pytest.raises(BadInput, match=f"TlbCopy.toml:20: .*{cause}"):
        load_design(tmp_path / "TlbCopy.tla")


SCANS = {
    "removed": "    @action(lambda design: False)\n    def scan(self): ...\n",
    "never possible": "    def scan(self, p, q):\n        super().scan(p, q)\n        self.require(p == q)\n",
}


@pytest.mark.parametrize("how", SCANS)
def test_an_extension_that_switches_an_operation_off_asks_less(how, write):
    write("quiet.py", f"from cowcheck.hardware import *\nclass Quiet(Timing):\n{SCANS[how]}")
    quiet = load_design(write("quiet.toml", 'extends = "cowlight-timing"\nextension = "quiet.py"\n'))
    plain = load_design("cowlight-timing")
    assert registry.asks_less(plain, quiet) == ["it switches off the operation scan of timing"]
    assert registry.asks_less(quiet, plain) == []


def test_so_does_dropping_an_extension_that_adds_one(write):
    step = "    @action()\n    def idle(self):\n        self.say('kernel: idles')\n"
    write("more.py", f"from cowcheck.hardware import *\nclass More(Timing):\n{step}")
    more = write("more.toml", 'extends = "cowlight-timing-paced"\nextension = "more.py"\n')
    assert "the operation idle" in answer("diff", more, "cowlight-timing-paced", exits=3)["reasons"][0]
