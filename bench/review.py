"""What `review` and Linux's own cow.c make of our changes to Linux 7.3, and how long each takes.

By default this takes a sample, for the speed goals. Name sets of bench/patches/ to have all their changes.
"""

import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

import patches as changes
from harness import goal, run

from cowcheck.host.paths import cache_dir
from cowcheck.linux.boot import machine, qemu, source, tools
from cowcheck.linux.review import bases, patches, playing, workshop

# cow.c gets this long, since a kernel may hang in it.
_COW_SECONDS = 90
_EVERY = {"harmful": 9, "harmless": 5}


class Row(NamedTuple):
    verdict: str
    seconds: float
    caught_by_cow: bool


@cache
def cow_program(tree: Path) -> bytes:
    """With liburing and the kernel's gup_test, so that it skips little."""
    tests = tree / "tools/testing/selftests"
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "local_config.h_gen").write_text("#define LOCAL_CONFIG_HAVE_LIBURING 1\n")
        flags = [
            "-O2",
            "-static",
            "-D_GNU_SOURCE=",
            "-I.",
            f"-I{tests}",
            f"-I{tree}",
            f"-isystem{tree}/tools/include/uapi",
        ]
        units = [tests / f"mm/{name}.c" for name in ("cow", "vm_util", "hugepage_settings")]
        tools.call(
            ["gcc", *flags, *units, "-luring", "-o", "cow"], "cow.c does not compile", cwd=Path(scratch)
        )
        return Path(scratch, "cow").read_bytes()


def cow_failures(tree: Path, patch: Path | None = None) -> tuple[set[str], float]:
    """The tests that fail and the kernel's complaints, in the guest of a review, and the seconds."""
    with workshop.opened(bases.Debian(tree), lambda _: None) as shop:
        kernel = shop.base()
        kernel = shop.patched(kernel, patches.apply(patches.read(patch, ""), tree)) if patch else kernel
    files, start = {"cow": cow_program(tree)}, time.perf_counter()
    boot = qemu.boot(kernel.image, "/cow", files, _COW_SECONDS, playing.GUEST_MEGABYTES, quick=True)
    failures = {*re.findall(r"^not ok \d+", boot.output, re.M), machine.complaint(boot.console)}
    return failures | {"" if "# Totals" in boot.output else "no end"}, time.perf_counter() - start


def judge(tree: Path, name: str, text: str, usual: set[str]) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        (patch := Path(scratch, f"{name}.patch")).write_text(text)
        done = run("review", patch)
        row = Row(done.answer["verdict"], done.seconds, bool(cow_failures(tree, patch)[0] - usual))
    found = "".join(f" ({harm['property']})" for harm in done.answer["harms"])
    cow = "fails" if row.caught_by_cow else "passes"
    print(f"{name}: {row.verdict}{found} in {row.seconds:.0f} s; cow.c {cow}", flush=True)
    return row


def print_table(rows: dict[str, list[Row]]) -> None:
    print("set: changes, review's exit 1, exit 3 and exit 0, and cow.c's failures")
    for name, some in rows.items():
        verdicts = Counter(row.verdict for row in some)
        counts = [len(some), *(verdicts[each] for each in ("violated", "inconclusive", "holds"))]
        print(f"{name}:", *counts, sum(row.caught_by_cow for row in some))


def main(names: list[str]) -> None:
    tree = source.debian_tree("7.3")
    sets = {
        name: [*changes.of(name, tree).items()][:: 1 if names else _EVERY[name]] for name in names or _EVERY
    }
    # The first review of a base also builds it and plays the suite on it.
    judge(tree, *next(iter(changes.of("harmful", tree).items())), set())
    for built in cache_dir("reviews").glob("debian/patched-*"):
        shutil.rmtree(built)
    usual, unit = cow_failures(tree)
    print(f"cow.c takes {unit:.0f} s, and fails {len(usual - {''})} tests on the unpatched kernel")
    rows = {name: [judge(tree, *each, usual) for each in some] for name, some in sets.items()}
    print_table(rows)
    for name, some in rows.items():
        ratios = [row.seconds / unit for row in some]
        most = 8 if name == "harmless" else 3
        goal(f"review of a patch of {name}.toml, the median / a run of cow.c", median(ratios), at_most=most)
        if name == "harmless":
            goal("the same, the slowest / a run of cow.c", max(ratios), at_most=most)


if __name__ == "__main__":
    main(sys.argv[1:])
