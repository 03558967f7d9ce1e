"""The shape of the code. `make lint` judges the imports; here it is shown to notice a wrong one."""

import ast
import graphlib
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from support import ROOT, TIMEOUT

from cowcheck.host.paths import KERNEL

pytestmark = pytest.mark.quick


def lint_imports(folder):
    command = [
        Path(sys.executable).with_name("lint-imports"),
        "--no-cache",
        "--config",
        ROOT / "pyproject.toml",
    ]
    env = os.environ | {"PYTHONPATH": str(folder)}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=TIMEOUT)


@pytest.mark.parametrize(
    ("file", "imported", "contract"),
    [
        ("smt/cop/pages.py", "cowcheck.systems.cow.state", "Imports go down the layers"),
        ("engines/tla/values.py", "cowcheck.engines.tla.tlc", "No folder has a cycle"),
    ],
)
def test_a_wrong_import_is_refused(package, file, imported, contract):
    assert lint_imports(package.parent).returncode == 0
    with (package / file).open("a") as source:
        source.write(f"import {imported}\n")
    assert f"{contract} BROKEN" in lint_imports(package.parent).stdout


def repeated_class_names(package):
    trees = [ast.parse(file.read_text()) for file in package.rglob("*.py")]
    classes = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
    return [name for name, count in Counter(node.name.lstrip("_") for node in classes).items() if count > 1]


def test_no_class_name_has_two_meanings(package):
    assert repeated_class_names(package) == []
    (package / "smt/more.py").write_text("class Design: ...")
    assert repeated_class_names(package) == ["Design"]


def order_of(folder):
    """Raises CycleError unless each C file uses only the functions and variables of those before it."""
    texts = {
        file.name: re.sub(r'/\*.*?\*/|//.*?\n|".*?"', "", file.read_text(), flags=re.S)
        for file in folder.glob("*.c")
    }
    definition = r"^(?!static|typedef)(?:\w+[ *]+)+(\w+)(?:\(| =|;)"
    owners = {name: file for file, text in texts.items() for name in re.findall(definition, text, re.M)}
    uses = {
        file: {owner for name, owner in owners.items() if owner != file and mentions(text, name)}
        for file, text in texts.items()
    }
    return list(graphlib.TopologicalSorter(uses).static_order())


def mentions(text, name):
    """As a call, or as a structure whose member is read."""
    return re.search(rf"(?<![\w.>]){name}[(.]", text)


@pytest.mark.parametrize(
    ("part", "lowest", "call"),
    [("runner", "system.c", "observe()"), ("module", "inspect.c", "reference_release(0, 0)")],
)
def test_the_c_has_no_cycle(tmp_path, part, lowest, call):
    assert len(order_of(KERNEL / part)) == len([*(KERNEL / part).glob("*.c")])
    copy = shutil.copytree(KERNEL / part, tmp_path / part)
    with (copy / lowest).open("a") as source:
        source.write(f"static void back(void)\n{{\n\t{call};\n}}\n")
    with pytest.raises(graphlib.CycleError):
        order_of(copy)
