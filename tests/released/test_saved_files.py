"""The designs, scenarios and claims that the release shipped, showed or saved open whole."""

from pathlib import Path

import pytest
from released import contents, golden

from cowcheck.questions import design as designs

FILES, HELD = golden.read("files"), golden.read("file-contents")


def named(kind):
    return [name for name in FILES if name.startswith(f"{kind}/")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    unpacked = tmp_path_factory.mktemp("released")
    contents.unpack(FILES, unpacked)
    return unpacked


@pytest.mark.parametrize("name", named("designs"))
def test_a_design_and_what_show_printed_for_it_open_whole(name, folder, monkeypatch):
    # What a design inherits from Linux's was corrected since, so here it inherits from the released files.
    released = {path.stem: path for path in folder.glob("designs/linux/*.toml")}
    today = designs.shipped()
    monkeypatch.setattr(designs, "shipped", lambda: today | released)
    # One for CoWLight that lists no properties has the model's, which `read_only_traps` has joined.
    growing = ["properties"] if HELD[name]["model"] == "cowlight" else []
    assert golden.breaks(HELD[name], contents.of(folder, name), growing=growing) == []
    assert golden.breaks(HELD[name], contents.of(folder, f"shown/{Path(name).name}")) == []


@pytest.mark.parametrize("name", named("scenarios") + named("claims"))
def test_a_scenario_or_claims_file_opens_whole(name, folder):
    assert contents.of(folder, name) == HELD[name]
