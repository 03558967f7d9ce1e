"""The commands of the README and the tutorial do what those pages say, and the links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, TIMEOUT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(text):
    return re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S)


def as_script(commands):
    """Each command must exit 0, or as its comment says. `make` and the activation are the checkout's."""
    commands = re.sub(
        r"^(.*?) +# exits (\d)$", r"code=0; \1 || code=$?; test $code = \2", commands, flags=re.M
    )
    commands = re.sub(r"^\. \.venv/", f". '{ROOT}'/.venv/", commands, flags=re.M)
    return re.sub(r"^make ", f"make -C '{ROOT}' ", commands, flags=re.M)


def follow(text):
    """A block with no language has lines that the commands before it print, in that order."""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    found = blocks(text)
    assert found
    for language, content in found:
        if language:
            command = ["bash", "-ec", as_script(content)] if language == "sh" else ["python", "-c", content]
            done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, env=env)
            assert done.returncode == 0, f"a command ended otherwise:\n{content}{done.stdout}{done.stderr}"
        else:
            printed = iter(done.stdout.splitlines())
            assert [line for line in content.splitlines() if line not in printed] == [], done.stdout


REVIEWING, _, PROVING = (ROOT / "README.md").read_text().partition("## Prove a rule")


@pytest.mark.needs("java")
def test_the_readme(write):
    follow(PROVING)


@pytest.mark.full
@pytest.mark.needs("java", "qemu-system-x86_64", "busybox", "gcc")
@pytest.mark.xdist_group("review")
def test_the_readme_s_review(write):
    """Guests run side by side, so the scenario that comes first need not be the one shown."""
    follow(REVIEWING.partition("\n```\nWith the patch")[0])
    assert list(Path("cowcheck-out").glob("my-*.cow"))


@pytest.mark.full
@pytest.mark.needs("java", "qemu-system-x86_64", "busybox", "gcc")
@pytest.mark.xdist_group("review")
def test_the_tutorial(write):
    follow((ROOT / "docs/guides/tutorial.md").read_text())
    assert Path("cowcheck-out/report.html").exists()


@pytest.mark.needs("java")
def test_the_python_page(write):
    follow((ROOT / "docs/reference/python.md").read_text())


def test_the_worked_extension(write):
    follow((ROOT / "docs/guides/extensions.md").read_text())


@pytest.mark.deep
@pytest.mark.parametrize("name", ["lelantus", "cowlight"])
def test_a_hardware_page(name, write):
    """Claims ask the same questions in CI."""
    follow((ROOT / f"docs/how-it-works/{name}.md").read_text())


@pytest.mark.needs("java")
def test_the_litmus_page(write):
    follow((ROOT / "docs/guides/litmus.md").read_text())


@pytest.mark.parametrize(
    "page", ["```sh\nfalse\n```", "```sh\ntrue  # exits 1\n```", "```sh\necho holds\n```\n```\nproved\n```"]
)
def test_a_page_that_is_wrong_fails(page):
    with pytest.raises(AssertionError):
        follow(page)


def dead_links(page, text):
    def is_dead(link):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or not anchor:
            return not target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
        return anchor not in [
            re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
        ]

    return list(filter(is_dead, re.findall(r"\]\((?!https?:)([^)]+)\)", text)))


def test_every_link_leads_somewhere():
    assert {page.name: dead for page in PAGES if (dead := dead_links(page, page.read_text()))} == {}
    assert dead_links(PAGES[0], "[a](gone.md) [b](#limits) [c](#gone)") == ["gone.md", "#gone"]
