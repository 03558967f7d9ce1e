"""The speed goals of diff and check on Linux, in units of TLC's start on a one-state spec."""

import tempfile
from pathlib import Path

from harness import against_the_release, goal, run, tlc_start

HARMFUL = {
    "reuse by mapcount": (
        'reuse_on_write = "exclusive || (hugetlb ? mapcount == 1 : pmd ? refcount == 1'
        ' : !large && !ksm && !contended && swapcount == 0 && mapcount == 1)"'
    ),
    "fork ignores pins": 'share_on_fork = "true"',
    "mprotect opens large folios": 'writable_on_mprotect = "large || (exclusive && !hugetlb)"',
}
HARMFUL_FURTHER = {
    "reclaim drops dirty pages": 'drop_on_reclaim = "true"',
    "a collapse ignores pins": 'collapse_on_request = "!uffd_wp"',
}
HARMLESS = {
    "reuse only exclusive pages": 'reuse_on_write = "exclusive"',
    "precopy": 'precopy_next = "!exclusive"',
}
TEN_FEATURES = """extends = "linux-6.12"
features = ["pins", "get", "mprotect", "ksm", "swap", "migration", "zero", "file", "thp", "hugetlb"]
"""


def diffs(base: str, changes: dict[str, str], at_most: float, start: float) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        changed = Path(scratch, "changed.toml")
        for name, rule in changes.items():
            changed.write_text(f'extends = "{base}"\n[rules]\n{rule}\n')
            done = run("diff", base, changed, "--no-cache")
            assert bool(done.answer["broken"]) == (name not in HARMLESS)
            goal(f"diff {Path(base).name}, {name} / TLC's start", done.seconds / start, at_most=at_most)


def check(design: str, at_most: float, start: float) -> None:
    done = run("check", design, "--except-known", "--no-cache")
    assert done.answer["verdict"] == "holds"
    what = f"check {Path(design).name} --except-known ({done.mebibytes} MiB) / TLC's start"
    goal(what, done.seconds / start, at_most=at_most)


def seconds_for_relcop(**settings: str) -> float:
    return run("check", "relcop", "--no-cache", **settings).seconds


if __name__ == "__main__":
    unit = tlc_start()
    diffs("linux-7.3", HARMFUL | HARMFUL_FURTHER, 40, unit)
    diffs("linux-7.3", HARMLESS, 12, unit)
    check("linux-7.3", 400, unit)
    against_the_release(seconds_for_relcop, "check relcop", at_most=1.25)
    with tempfile.TemporaryDirectory() as folder:
        ten = Path(folder, "linux-6.12-ten-features.toml")
        ten.write_text(TEN_FEATURES)
        diffs(str(ten), HARMFUL, 25, unit)
        diffs(str(ten), HARMLESS, 120, unit)
        check(str(ten), 200, unit)
