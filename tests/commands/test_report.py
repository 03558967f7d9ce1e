import json
import re
import subprocess
from base64 import b64decode
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from support import SAFE, UNSAFE, answer, cowcheck

pytestmark = pytest.mark.needs("java")

MARKUP = "<img src=x onerror=document.title=1>"
CLICKS = """<script>
const trace = document.querySelector(".trace"), seen = [];
const look = () => seen.push([...trace.querySelectorAll("figure")].findIndex(f => f.offsetHeight > 0));
look();
for (const button of [".back", ".back", ".next", "li:last-child button", ".next"]) {
  trace.querySelector(button).click();
  look();
}
const all = (what) => [...document.querySelectorAll(what)];
document.body.textContent = "@" + btoa(escape(JSON.stringify({
  seen, images: all("img").length, text: document.body.innerText,
  cells: all(".matrix td").map(cell => cell.innerText),
  drawn: trace.querySelector("figure:not([hidden]) svg").textContent,
}))) + "@";
</script>"""


@pytest.mark.full
@pytest.mark.needs("chromium")
def test_the_page_works_in_a_browser(write, tmp_path):
    run = {"scenario": MARKUP, "kernel": "6.12.0", "emulated": True, "verdict": "holds", "reads": [41, 42]}
    run["eager"] = [41, 43]
    unsafe = write("unsafe.toml", f'description = "{MARKUP}"\n{UNSAFE}')
    arguments = [write("safe.toml", SAFE), unsafe, "--runs", write("runs.json", json.dumps(run))]
    cowcheck("report", *arguments, "--procs", "2", "--property", "inv1,cop", "--out", "page.html")
    page = (tmp_path / "page.html").read_text()
    assert not re.search(r'(src|href)="(?!#)', page)

    flags = ["--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={tmp_path}/b"]
    command = ["chromium", *flags, "--dump-dom", write("clicked.html", page + CLICKS).as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=300).stdout
    found = json.loads(unquote(b64decode(re.search(r"@([\w+/=]+)@", dom)[1]).decode()))
    assert found["seen"] == [2, 1, 0, 1, 2, 2]
    assert found["cells"] == ["proved", "proved", "holds", "violated"]
    assert all(name in found["drawn"] for name in ("parent", "child", "pin1", "page A"))
    assert found["images"] == 0
    assert found["text"].count(MARKUP) == 2
    assert "41, 42" in found["text"] and "41, 43" in found["text"] and "emulated" in found["text"]


def test_a_trace_is_shown_once(write, tmp_path):
    design = write("unsafe.toml", UNSAFE)
    saved = answer("check", design, "--property", "cop", exits=1)["trace"]
    cowcheck("report", saved, write("copy.json", (tmp_path / saved).read_text()), "--out", "one.html")
    cowcheck("report", design, "--property", "cop,inv3", "--out", "two.html")
    for name in ("one", "two"):
        assert (tmp_path / f"{name}.html").read_text().count('class="trace"') == 1


def test_a_trace_as_a_picture(write):
    trace = answer("check", write("<b>&.toml", UNSAFE), "--property", "cop", exits=1)["trace"]
    picture = ElementTree.fromstring(cowcheck("show", trace, "--svg").stdout)
    assert "breaks cop" in "".join(picture.itertext())


def test_a_suite_is_included_and_no_design_is_searched(write, tmp_path):
    claim = '[[claim]]\nname = "{}"\nsays = "{}"\nprove = "relcop"\nexpect = "{}"\n'
    write("c.toml", claim.format(MARKUP, "It is safe.", "proved") + claim.format("b", MARKUP, "unproved"))
    write("new.json", cowcheck("suite", "c.toml", "--json", exits=1).stdout)
    write("old.json", json.dumps({"claims": [{"name": "c", "status": "skipped", "message": MARKUP}]}))
    cowcheck("report", "--suite", "new.json", "--suite", "old.json", "--out", "page.html")
    page = (tmp_path / "page.html").read_text()
    for words in (
        "1 passed, 1 failed, 0 skipped",
        "0 passed, 0 failed, 1 skipped",
        "It is safe.",
        "changed verdict",
        "expected unproved, got proved",
    ):
        assert words in page
    assert (page.count("<img"), page.count("&lt;img")) == (0, 3)
    assert "relcop" not in page


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('{\n"claims": [\n}', 3, "not valid JSON"),
        ("[" * 100_000, 1, "nested too deeply"),
        ("[]", 1, "lacks the list 'claims'"),
        ('{"error": "no such claim"}', 1, "ended with: no such claim"),
        ('{"claims": [1]}', 1, "claim 1 lacks a valid 'name'"),
        ('{"claims": [{"name": "a", "status": "fine", "message": ""}]}', 1, "lacks a valid 'status'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_suite_file_is_explained(write, text, line, cause):
    write("s.json", text)
    said = cowcheck("report", "--suite", "s.json", exits=2).stderr
    assert said.startswith(f"error: s.json:{line}: ")
    assert cause in said
