"""What `import cowcheck` offers. Each function does what the command of that name does."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from cowcheck.core.errors import BadInput, NoAnswer, unknown
from cowcheck.core.model import Design, Request
from cowcheck.core.result import Check, Proof
from cowcheck.linux.boot import versions
from cowcheck.linux.boot.machine import Guest
from cowcheck.linux.conform.replay import replay
from cowcheck.questions import design as designs
from cowcheck.questions import known, verify
from cowcheck.questions.diff import Diff, compare
from cowcheck.systems.cow import scenario as scenarios
from cowcheck.systems.cow.playing.outcome import ScenarioOutcome
from cowcheck.systems.cow.playing.play import play, validate
from cowcheck.systems.cow.scenario import Scenario

_TIMEOUT = Request.timeout


def load_design(design: Design | str | Path, *, run_extensions: bool = False) -> Design:
    """A shipped design by its name, or a design file, with all that it inherits.

    `run_extensions` is consent to run the Python files that it names. The design keeps that consent.
    """
    return design if isinstance(design, Design) else designs.load(design, run_extensions=run_extensions)


def load_scenario(scenario: Scenario | str | Path) -> Scenario:
    """A scenario file."""
    return scenario if isinstance(scenario, Scenario) else scenarios.load(Path(scenario))


def check(
    design: Design | str | Path,
    *,
    properties: Iterable[str] = (),
    bounds: Mapping[str, int] | None = None,
    except_known: bool = False,
    timeout: float = _TIMEOUT,
    cache: bool = True,
    run_extensions: bool = False,
) -> Check:
    """Search within bounds. If there is a violation that is no known issue, the trace is of that one."""
    request = Request(
        _several(properties), bounds or {}, timeout=timeout, except_known=except_known, playable=True
    )
    return known.check(load_design(design, run_extensions=run_extensions), request, cache)[0]


def prove(
    design: Design | str | Path,
    *,
    properties: Iterable[str] = (),
    except_known: bool = False,
    timeout: float = _TIMEOUT,
    cache: bool = True,
    run_extensions: bool = False,
) -> Proof:
    """Answer for all sizes. The verdict "unproved" is not "violated"."""
    asked = verify.asking(load_design(design, run_extensions=run_extensions), Request(_several(properties)))
    return verify.prove(asked, timeout, cache, except_known)


def diff(
    old: Design | str | Path,
    new: Design | str | Path,
    *,
    properties: Iterable[str] = (),
    bounds: Mapping[str, int] | None = None,
    scenarios: Iterable[Scenario | str | Path] = (),
    timeout: float = _TIMEOUT,
    cache: bool = True,
    run_extensions: bool = False,
) -> Diff:
    """What a change fixed, broke and made more costly. Only an `exit_code` of 0 says that nothing broke."""
    request = Request(_several(properties), bounds or {}, timeout=timeout)
    before, after = (load_design(each, run_extensions=run_extensions) for each in (old, new))
    return compare(before, after, request, cache, [*map(load_scenario, scenarios)])


def run(
    scenario: Scenario | str | Path,
    design: Design | str | Path | None = None,
    *,
    kernel: str | None = None,
    timeout: float = _TIMEOUT,
    run_extensions: bool = False,
) -> ScenarioOutcome:
    """Play a scenario on a design, or on one of Debian's kernels in a guest, which runs its own rules."""
    played = [load_scenario(scenario)]
    chosen = None if design is None else load_design(design, run_extensions=run_extensions)
    validate(chosen, played)
    if kernel:
        if kernel not in versions.VERSIONS:
            raise unknown("kernel", kernel, versions.VERSIONS)
        outcome = replay(Guest(versions.fetch(kernel)), played, chosen, timeout)[1][0]
        if outcome.failure:
            raise NoAnswer(outcome.failure)
        return outcome
    if chosen is None:
        raise BadInput("say where to play it: give a design or a kernel")
    return play(chosen, played, timeout)[0]


def _several(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
