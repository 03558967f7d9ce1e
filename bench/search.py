"""The speed goals of check, run, prove and the cache, each as the ratio of two commands."""

import shutil
import tempfile
from pathlib import Path

from harness import command, goal, run, tlc_start

from cowcheck.host.paths import MODELS

SMALLEST = ("--procs", "2", "--pages", "1", "--pins", "1")


def counterexamples() -> None:
    start = tlc_start()
    # Linux 5.19 has the violations of 6.1 and declares none, so its check ends at the first.
    for name, most in {"precop": 1.5, "nocop": 1.5, "linux-5.19": 4}.items():
        goal(
            f"check {name} / TLC's start",
            command("check", name, "--no-cache", repeats=3) / start,
            at_most=most,
        )


def scenarios(folder: Path) -> None:
    observed = sorted((MODELS / "scenarios" / "observed").glob("*.cow"))
    for number in range(60):
        shutil.copy(observed[number % len(observed)], folder / f"{number}.cow")
    many, one = (command("run", what, "--design", "linux-6.12", repeats=3) for what in (folder, observed[0]))
    goal("60 scenarios / one", many / one, at_most=10)


def proof_and_cache() -> None:
    searching = ("check", "relcop", "--engine", "tlc")
    first = command(*searching)
    goal(
        "check relcop on TLC / prove relcop",
        first / command("prove", "relcop", "--no-cache", repeats=5),
        at_least=20,
    )
    linux, relcop = (
        command("prove", name, "--except-known", "--no-cache", repeats=5) for name in ("linux-7.3", "relcop")
    )
    goal("prove linux-7.3 --except-known / prove relcop", linux / relcop, at_most=3)
    goal("that check again / the first time", command(*searching) / first, at_most=0.2)
    first = command("suite")
    goal("suite again / the first time", command("suite") / first, at_most=0.05)


def reduction() -> None:
    reduced, plain = (
        run("check", "relcop", *SMALLEST, "--no-cache", *flags) for flags in ([], ["--no-reduction"])
    )
    with_them, without = (done.answer["searches"][0]["seconds"] for done in (reduced, plain))
    found = f"{plain.answer['verdict']}, {plain.answer['states']:,} states"
    goal(f"without reductions ({found}) / with", without / with_them, at_least=30)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        counterexamples()
        scenarios(Path(scratch))
    proof_and_cache()
    reduction()
