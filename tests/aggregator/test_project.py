"""Editors and coq_makefile can work from _CoqProject."""

import shutil

import pytest
from support import replace_once

from cowcheck.engines import coq
from cowcheck.host import process
from cowcheck.host.paths import PROOFS


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(PROOFS, tmp_path / "coq", ignore=shutil.ignore_patterns("*.vo*", "*CoqMakefile*"))


def differing(sources):
    listed = {line for line in (sources / "_CoqProject").read_text().splitlines() if line.endswith(".v")}
    return listed ^ {str(file.relative_to(sources)) for file in sources.rglob("*.v")}


def make(sources):
    """Builds one small file that requires others."""
    generated = process.run(
        ["coq_makefile", "-f", "_CoqProject", "-o", "CoqMakefile"], cwd=sources, timeout=120
    )
    assert generated.code == 0, generated.output
    return process.run(["make", "-f", "CoqMakefile", "aggregator/Figure1.vo"], cwd=sources, timeout=600)


def test_it_lists_every_file_and_no_other(copy):
    assert differing(copy) == set()
    (copy / "cop/Rules.v").rename(copy / "cop/New.v")
    assert differing(copy) == {"cop/Rules.v", "cop/New.v"}


@pytest.mark.needs("coq_makefile", "make")
def test_coq_makefile_builds_from_it(copy):
    done = make(copy)
    assert done.code == 0, done.output
    assert (copy / "aggregator/Folio.vo").exists()


@pytest.mark.needs("coq_makefile", "make")
def test_a_wrong_root_does_not_build(copy):
    replace_once(copy / "_CoqProject", f"-Q . {coq.ROOT}", "-Q . Other")
    assert coq.ROOT in (done := make(copy)).output
    assert done.code != 0
