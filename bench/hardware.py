"""Each proof for all sizes beside the last release's and beside a bounded search, and its memory."""

import os
from functools import partial

from harness import against_the_release, goal, run

from cowcheck.questions import claims


def cpu_to_prove(name: str, **settings: str) -> float:
    before = sum(os.times()[2:4])
    assert run("prove", name, "--no-cache", **settings).answer["verdict"] == "proved"
    return sum(os.times()[2:4]) - before


def memory() -> None:
    files = [claims.SHIPPED / f"{model}.toml" for model in ("lelantus", "cowlight")]
    peaks = []
    for claim in claims.load(files):
        if claim.expect == "proved":
            done = run("suite", claim.name, "--jobs", "1", "--no-cache")
            assert done.answer["passed"] and not done.answer["failed"]
            peaks.append(done.mebibytes)
    goal(f"the largest of {len(peaks)} proofs, in MiB", max(peaks), at_most=2048)


def against_a_search() -> None:
    for name in ("lelantus", "cowlight", "cowlight-two-cores"):
        proof = run("prove", name, "--no-cache")
        search = run("check", name, "--steps", "10", "--pages", "4", "--no-cache")
        searching = sum(made["seconds"] for made in search.answer["searches"])
        goal(f"prove {name} / a search of 10 steps over 4 pages", proof.seconds / searching, at_most=1)


if __name__ == "__main__":
    for system in ("lelantus", "cowlight"):
        against_the_release(partial(cpu_to_prove, system), f"the CPU time of prove {system}", at_most=3)
    memory()
    against_a_search()
