"""An installed cowcheck works outside the checkout."""

import json
import subprocess
import sys
import sysconfig

import pytest
from support import ROOT, TIMEOUT

pytestmark = [pytest.mark.full, pytest.mark.needs("java", "git")]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_has_all_it_needs(tmp_path, source):
    def run(*command, check=True):
        return subprocess.run(
            command, cwd=tmp_path, check=check, stdout=subprocess.PIPE, timeout=TIMEOUT
        ).stdout

    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
        [package] = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    run(sys.executable, "-m", "pip", "--python", "env/bin/python", "install", "-q", "--no-deps", package)
    # The dependencies are lent. A folder named in a .pth file does not bring the checkout with it.
    [site] = tmp_path.glob("env/lib/*/site-packages")
    (site / "lent.pth").write_text(sysconfig.get_path("purelib"))

    def verdict(*arguments):
        return json.loads(run("env/bin/cowcheck", *arguments, "--json", check=False))["verdict"]

    assert verdict("check", "precop", "--property", "cop") == "violated"
    assert verdict("prove", "relcop") == "proved"
    run("env/bin/cowcheck", "report", next(tmp_path.glob("cowcheck-out/*.json")))
    scenarios = json.loads(run("env/bin/cowcheck", "list", "scenarios", "--json"))["scenarios"]
    assert scenarios[0]["path"].startswith(str(site))
    for needed in (
        "kernel/generated/agg_paper.h",
        "proofs/coq/cop/Statements.ref",
        "specs/tla/races/Race.tla",
    ):
        assert (site / "cowcheck/data" / needed).is_file()
