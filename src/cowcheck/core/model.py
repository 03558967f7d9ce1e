"""What a design is, and what each modelled system offers the commands."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from cowcheck.core.errors import Location
from cowcheck.core.result import Check, Proof, Verdict
from cowcheck.core.rules import Apply, Expr, Rule
from cowcheck.core.space import Space

OptionValue = bool | int | str


@dataclass(frozen=True)
class Option:
    default: OptionValue
    meaning: str
    # The allowed values of an option that is not a flag.
    choices: tuple[OptionValue, ...] = ()
    # The operations, actors and behaviours of the environment that each value takes away.
    leaves_out: Mapping[OptionValue, Sequence[str]] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Question:
    """What a rule decides."""

    meaning: str
    fields: tuple[str, ...]
    # The rule of a design that gives none; None if every design must.
    default: str | None = None


@dataclass(frozen=True)
class Issue:
    """A known issue: the steps in which `rule` gives `answer` about a page of which `when` is true."""

    says: str
    rule: str
    answer: bool
    when: Rule
    # The text of a scenario that takes such a step, if the authors have given one.
    example: str = ""
    # The properties that it excuses. None means those that its steps endanger.
    breaks: tuple[str, ...] | None = None
    # The rule of the design that declared it. Only the answers that this gives too are the issue's.
    decided_by: Rule | None = None

    def under(self, rule: Rule) -> "Issue":
        """The same steps in a design that has this rule, told by the condition alone."""
        if self.decided_by is None or self.decided_by == rule:
            return self
        same: Expr = self.decided_by.expr if self.answer else Apply("!", (self.decided_by.expr,))
        if self.rule == "share_on_fork":
            same = Apply("||", ("unasked", same))
        return replace(self, when=Rule(Apply("&&", (self.when.expr, same))), decided_by=rule)

    def __str__(self) -> str:
        return f"{self.rule} says {'yes' if self.answer else 'no'} where {self.when}"


@dataclass(frozen=True)
class Extension:
    """A user's Python file. This text is what runs."""

    path: Path
    text: str
    # Whether the user has agreed to run it.
    allowed: bool = field(default=False, compare=False)
    # It runs anew for each opening of a design, since what it imports or reads may have changed.
    opened: int = field(default_factory=time.monotonic_ns, compare=False)


@dataclass(frozen=True)
class Expected:
    """What a litmus test's `Result:` comment says, as a verdict on one property."""

    words: str
    property: str
    verdict: Verdict
    where: Location

    def met_by(self, result: Check) -> bool | None:
        """None if the result does not tell."""
        if self.words in result.observed:
            return True if len(result.observed) == 1 else None
        return False if result.observed else None


@dataclass(frozen=True)
class Weakening:
    """A litmus test's code with one barrier, lock or check taken out or made weaker."""

    line: int
    # What stood there, what was done to it, and what stands there now.
    original: str
    change: str
    text: str
    source: str


@dataclass(frozen=True)
class Design:
    """A design file with `extends` resolved and every default filled in."""

    name: str
    model: str
    description: str = ""
    options: Mapping[str, OptionValue] = field(default_factory=dict)
    properties: tuple[str, ...] = ()
    # Kernel designs only. The waiver `may_go_stale` is one of the rules.
    rules: Mapping[str, Rule] = field(default_factory=dict)
    features: tuple[str, ...] = ()
    known: Mapping[str, Issue] = field(default_factory=dict)
    # The issues that it or a design that it extends has dropped. A file may still name one.
    dropped: tuple[str, ...] = field(default=(), compare=False)
    # The rules and options that the design's author wrote, and did not inherit from a shipped design.
    own: tuple[str, ...] = field(default=(), compare=False)
    # Hardware designs only. Each builds on those before it.
    extensions: tuple[Extension, ...] = ()
    # For a mutant of a litmus test: the code to check in place of the file's.
    source: str = ""
    # The user's own properties. `properties` has their names too.
    invariants: Mapping[str, Rule] = field(default_factory=dict)
    # Whether it is one of the shipped Linux designs, or extends one.
    is_linux: bool = field(default=False, compare=False)

    @cached_property
    def issues(self) -> dict[str, Issue]:
        """The known issues, without the answers that only a later change to their rules gives."""
        return {name: issue.under(self.rules[issue.rule]) for name, issue in self.known.items()}

    @cached_property
    def rules_with_issues(self) -> set[str]:
        return {issue.rule for issue in self.known.values()}

    @property
    def precopies(self) -> bool:
        return self.rules["precopy_next"].expr is not False

    def reads(self, name: str) -> bool:
        """Whether a rule, a known issue or an invariant mentions the field."""
        return name in self._fields

    @cached_property
    def _fields(self) -> set[str]:
        issues = (issue.when for issue in self.issues.values())
        conditions = [*self.rules.values(), *issues, *self.invariants.values()]
        return {name for condition in conditions for name in condition.fields}


@dataclass(frozen=True)
class Scale:
    """For a `check` that is too long for one sitting, or for one machine."""

    # A folder to save the search in and resume it from.
    checkpoint: Path | None = None
    # The port on which to hand the search out to workers, and the other machines that may join.
    serve: int | None = None
    allow: tuple[str, ...] = ()

    @property
    def is_long(self) -> bool:
        return bool(self.checkpoint or self.serve)


@dataclass(frozen=True)
class Aim:
    """For the searches by which one design is compared with another."""

    # The searches to make, in this order, in place of the usual ones and any that steering adds.
    spaces: tuple[Space, ...] = ()
    # With `focus`: take only the runs that first go wrong where this design would have decided otherwise.
    departing_from: Design | None = None
    # For `check_each`: look first where a change is likely to show, and stop soon after a violation.
    stop_at_fault: bool = False


@dataclass(frozen=True)
class Request:
    """What to search. The command has checked the names and ranges against the model."""

    # Empty means the design's own properties.
    properties: tuple[str, ...] = ()
    # Only the bounds that the user gave; the model chooses the rest.
    bounds: Mapping[str, int] = field(default_factory=dict)
    engine: str | None = None
    reduction: bool = True
    timeout: float = 1800.0
    # None means every core.
    workers: int | None = None
    # False saves the time spent on following a counterexample on to its harm.
    sequel: bool = True
    progress: Callable[[str], None] = lambda _: None
    # Excuse a run the properties that the known issues on its way break.
    except_known: bool = False
    # Follow one page at a time in every search, and not only in those that are too large otherwise.
    focus: bool = False
    # How many features meet in each search. None leaves that to the engine.
    together: int | None = None
    # Prefer a counterexample that a real kernel can take to a slightly shorter one.
    playable: bool = False
    scale: Scale = Scale()
    aim: Aim = Aim()


class Model(ABC):
    """A modelled system. Running out of time is a verdict; a missing tool raises MissingTool."""

    name: str
    options: Mapping[str, Option]
    # Each property with what it says.
    properties: Mapping[str, str]
    # Each bound that `check` accepts, with its allowed values.
    bounds: Mapping[str, range]
    engines: tuple[str, ...]
    # Kernel designs only.
    rules: Mapping[str, Question] = {}
    features: Mapping[str, str] = {}
    default_features: tuple[str, ...] = ()
    # Whether a design may name extensions.
    extensible = False

    def default_engine(self, request: Request) -> str:
        return self.engines[0]

    @property
    def description(self) -> str:
        """For a model that is a file of its own, and so can be checked without a design."""
        return ""

    def expected(self, design: Design) -> Expected | None:
        """The answer that the model's own file gives, if the design changes nothing in it."""
        return None

    @property
    def unclear_result(self) -> Location | None:
        """Where the model's own file seems to give an answer that `expected` does not understand."""
        return None

    def weakenings(self) -> Sequence[Weakening]:
        """For a model that is code which can be changed."""
        return ()

    @property
    def default_properties(self) -> tuple[str, ...]:
        return tuple(self.properties)

    def properties_of(self, design: Design) -> dict[str, str]:
        """The model's and the design's own, each with what it says."""
        own = {name: f"of every mapped page: {rule}" for name, rule in design.invariants.items()}
        return {**self.properties, **own}

    def properties_with(self, design: Design, features: Sequence[str]) -> tuple[str, ...]:
        """The design's properties, once it has these features in place of its own."""
        return design.properties

    def asks_less(self, old: Design, new: Design) -> list[str]:
        """A clause for each thing that the old design must withstand, and the new one is spared."""
        return [
            f"it switches off {thing}"
            for name, option in self.options.items()
            for thing in option.leaves_out.get(new.options[name], ())
            if thing not in option.leaves_out.get(old.options[name], ())
        ]

    def operations(self, design: Design) -> Sequence[str]:
        """For a model that extensions can change: the steps that the design can take."""
        return ()

    def vet(self, design: Design) -> None:
        """Raises BadInput for a fault that shows only once the design is complete."""
        return

    @abstractmethod
    def check(self, design: Design, request: Request) -> Check:
        """Search within bounds: holds, violated or inconclusive."""

    def check_each(self, design: Design, request: Request) -> list[Check]:
        """A result for each violation found, and then one for the properties that remain, if any do."""
        deadline, results, left = time.monotonic() + request.timeout, [], request.properties
        while left:
            result = self.check(
                design, replace(request, properties=left, timeout=deadline - time.monotonic())
            )
            results.append(result)
            left = tuple(name for name in left if name not in (result.violated or left))
        return results

    @abstractmethod
    def prove(self, design: Design, timeout: float) -> Proof:
        """Answer for all sizes: proved or unproved."""

    def prove_except_known(self, design: Design, timeout: float) -> Proof:
        """The same for the runs that have no step of a known issue. Only kernel designs have any."""
        return self.prove(design, timeout)

    @abstractmethod
    def export(self, design: Design, request: Request) -> dict[str, str]:
        """Files, by name, that the engine runs without cowcheck."""

    @abstractmethod
    def sources(self) -> list[Path]:
        """The specs or encodings that decide a result, for the cache key."""
