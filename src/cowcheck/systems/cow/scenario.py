"""Scenario files: who does what, in order. docs/reference/scenarios.md has the grammar."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path

from cowcheck.core.errors import BadInput, Location, unknown
from cowcheck.host import textfile
from cowcheck.systems.cow.operations import OPERATIONS, Actor, Operands, Operation
from cowcheck.systems.cow.variants import VARIANTS, Variant

MAPPABLE = tuple(Operands.MEMORY.value.split("|"))
# Each kind of memory, with the features that a search needs for it.
MEMORY_FEATURES: dict[str, set[str]] = {
    "anon": set(), "zero": {"zero"}, "file": {"file"}, "shared": {"file"}, "thp": {"thp"},
    "hugetlb": {"hugetlb"}, "hugezero": {"thp", "zero"}, "mthp": {"thp"}, "droppable": {"lazyfree"},
}  # fmt: skip
MEMORIES = tuple(MEMORY_FEATURES)
# These start under a huge entry.
PMD_MAPPED = ("thp", "hugezero")
MTHP_PAGES = 16
TRACKING_STYLES = ("", "async", "inherited", "wide")
NOISES = ("transient", "contended", "false_pin", "false_share", "clean", "stranger", "past_pin")
MAX_STEPS = 2000
MAX_ACTORS = 64
# A block is what one huge entry can map. There are two, and the second starts unmapped.
BLOCK = 512
MAX_PAGE = 2 * BLOCK - 1
MAX_PAGES_USED = 16
MAX_VALUE = 2**31 - 1

_WRITING = ("write", "touch", "device_exclusive")
_NAME = r"(?P<name>[\w.-]{1,64})"
_PATTERNS = {
    Operands.NONE: "",
    Operands.VALUE: "(?P<value>[0-9]+)",
    Operands.CHILD: _NAME,
    Operands.MEMORY: f"(?P<how>{Operands.MEMORY.value})",
    Operands.PIN: f"(?P<access>ro|rw)(?P<longterm> longterm)?(?P<slow> slow)? as {_NAME}",
    Operands.GET: f"(?P<access>ro|rw)(?P<slow> slow)? as {_NAME}",
    Operands.MIRROR: f"(?P<access>ro|rw) as {_NAME}",
    Operands.TARGET: "to (?P<target>[-+]?[0-9]\\S*)",
    Operands.TRACKING: "(?P<style>async|inherited|wide)?",
}


def twin(page: int) -> int:
    """The same place in the other block."""
    return (page + BLOCK) % (2 * BLOCK)


def with_twins(pages: Collection[int]) -> list[int]:
    """In order. If the second block is used at all, both have the same places."""
    return sorted({*pages, *(map(twin, pages) if max(pages) >= BLOCK else ())})


@dataclass(frozen=True)
class Noise:
    """Something that a rule sees besides the page's lasting state."""

    kind: str
    count: int = 1
    # None means every page.
    page: int | None = None

    def __str__(self) -> str:
        count = f" {self.count}" if self.count != 1 else ""
        return self.kind + count + ("" if self.page is None else f" on {self.page}")


@dataclass(frozen=True)
class Step:
    actor: str
    verb: str
    # For a reference's step, the page that the reference was taken on.
    page: int = 0
    value: int = 0
    # The child of a fork, or the new reference.
    name: str = ""
    write: bool = False
    longterm: bool = False
    # The second word of the operation's name, or the kind of memory to map.
    how: str = ""
    noise: tuple[Noise, ...] = ()
    by_reference: bool = False
    line: int = field(default=0, compare=False)
    # The page that `remap` and `move` go to.
    target: int | None = None
    # The reference is taken without GUP-fast.
    slow: bool = False
    # Of TRACKING_STYLES. Only a real kernel tells them apart.
    style: str = ""
    # For a mirror's step, the process whose mapping it follows.
    owner: str = ""

    @property
    def mapping(self) -> tuple[str, int]:
        """The one whose entry the step meets, unless it is a reference's."""
        return self.owner or self.actor, self.page

    @property
    def operation(self) -> Operation:
        return OPERATIONS.get(f"{self.verb} {self.how}") or OPERATIONS[self.verb]

    @property
    def takes_write_fault(self) -> bool:
        return self.verb in _WRITING or self.write or self.how in ("write", "swapin")

    @property
    def moves_block(self) -> bool:
        return self.target is not None and self.how == "whole"

    def moves(self, pages: Iterable[int]) -> list[tuple[int, int]]:
        """Those of the pages that it tries to move, each with its target."""
        if self.moves_block:
            return [(page, twin(page)) for page in pages if page // BLOCK == self.page // BLOCK]
        return [(page, self.target) for page in pages if page == self.page and self.target is not None]

    def unpaused(self) -> "Step":
        """The whole migration, in place of its start."""
        return replace(self, how=self.how.removesuffix("start").strip())

    def at(self, places: Mapping[int, int]) -> "Step":
        """The same step on other pages of each block."""
        if self.operation.every_page:
            return self
        places = {**{twin(old): twin(new) for old, new in places.items()}, **places}
        noise = (replace(each, page=None if each.page is None else places[each.page]) for each in self.noise)
        target = None if self.target is None else places[self.target]
        return replace(self, page=places[self.page], target=target, noise=tuple(noise))

    def noise_on(self, page: int) -> dict[str, int]:
        return {noise.kind: noise.count for noise in self.noise if noise.page in (None, page)}

    def __str__(self) -> str:
        words = [f"{self.actor}:", self.verb, self.how, self.style]
        if self.operation.operands == Operands.VALUE:
            words.append(str(self.value))
        if self.operation.takes_reference:
            words += ["rw" if self.write else "ro", "longterm" * self.longterm, "slow" * self.slow, "as"]
        words.append(self.name if self.target is None else f"to {self.target}")
        if self.page and not self.by_reference:
            words.append(f"at {self.page}")
        if self.noise:
            words.append("with " + ", ".join(map(str, self.noise)))
        return " ".join(filter(None, words))


@dataclass(frozen=True)
class Expectation:
    """`what` is reads, copies, reuses, holds or violated. An empty `design` means any."""

    what: str
    numbers: tuple[int, ...]
    design: str
    line: int


@dataclass
class Scenario:
    name: str
    memory: str = "anon"
    # In order of first appearance. `parent` maps the first block; one that is never forked starts with none.
    processes: list[str] = field(default_factory=lambda: ["parent"])
    references: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    # Properties to judge after every step, besides the values read.
    checks: dict[str, Location] = field(default_factory=dict)
    expectations: list[Expectation] = field(default_factory=list)
    # The size of the large folio, if it is one of a search's small ones; otherwise 0.
    folio_pages: int = 0
    # For a run that follows a kernel's: the scenario as it was written, whose pages it has.
    outline: "Scenario | None" = None
    # Only a real kernel tells them apart.
    variants: tuple[Variant, ...] = ()

    def preparing(self, step: Step) -> list[str]:
        """The functions that the variants have its process call first."""
        calls = (each.first if step.verb in each.verbs else each.otherwise for each in self.variants)
        # A reference would keep the page that a hole takes from the file, and store to it unseen.
        left_out = ("", "punch", "refill", "write_back") if self.references else ("",)
        return [call for call in calls if call not in left_out and not step.by_reference]

    @property
    def pages(self) -> list[int]:
        if self.outline:
            return self.outline.pages
        noisy = {noise.page for step in self.steps for noise in step.noise if noise.page is not None}
        named = {page for step in self.steps for page in (step.page, step.target or 0)}
        return with_twins({0, *noisy, *named})

    @property
    def first_pages(self) -> list[int]:
        """Those that the parent maps at the start."""
        return [page for page in self.pages if page < BLOCK]

    @property
    def features(self) -> set[str]:
        """Those with which a search could take its steps."""
        memories = [self.memory, *(step.how for step in self.steps if step.verb == "map")]
        features = {feature for memory in memories for feature in MEMORY_FEATURES[memory]}
        for step in sorted(self.steps, key=lambda step: len(step.operation.features)):
            if features.isdisjoint(step.operation.features):
                features.update(step.operation.features[:1])
        return features

    @property
    def is_huge(self) -> bool:
        """Whether its pages are some of those that one huge entry can map."""
        collapses = any(step.verb == "collapse" for step in (self.outline or self).steps)
        return self.memory in PMD_MAPPED or (collapses and self.memory in ("anon", "zero"))


def load(path: Path) -> Scenario:
    return parse(textfile.read(path), str(path))


def load_all(paths: Iterable[Path]) -> list[Scenario]:
    """A folder stands for the .cow files in it."""
    files = []
    for path in paths:
        found = (
            sorted(file for file in path.rglob("*") if file.suffix.lower() == ".cow")
            if path.is_dir()
            else [path]
        )
        if not found:
            raise BadInput("this folder has no .cow files", Location(path))
        files += found
    return [load(file) for file in files]


def parse(text: str, name: str) -> Scenario:
    """Parse, and refuse a step that no kernel could carry out. Letter case and spacing do not matter."""
    reader = Draft(Scenario(name))
    for number, raw in enumerate(text.split("\n"), 1):
        if line := " ".join(raw.partition("#")[0].lower().split()):
            reader.read(line, Location(name, number))
    if not reader.scenario.steps:
        raise BadInput("the scenario has no steps; write lines such as 'parent: write 1'", Location(name, 1))
    return reader.scenario


@cache
def example(text: str) -> Scenario:
    """That of a known issue, which many searches go by."""
    return parse(text, "example")


def unparse(scenario: Scenario) -> str:
    """The text of its memory, variants, checks and steps."""
    forked = {"parent", *(step.name for step in scenario.steps)}
    actors = dict.fromkeys(step.actor for step in scenario.steps if step.actor not in forked)
    checks = [f"check {' '.join(scenario.checks)}"] if scenario.checks else []
    size = f" of {scenario.folio_pages} pages" if scenario.folio_pages else ""
    head = [f"memory {scenario.memory}{size}", *_variant_line(scenario), *checks]
    return "\n".join([*head, *(f"process {name}" for name in actors), *map(str, scenario.steps), ""])


def inline(scenario: Scenario) -> str:
    return "; ".join([f"memory {scenario.memory}", *_variant_line(scenario), *map(str, scenario.steps)])


def _variant_line(scenario: Scenario) -> list[str]:
    return [f"variant {' '.join(each.name for each in scenario.variants)}"] if scenario.variants else []


def _number(digits: str, limit: int, what: str, where: Location) -> int:
    if not re.fullmatch("[0-9]+", digits):
        raise BadInput(f"expected a {what}, not {digits[:40]!r}", where)
    if len(digits) > 20 or int(digits) > limit:
        raise BadInput(f"{what} {digits[:20]} is above the limit of {limit}", where)
    return int(digits)


def _noise(text: str, where: Location) -> Noise:
    kind = text.partition(" ")[0]
    if kind not in NOISES:
        raise unknown("condition", kind, NOISES, where)
    parts = re.fullmatch(r"\w+(?: (?P<count>[0-9]+))?(?: on (?P<page>\S+))?", text)
    if not parts or (parts["count"] and kind != "transient"):
        usage = "transient [N]" if kind == "transient" else kind
        raise BadInput(f"expected '{usage}', then perhaps 'on PAGE'", where)
    page = _number(parts["page"], MAX_PAGE, "page", where) if parts["page"] else None
    return Noise(kind, _number(parts["count"] or "1", 1_000_000_000, "count", where), page)


@cache
def _forms(by: Actor) -> dict[str, list[Operation]]:
    allowed = [each for each in OPERATIONS.values() if by in each.by]
    return {first.verb: [each for each in allowed if each.verb == first.verb] for first in allowed}


def _operation(text: str, by: Actor, where: Location) -> tuple[Operation, dict[str, str]]:
    """With the words for its operands."""
    verb = text.partition(" ")[0]
    if not (forms := _forms(by).get(verb)):
        raise unknown(f"step for a {str(by.name).lower()}", verb, _forms(by), where)
    for form in forms:
        if match := re.fullmatch(f"{form.name}(?: |$){_PATTERNS[form.operands]}", text):
            return form, match.groupdict(default="")
    usages = " or ".join(f"'{form.usage}'" for form in forms)
    raise BadInput(f"expected {usages}, not {text[:80]!r}", where)


@lru_cache(maxsize=1024)
def _step(actor: str, text: str, by_reference: bool, where: Location) -> Step:
    text, _, noises = text.partition(" with ")
    at = re.search(r" at ([-+]?[0-9]\S*)", text)
    by = Actor.REFERENCE if by_reference else Actor.PROCESS
    operation, parts = _operation(text.replace(at[0], "", 1) if at else text, by, where)
    if at and (by_reference or operation.every_page):
        reason = "a reference holds one page" if by_reference else f"{operation.name} acts on every page"
        raise BadInput(f"'at' makes no sense here: {reason}", where)
    return Step(
        actor,
        operation.verb,
        page=_number(at[1], MAX_PAGE, "page", where) if at else 0,
        value=_number(parts.get("value", "0"), MAX_VALUE, "value", where),
        name=parts.get("name", ""),
        write=parts.get("access") == "rw",
        longterm=bool(parts.get("longterm")),
        slow=bool(parts.get("slow")),
        style=parts.get("style", ""),
        how=parts.get("how", operation.how),
        noise=tuple(_noise(item.strip(), where) for item in noises.split(",")) if noises else (),
        by_reference=by_reference,
        line=where.line or 0,
        target=_number(parts["target"], MAX_PAGE, "page", where) if "target" in parts else None,
    )


class Draft:
    """Adds lines to a scenario, and tracks who is alive and what they map."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.unmapped: dict[str, set[int]] = {"parent": set(range(BLOCK, 2 * BLOCK))}
        # The pages of each process that a child does not get.
        self.withheld: dict[str, set[int]] = defaultdict(set)
        # Where the memory is hugetlb: the pages of each process that are no longer.
        self.replaced: dict[str, set[int]] = {"parent": set(range(BLOCK, 2 * BLOCK))}
        self.held: dict[str, Step] = {}
        self.ended: dict[str, str] = {}
        self.pages = {0}
        self.has_memory = False

    def read(self, line: str, where: Location) -> None:
        actor, colon, rest = (part.strip() for part in line.partition(":"))
        if colon and " " not in actor and (actor in self.unmapped or actor not in ("memory", "expect")):
            self._add_step(actor, rest, where)
            return
        word, _, rest = " ".join(line.replace(":", " ").split()).partition(" ")
        headers = {
            "memory": self._memory,
            "process": self._process,
            "variant": self._variant,
            "check": self._check,
            "expect": self._expect,
        }
        if word in self.unmapped or word in self.held:
            raise BadInput(f"a ':' must follow '{word}'", where)
        if word not in headers:
            raise unknown("line start", word, [*headers, *self.unmapped, *self.held], where)
        headers[word](rest, where)

    def _memory(self, text: str, where: Location) -> None:
        kind, _, size = text.partition(" ")
        if kind not in MEMORIES:
            raise unknown("memory kind", kind, MEMORIES, where)
        if self.has_memory or self.scenario.steps:
            raise BadInput("'memory' may appear once, before the first step", where)
        self.scenario.memory, self.has_memory = kind, True
        if size:
            if not (sized := re.fullmatch(r"(?:thp|hugezero|anon|zero) of (?!0*[01] )([0-9]+) pages", text)):
                raise BadInput("expected 'memory KIND', or 'memory thp of N pages' with N at least 2", where)
            self.scenario.folio_pages = _number(sized[1], MAX_PAGES_USED, "folio size", where)

    def _process(self, name: str, where: Location) -> None:
        if not re.fullmatch(_NAME, name):
            raise BadInput("expected 'process NAME'", where)
        self._introduce(name, self.scenario.processes, where)
        self._empty(name)

    def _empty(self, process: str) -> None:
        self.unmapped[process], self.replaced[process] = set(range(MAX_PAGE + 1)), set(range(MAX_PAGE + 1))
        self.withheld[process] = set()

    def _variant(self, text: str, where: Location) -> None:
        if not (names := text.replace(",", " ").split()):
            raise BadInput("expected 'variant NAME...'", where)
        for name in names:
            if name not in VARIANTS:
                raise unknown("variant", name, VARIANTS, where)
        chosen = {*names, *(each.name for each in self.scenario.variants)}
        self.scenario.variants = tuple(each for each in VARIANTS.values() if each.name in chosen)

    def _check(self, names: str, where: Location) -> None:
        if not names:
            raise BadInput("expected 'check PROPERTY...'", where)
        self.scenario.checks |= dict.fromkeys(names.replace(",", " ").split(), where)

    def _expect(self, text: str, where: Location) -> None:
        words = text.replace(",", " ").split()
        design, (what, *numbers) = (
            (words[1], words[2:]) if words[:1] == ["on"] and words[2:] else ("", words or [""])
        )
        arity = {"reads": len(numbers), "copies": 1, "reuses": 1, "holds": 0, "violated": 0}
        if what not in arity:
            raise unknown("expectation", what, arity, where)
        if len(numbers) != arity[what]:
            raise BadInput(f"'expect {what}' takes {'one number' if arity[what] else 'nothing more'}", where)
        values = tuple(_number(number, MAX_VALUE, "number", where) for number in numbers)
        self.scenario.expectations.append(Expectation(what, values, design, where.line or 0))

    def _introduce(self, name: str, names: list[str], where: Location) -> None:
        if name in self.scenario.processes or name in self.scenario.references:
            raise BadInput(f"the name '{name}' is already taken", where)
        if len(names) == MAX_ACTORS:
            raise BadInput(f"the limit is {MAX_ACTORS} processes and {MAX_ACTORS} references", where)
        names.append(name)

    def _add_step(self, actor: str, text: str, where: Location) -> None:
        if actor in self.ended:
            raise BadInput(f"'{actor}' {self.ended[actor]}", where)
        if actor not in self.unmapped and actor not in self.held:
            raise unknown("actor", actor, [*self.unmapped, *self.held], where)
        if len(self.scenario.steps) == MAX_STEPS:
            raise BadInput(f"the limit is {MAX_STEPS} steps", where)
        step = _step(actor, text, actor in self.held, where)
        pages = self.pages | {step.page, step.target or 0, *(noise.page or 0 for noise in step.noise)}
        if len(with_twins(pages)) > MAX_PAGES_USED:
            raise BadInput(f"the limit is {MAX_PAGES_USED} different pages", where)
        size = MTHP_PAGES if self.scenario.memory == "mthp" else self.scenario.folio_pages
        if 0 < size <= max(page % BLOCK for page in pages):
            raise BadInput(f"the folio ends at page {size - 1}", where)
        track = self._track_reference if step.by_reference else self._track_process
        self.scenario.steps.append(track(step, where))
        self.pages = pages

    def _track_reference(self, step: Step, where: Location) -> Step:
        taken = self.held[step.actor]
        if step.verb == "write" and not taken.write:
            raise BadInput(
                f"'{step.actor}' is a read-only reference (line {taken.line}); it cannot write", where
            )
        if step.verb == "release":
            self.ended[step.actor] = f"was released on line {step.line}"
        return replace(step, page=taken.page, owner=taken.actor if taken.verb == "mirror" else "")

    def _track_process(self, step: Step, where: Location) -> Step:
        unmapped, withheld = self.unmapped[step.actor], self.withheld[step.actor]
        if step.verb == "exit":
            self.ended[step.actor] = f"exited on line {step.line}"
            mirrors = (
                each for each in self.held.values() if (each.verb, each.actor) == ("mirror", step.actor)
            )
            self.ended |= {each.name: f"ended with its process on line {step.line}" for each in mirrors}
        elif step.verb == "fork":
            self._introduce(step.name, self.scenario.processes, where)
            self.unmapped[step.name] = unmapped | withheld
            self.replaced[step.name] = self.replaced[step.actor] | withheld
        elif step.operation.name == "unmap all":
            self._empty(step.actor)
        elif step.verb == "map":
            self._occupy(step.actor, step.page, where)
        elif step.page in unmapped and not step.operation.every_page:
            raise BadInput(f"'{step.actor}' cannot {step.verb}: its page {step.page} is unmapped", where)
        elif step.operation.takes_reference:
            self._introduce(step.name, self.scenario.references, where)
            self.held[step.name] = step

        if step.moves_block:
            self._check_block(step, where)
        for page, target in step.moves(
            set(range(MAX_PAGE + 1)) - unmapped if step.target is not None else ()
        ):
            self._occupy(step.actor, target, where)
            if step.verb == "remap":
                for pages in (withheld, self.replaced[step.actor]):
                    (pages.add if page in pages else pages.discard)(target)
                self._vacate(step.actor, page)
        if step.operation.name == "unmap":
            self._vacate(step.actor, step.page)
        self._track_advice(step)
        return step

    def _check_block(self, step: Step, where: Location) -> None:
        if step.target != twin(step.page):
            raise BadInput(f"a whole block moves by {BLOCK} pages, so write 'to {twin(step.page)}'", where)
        if taken := {target for _, target in step.moves(range(MAX_PAGE + 1))} - self.unmapped[step.actor]:
            raise BadInput(f"'{step.actor}' already maps page {min(taken)}, in the block to move to", where)

    def _vacate(self, actor: str, page: int) -> None:
        self.unmapped[actor].add(page)
        self.withheld[actor].discard(page)
        self.replaced[actor].add(page)

    def _track_advice(self, step: Step) -> None:
        withheld, replaced = self.withheld[step.actor], self.replaced[step.actor]
        if step.verb == "dontfork":
            withheld.add(step.page)
        # Linux does not take the advice back from a hugetlb mapping.
        elif step.verb == "dofork" and (self.scenario.memory != "hugetlb" or step.page in replaced):
            withheld.discard(step.page)

    def _occupy(self, actor: str, page: int, where: Location) -> None:
        if page not in self.unmapped[actor]:
            raise BadInput(f"'{actor}' already maps page {page}; unmap it first", where)
        self.unmapped[actor].remove(page)
