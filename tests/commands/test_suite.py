from xml.etree import ElementTree

import pytest
import z3
from support import SAFE, UNSAFE, answer, cowcheck

from cowcheck.questions import claims, suite

pytestmark = pytest.mark.needs("java")


def claim(name, design, *lines):
    return "\n".join(
        ["[[claim]]", f'name = "{name}"', f'check = "{design}"', "bounds = { procs = 2 }", *lines, ""]
    )


def test_each_way_to_fail_is_told_apart(write):
    write("team/safe.toml", SAFE)
    write("team/unsafe.toml", UNSAFE)
    holds, structural = 'expect = "holds"', 'properties = ["inv1", "cop"]'
    text = [
        claim("good <&>", "safe.toml", holds),
        claim("verdict", "unsafe.toml", holds, structural),
        claim("property", "unsafe.toml", 'expect = "violated"', 'violated = ["inv1"]', structural),
        claim("count", "safe.toml", holds, "states = 1"),
        claim("tool", "safe.toml", holds, 'engine = "apalache"'),
    ]
    write("team/claims.toml", "".join(text))
    result = answer("suite", "team", "--junit", "out.xml", exits=1, COWCHECK_APALACHE="no-such-program")
    statuses = ["passed", "changed verdict", "changed verdict", "changed count", "skipped"]
    assert [each["status"] for each in result["claims"]] == statuses
    assert (result["passed"], result["failed"], result["skipped"]) == (1, 3, 1)
    cases = list(ElementTree.parse("out.xml").iter("testcase"))
    assert cases[0].get("name") == "good <&>"
    assert [[child.tag for child in case] for case in cases] == [[], *[["failure"]] * 3, ["skipped"]]


def test_a_crash_is_no_violation(write):
    write("claims.toml", claim("a", "nocop", 'engine = "tlc"', 'expect = "violated"', 'violated = ["cop"]'))
    result = answer("suite", "claims.toml", exits=3, TLA2TOOLS_JAR=str(write("bad.jar", "junk")))
    assert (result["failed"], result["claims"][0]["status"]) == (1, "no answer")


def test_shards_cover_every_claim_once(write):
    write(
        "c.toml", "".join(f'[[claim]]\nname = "{n}"\nprove = "relcop"\nexpect = "proved"\n' for n in "abcde")
    )
    parts = [answer("suite", "c.toml", "--shard", f"{part}/2")["claims"] for part in (1, 2)]
    assert [[each["name"] for each in part] for part in parts] == [["a", "c", "e"], ["b", "d"]]


PROOF = '[[claim]]\nname = "a"\nprove = "relcop"\nexpect = "proved"\n'


def test_an_empty_shard_says_so(write):
    write("c.toml", PROOF)
    assert "shard 2/2 is empty" in cowcheck("suite", "c.toml", "--shard", "2/2").stderr
    assert not cowcheck("suite", "c.toml", "--shard", "1/2").stderr


@pytest.mark.parametrize(
    "text",
    [
        'name = "b"\nprove = "relcop"\nrules = { share_on_fork = "true" }\nexpect = "proved"\n',
        SAFE + PROOF.replace("[[claim]]", "[[claims]]"),
        "claim = []\n",
        "# nothing yet\n",
    ],
    ids=["no header", "wrong header", "empty list", "empty file"],
)
def test_a_file_in_a_folder_is_a_design_or_has_claims(write, text):
    write("team/a.toml", PROOF)
    write("team/b.toml", text)
    assert "b.toml:1: this is no design, and it has no claims" in cowcheck("suite", "team", exits=2).stderr


def test_each_path_must_have_claims(write):
    write("a.toml", PROOF)
    write("designs/part.toml", '[rules]\nshare_on_fork = "true"\n')
    done = cowcheck("suite", "--claims", "a.toml", "--claims", "designs", exits=2)
    assert "designs: there are no claims here" in done.stderr
    assert answer("suite", "--claims", ".")["passed"] == 1


@pytest.mark.parametrize("design", ["precop", "cowlight-no-stall"])
@pytest.mark.parametrize("failure", ["unknown", "crash", "timeout"])
def test_a_failed_solver_is_not_the_unproved_that_a_claim_expects(write, monkeypatch, design, failure):
    def check(*_):
        if failure == "crash":
            raise z3.Z3Exception("out of memory")
        return z3.unknown

    file = write("c.toml", f'[[claim]]\nname = "a"\nprove = "{design}"\nexpect = "unproved"\n')
    if failure != "timeout":
        monkeypatch.setattr(z3.Solver, "check", check)
        monkeypatch.setattr(z3.Solver, "reason_unknown", lambda _: "incomplete")
    judgement = suite.judge(claims.load([file])[0], 1e-9 if failure == "timeout" else 100, 1, False)
    assert (judgement.status, judgement.result.verdict) == ("no answer", "unproved")


@pytest.mark.parametrize("design", ["precop", "linux-5.7", "cowlight-no-stall"])
def test_a_real_unproved_passes(write, design):
    write("c.toml", f'[[claim]]\nname = "a"\nprove = "{design}"\nexpect = "unproved"\n')
    assert answer("suite", "c.toml")["passed"] == 1
