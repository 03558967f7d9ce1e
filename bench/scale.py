"""States, time and memory for relcop as the bounds grow. `make scale` runs this."""

from harness import Run, run

from cowcheck.core.errors import MissingTool
from cowcheck.engines.tla import apalache

SIZES = [(2, 1, 1), (3, 1, 2), (4, 1, 2), (5, 1, 3), (2, 2, 1)]
INDUCTIVE = [(3, 1, 2)]


def row(engine: str, size: str, done: Run) -> None:
    states = f"{done.answer['states']:,}" if done.answer["states"] else ""
    print(f"| {engine} | {size} | {states} | {done.seconds:.1f} | {done.mebibytes} |", flush=True)


def search(engine: str, sizes: list[tuple[int, int, int]]) -> None:
    for size in sizes:
        bounds = [f"--{name}={count}" for name, count in zip(("procs", "pages", "pins"), size, strict=True)]
        row(
            engine,
            ", ".join(map(str, size)),
            run("check", "relcop", *bounds, f"--engine={engine}", "--timeout=14400"),
        )


print("| engine | processes, pages, pins | states | seconds | MiB |")
row("prove", "any", run("prove", "relcop"))
search("compiled", SIZES)
search("tlc", SIZES[:2])
try:
    apalache.program()
    search("inductive", INDUCTIVE)
except MissingTool as missing:
    print(f"skipped Apalache: {missing}")
