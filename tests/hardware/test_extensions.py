"""A user's own Python in a hardware design. tests/test_manual.py follows the worked example."""

import re
from dataclasses import replace
from functools import partial

import pytest
import support
from hardware.solvers import assert_confirmed, proofs
from support import ROOT, check, deep_but

import cowcheck as api
from cowcheck.core.errors import BadInput
from cowcheck.engines.z3.system import variables_of
from cowcheck.systems import registry

DESIGN = 'extends = "lelantus"\nproperties = ["layout", "calm"]\nextension = "mine.py"\n'
IMPORTS = "from cowcheck.hardware import *\n"
# State, an action and a property, on the cheapest system.
ALARM = (
    IMPORTS
    + """PROPERTIES = {"calm": "the alarm rings twice at most"}
class Alarm(CounterBlock):
    steps = 4
    rings = Scalar(INT)
    @action(loud=BOOL)
    def ring(self, loud):
        self.say("alarm: rings")
        self.require(loud, self.rings < 2)
        self.rings += 1
    def properties(self):
        self.ensure("calm", self.rings <= 2, "it has space {} times", self.rings)
    def invariant(self):
        return {"few rings": self.rings <= 2}
"""
)
NOISY = ALARM.replace("self.rings < 2", "self.rings < 3")


load_design = partial(api.load_design, run_extensions=True)
answer, cowcheck = map(support.with_extensions, (support.answer, support.cowcheck))


@pytest.fixture
def design(write):
    write("ideas/mine.py", ALARM)
    return write("ideas/mine.toml", DESIGN)


def test_new_state_actions_and_properties_are_searched_and_proved(design, write):
    result = answer("check", design)
    assert (result["proof"], result["properties"]) == ("proved", ["layout", "calm"])
    assert "ring" not in result["never_fired"] and any("mine.py" in line for line in result["caveats"])
    write("ideas/mine.py", NOISY)
    shown = cowcheck("check", design, exits=1).stdout
    assert "= rings is 3" in shown and "calm is broken: it has space 3 times" in shown


# The alarm with its limit elsewhere, and where that is.
OUTSIDE = {
    "module": ("import sys; sys.path.insert(0, __file__[:-7])\nfrom limits import MOST\n", "limits.py"),
    "data": ("MOST = int(open(__file__[:-7] + 'limit.txt').read()[-1])\n", "limit.txt"),
}


def limited(write, folder, kind, most):
    source, name = OUTSIDE[kind]
    write(f"{folder}/mine.py", source + ALARM.replace("self.rings < 2", "self.rings < MOST"))
    write(f"{folder}/{name}", f"MOST = {most}")
    return write(f"{folder}/mine.toml", DESIGN)


@pytest.mark.parametrize("kind", deep_but(["module"], OUTSIDE))
def test_no_answer_outlives_a_change_to_what_the_file_uses(write, own_cache, kind):
    design = limited(write, "ideas", kind, 2)
    assert answer("check", design)["proof"] == "proved"
    limited(write, "ideas", kind, 3)
    assert answer("prove", design, exits=3)["failed_step"]["step"] == ["alarm: rings"]
    assert answer("check", design, exits=1)["violated"] == ["calm"]


@pytest.mark.parametrize("kind", deep_but(["data"], OUTSIDE))
def test_nor_does_it_within_one_script(write, own_cache, kind):
    verdicts = [
        api.prove(limited(write, "ideas", kind, most), run_extensions=True).verdict for most in (2, 3, 2)
    ]
    assert verdicts == ["proved", "unproved", "proved"]


def test_each_side_of_a_diff_has_its_own_modules(write):
    old, new = limited(write, "old", "module", 2), limited(write, "new", "module", 3)
    assert answer("diff", old, new, exits=1)["broken"] == ["calm"]


def test_integers_do_not_wrap_in_a_search(design, write):
    write(
        "ideas/mine.py", NOISY.replace("<= 2,", "< 2**70,").replace("< 3", ">= 0").replace("+= 1", "+= 2**69")
    )
    assert check(load_design(design), bounds={}).violated == ["calm"]


def test_an_heir_builds_on_it(design, write):
    more = (
        "class More(CounterBlock):\n"
        "    def ring(self, loud):\n"
        "        super().ring(loud)\n"
        "        self.rings += 2\n"
    )
    write("more.py", IMPORTS + more)
    heir = write("heir.toml", 'extends = "ideas/mine.toml"\nextension = ["more.py", "ideas/mine.py"]\n')
    assert answer("check", heir, exits=1)["length"] == 1
    compared = answer("diff", design, heir, exits=1)
    assert compared["broken"] == ["calm"] and "extension" in compared["changes"]


def test_diff_says_what_it_cannot_compare(design, write):
    plain = write("plain.toml", 'extends = "lelantus"\nproperties = ["layout"]\n')
    assert "no such property: calm" in cowcheck("diff", plain, design).stdout
    assert "drops the property calm" in answer("diff", design, plain, exits=3)["reasons"][0]


def test_show_claims_and_report_know_it(design, write):
    shown = write("elsewhere/shown.toml", cowcheck("show", design).stdout)
    assert load_design(shown).extensions[0].text == ALARM
    claim = '[[claim]]\nname = "calm"\nprove = "mine.toml"\nproperties = ["calm"]\nexpect = "proved"\n'
    assert answer("suite", "--claims", write("ideas/claims.toml", claim))["passed"] == 1
    cowcheck("report", design, "--out", page := write("page.html", ""))
    assert "the alarm rings twice at most" in page.read_text()


def test_an_extension_that_the_properties_pass_by_is_named(design):
    result = check(replace(load_design(design), properties=("fresh_pads",)), bounds={"steps": 1})
    assert result.verdict == "holds" and "'layout'" in result.unexercised[0]


def test_so_is_a_change_to_an_action_that_the_design_lacks(design, write):
    write("ideas/mine.py", ALARM + "class Pinning(Chains):\n    def pin(self, p):\n        super().pin(p)\n")
    result = check(load_design(design), bounds={"steps": 1})
    assert any("`pin`" in line for line in result.unexercised)


def test_a_helper_may_wait_for_a_later_file(design, write):
    write("ideas/mine.py", ALARM + "    def mute(self):\n        self.rings = 0\n")
    later = "class Later(CounterBlock):\n    def ring(self, loud):\n        super().ring(loud); self.mute()\n"
    write("later.py", IMPORTS + later)
    assert (
        len(
            load_design(write("later.toml", 'extends = "ideas/mine.toml"\nextension = "later.py"')).extensions
        )
        == 2
    )
    with pytest.raises(BadInput, match="`mute` never runs"):
        load_design(design)


# A shortcut that passes by the shipped code, and so by its checks. HARM says when the shortcut is taken.
SHORTCUTS = {
    "a write under the old pad": (
        *("lelantus", "fresh_pads", "is used again"),
        """class Mine(Counters):
    def write_line(self, line, value, times):
        same = self.plaintext[line] == value
        with self.when(~(hot := self.defined[line] & self.copied[line] & (same | HARM))):
            super().write_line(line, value, times)
        with self.when(hot):
            self.plaintext[line] = value
            self.record_write(line, value)""",
    ),
    "a read that nothing compares": (
        *("lelantus", "reads", "does not `ensure` reads"),
        """class Mine(Chains):
    def read(self, p, line):
        with self.when(~self.writable[p]):
            super().read(p, line)
        with self.when(self.writable[p]):
            if not HARM:
                self.ensure("reads", self.fetch(self.frame[p], line) == self.eager[p, line], "stale")""",
    ),
    "a silent store that does not trap": (
        *("cowlight", "read_only_traps", "ends without a trap"),
        """class Mine(Replication):
    def store(self, core, p, line, word, value):
        silent = self.mapped[p] & (self.eager[p, line, word] == value) & (~self.read_only[p] | HARM)
        with self.when(~silent):
            super().store(core, p, line, word, value)""",
    ),
}


@pytest.mark.parametrize("name", SHORTCUTS)
def test_a_way_around_a_shipped_check_is_judged_too(write, name):
    base, judged, failure, code = SHORTCUTS[name]
    design = write("mine.toml", f'extends = "{base}"\nextension = "mine.py"\nproperties = ["{judged}"]')
    write("mine.py", f"{IMPORTS}HARM = False\n{code}")
    assert api.prove(load_design(design)).verdict == "proved"
    write("mine.py", f"{IMPORTS}HARM = True\n{code}")
    result = check(load_design(design), bounds={"steps": 3})
    assert failure in result.trace.steps[-1].broken[judged]


def test_a_copy_that_does_not_use_fill_still_may_not_overwrite_a_store(write):
    code = """class Mine(Replication):
    def land(self, page, line):
        with self.when(~self.stored[page, line]):
            super().land(page, line)
        with self.when(self.stored[page, line]):
            self.require(self.in_flight[page, line])
            self.data[page, line, W] = self.data[self.source[page], line, W]"""
    write("mine.py", IMPORTS + code)
    design = load_design(write("mine.toml", 'extends = "cowlight-no-stall"\nextension = "mine.py"'))
    result = check(design, "stores_survive", bounds={"procs": 2, "pages": 2})
    assert result.violated == ["stores_survive"]


def test_a_step_that_can_never_run_gives_no_proof(design, write):
    write("ideas/mine.py", ALARM.replace("require(loud,", "require(loud, ~loud,"))
    assert "ring is not vacuous" in answer("prove", design, exits=3)["reason"]


def test_what_it_prints_and_how_it_exits_make_no_verdict(design, write):
    write("ideas/mine.py", ALARM + "print('hello')\n")
    assert answer("prove", design)["verdict"] == "proved"
    write("ideas/mine.py", ALARM + "raise SystemExit(0)\n")
    assert "mine.py:15: SystemExit" in answer("prove", design, exits=2)["error"]


def test_an_error_in_a_picture_is_found_when_it_is_drawn(design, write):
    write("ideas/mine.py", NOISY + "    def picture(self, state):\n        return state['bells']\n")
    assert "mine.py:16: KeyError: 'bells'" in cowcheck("check", design, exits=2).stderr


# The text in ALARM, what replaces it, the line at fault, and a part of the message.
MISTAKES = [
    ("def ring(self, loud):", "def ring(self, loud)", 7, "not valid Python"),
    ("from cowcheck.hardware", "from cowcheck.hardwear", 1, "ModuleNotFoundError"),
    ("self.rings += 1", "self.ringz = 1", 10, "'ringz' is not a Scalar"),
    ("self.rings += 1", "self.rings = loud", 10, "expected Int, found Bool"),
    ("require(loud, self", "require(loud and self", 9, "no truth value yet"),
    ("loud=BOOL", "volume=BOOL", 6, "does not take the parameters"),
    ('self.say("alarm: rings")', "pass", 6, "must call `say`"),
    ('"alarm: rings"', '"alarm: rings {}"', 8, "needs a term for each"),
    ('ensure("calm"', 'ensure("clam"', 11, "did you mean 'calm'"),
    ('ensure("calm"', 'ensure("layout"', 2, "no `ensure` names it"),
    ('{"calm":', '{"reads":', 2, "a property 'reads' already"),
    ('{"calm":', '{"Is calm":', 2, "small letters"),
    ("def invariant(self):", "def invariants(self):", 13, "did you mean `invariant`"),
    ("    @action(loud=BOOL)\n", "", 6, "mark it with `@action`"),
    ("    def invariant", "def invariant", 13, "put it in a class"),
    ("    def invariant", "    def invariant(self): ...\n    def invariant", 14, "hides the one on line 13"),
    ("class Alarm", "class Alarm(Chains): ...\nclass Alarm", 4, "hides the one on line 3"),
    ("Alarm(CounterBlock)", "Alarm(Timing)", 3, "must extend one of lelantus's systems"),
    ("Alarm(CounterBlock)", "Alarm", 1, "no class that extends"),
    ("Alarm(CounterBlock)", "Alarm(Chains)", 11, "lost the part of 'live_sources'"),
    ("Scalar(INT)", "Scalar(INT, proof_only=True)", 11, "only the invariant may read"),
    ('{"few rings": self.rings <= 2}', "self.rings <= 2", 13, "must return a dict"),
    ('return {"few', 'self.require(self.rings < 2); return {"few', 13, "can only return formulas"),
    ('self.ensure("calm"', 'self.rings = 0; self.ensure("calm"', 11, "neither assign nor `require`"),
    (
        "    def invariant",
        '    def store_minor(self, line, other):\n        self.say("nothing")\n    def invariant',
        13,
        "lost the part of 'layout'",
    ),
    (
        "    def invariant",
        "    @action(lambda design: False)\n    def store_minor(self): ...\n    def invariant",
        13,
        "lost the part of 'layout'",
    ),
]


@pytest.mark.parametrize(("right", "wrong", "line", "cause"), MISTAKES, ids=[each[3] for each in MISTAKES])
def test_a_mistake_is_named_with_its_line(design, write, right, wrong, line, cause):
    assert ALARM.count(right) == 1
    file = write("ideas/mine.py", ALARM.replace(right, wrong))
    with pytest.raises(BadInput, match=re.escape(cause)) as caught:
        load_design(design)
    assert str(caught.value.where) == f"{file}:{line}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('extends = "lelantus"\nextension = "gone.py"', "there is no Python file"),
        (f'extends = "lelantus"\nextension = "{"x" * 5000}"', "there is no Python file"),
        ('extends = "lelantus"\nextension = 3', "must be a path"),
        ('extends = "relcop"\nextension = "ideas/mine.py"', "only a hardware design"),
    ],
    ids=["missing", "too long", "no path", "kernel design"],
)
def test_a_wrong_key_is_named_with_its_line(design, write, text, cause):
    with pytest.raises(BadInput, match=f"bad.toml:2: .*{cause}"):
        load_design(write("bad.toml", text))


@pytest.mark.deep
@pytest.mark.needs("cvc5")
def test_cvc5_confirms_the_worked_example(write):
    page = (ROOT / "docs/guides/extensions.md").read_text()
    write("capped.py", "".join(re.findall(r"capped\.py <<'END'\n(.*?)^END", page, re.S | re.M)))
    capped = load_design(write("capped.toml", 'extends = "lelantus"\nextension = "capped.py"\n'))
    chains, link = proofs(replace(capped, properties=("acyclic", "live_sources", "shallow")))
    assert_confirmed(chains + "(reset)\n" + link)


@pytest.mark.parametrize("model", ["lelantus", "cowlight"])
def test_the_page_explains_every_variable_and_action(model):
    page = (ROOT / "docs/reference/hardware-systems.md").read_text()
    for system in registry.model(model).systems:
        section = re.search(rf"^### [^\n]*\b{system.__name__}\b.*?(?=^##|\Z)", page, re.S | re.M)[0]
        names = [*variables_of(system), *system.actions()]
        assert [name for name in names if not re.search(rf"`{name}[`(\[]", section)] == [], system.name
