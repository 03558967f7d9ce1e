import subprocess
import sys

import pytest
from support import SAFE, UNSAFE, answer, check, cowcheck, replace_once, variant

from cowcheck.core.model import Scale
from cowcheck.core.result import Check, Verdict
from cowcheck.engines import builds, coq
from cowcheck.linux.boot import build
from cowcheck.questions import cache
from cowcheck.systems import registry
from cowcheck.systems.cow.search import explicit

pytestmark = pytest.mark.needs("java")


def test_a_cached_result_is_the_same_and_says_so(write, own_cache):
    design = write("x.toml", UNSAFE)
    first, second = (answer("check", design, exits=1) for _ in range(2))
    assert not first["cached"]
    assert second == first | {"cached": True}
    write("x.toml", SAFE)
    assert answer("check", design, "--procs", "2")["verdict"] == "holds"


@pytest.fixture
def searches(monkeypatch, own_cache):
    """The searches made, by an engine that always says "holds"."""
    made = []
    holds = Check("relcop", Verdict.HOLDS, "tlc", [])
    monkeypatch.setattr(explicit, "check", lambda *question: made.append(question) or holds)
    return made


def test_whatever_decides_a_result_is_in_its_key(searches, monkeypatch, write):
    spec = write("Spec.tla", "one")
    monkeypatch.setattr(type(registry.model("cow")), "sources", lambda _: [spec])
    questions = [
        lambda: check(variant()),
        lambda: check(variant(share_on_fork="false")),
        lambda: check(variant(false_pins=False)),
        lambda: check(variant(features=["pins"])),
        lambda: check(variant(), "inv1"),
        lambda: check(variant(), bounds={"procs": 3}),
        lambda: check(variant(), reduction=False),
        lambda: check(variant(), scale=Scale(spec.parent)),
        lambda: spec.write_text("two") and check(variant()),
        lambda: monkeypatch.setattr(builds, "fingerprint", lambda _: "newer") or check(variant()),
    ]
    assert [(ask().cached, ask().cached) for ask in questions] == [(False, True)] * len(questions)
    assert len(searches) == len(questions)


def test_files_that_share_a_name_cannot_trade_contents(write):
    def key(first, second):
        return cache.key("z3", [write("a/Statements.ref", first), write("b/Statements.ref", second)])

    assert key("one", "two") == key("one", "two") != key("two", "one")


def test_another_tlc_is_another_engine(write, monkeypatch):
    before = builds.fingerprint("tlc")
    monkeypatch.setenv("TLA2TOOLS_JAR", str(write("other.jar", "other")))
    assert builds.fingerprint("tlc") != before


@pytest.mark.parametrize("engine", ["compiled", "random"])
def test_another_runtime_is_another_engine(engine, package):
    def fingerprint():
        asking = f"from cowcheck.engines import builds; print(builds.fingerprint({engine!r}))"
        return subprocess.check_output([sys.executable, "-c", asking], env={"PYTHONPATH": package.parent})

    before = fingerprint()
    replace_once(package / "engines/compiled/runtime/settings.hpp", "#pragma once", "#pragma once\n")
    assert fingerprint() != before


@pytest.mark.needs("gcc")
@pytest.mark.parametrize("kept", [0, 1000])
def test_a_truncated_build_is_made_again(write, own_cache, kept):
    source = write("quiet.c", "int main(void) { return 0; }")
    built = build.program("quiet", [source])
    whole, made = built.read_bytes(), built.stat().st_mtime_ns
    assert build.program("quiet", [source]).stat().st_mtime_ns == made
    built.write_bytes(whole[:kept])
    assert len(build.program("quiet", [source]).read_bytes()) == len(whole)


def test_truncated_parser_tables_are_made_again(own_cache):
    shown = cowcheck("show", "race-pin-fork").stdout
    [tables] = own_cache.parent.glob("parser/*")
    tables.write_bytes(tables.read_bytes()[:1000])
    assert cowcheck("show", "race-pin-fork").stdout == shown
    assert tables.stat().st_size > 1000


@pytest.mark.needs("coqc")
def test_a_truncated_coq_module_is_compiled_again(write, own_cache):
    sources = write("coq/Options.v", "Definition one := 1.").parent
    write("coq/A.v", "From Cowcheck Require Import Options. Definition two := S one.")
    write("coq/B.v", "From Cowcheck Require Import Options A. Compute two.")
    coq.build(["A"], 60, sources)
    [compiled] = own_cache.parent.glob("coq/Options-*/Options.vo")
    compiled.write_bytes(compiled.read_bytes()[:100])
    assert "= 2" in coq.output("B", 60, sources)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-5], lambda data: data.replace(b"holds", b"proved"), lambda _: b"\xff\0"]
)
def test_a_damaged_entry_is_not_used(searches, own_cache, damage):
    check(variant())
    [entry] = own_cache.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert not check(variant()).cached
    assert len(searches) == 2
