"""Picks from the model's tens of thousands of crossings those that ask a kernel something new."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from cowcheck.linux.review import probes
from cowcheck.linux.review.classes import Class, Crossing
from cowcheck.systems.cow.calls import CALLS
from cowcheck.systems.cow.operations import OPERATIONS, Actor, Operands
from cowcheck.systems.cow.scenario import Noise, Step
from cowcheck.systems.cow.variants import Variant

_ADVICE = frozenset({"withheld", "wiped"})
# A mapping is split where these change, so no batch has them on just one page.
_OF_MAPPINGS = _ADVICE | {"read-only"}
# A kernel cannot tell these from the same with "write", and may let the first go stale.
_WEAK = frozenset({"read get", "read pin"})
_MIRRORS = frozenset({"read mirror", "write mirror"})
# These change no page table by Linux's own code, and show only in a later step.
_PREPARING = ("dontfork", "dofork", "wipeonfork", "wrprotect")
# Each ends one promise, and must keep any other.
_LIFTING = ("untrack", "untrack whole", "protect rw")
# The effect of a step that the model does not take.
_UNTAKEN = "untaken"

_REFERENCE = Step("parent", "pin", name="taken")
# The model takes a fault and its access as two steps. A program asks for the access, in any of these ways.
ACCESSES = (
    Step("parent", "write"),
    Step("parent", "write", noise=(Noise("contended", page=0),)),
    Step("parent", "force"),
    *(replace(_REFERENCE, write=write, slow=slow) for write in (False, True) for slow in (False, True)),
    replace(_REFERENCE, longterm=True),
)
# Those that any process can ask for.
STEPS = [
    Step("parent", each.verb, name="heir" * (each.verb == "fork"), how=each.how)
    for each in OPERATIONS.values()
    if Actor.PROCESS in each.by and each.weight and each.verb != "fault" and "start" not in each.how
    if each.operands in (Operands.NONE, Operands.TRACKING, Operands.CHILD)
]
_RARER_ACCESSES = (
    replace(_REFERENCE, write=True, longterm=True),
    *(replace(_REFERENCE, verb="get", write=write) for write in (False, True)),
)


def select(crossings: Iterable[Crossing]) -> list[Crossing]:
    """The first crossing for each reason that there is to play one."""
    covered: set[Hashable] = set()
    chosen = []
    for crossing in crossings:
        for each in (*_further(crossing), crossing):
            if (reasons := set(_reasons(each))) - covered:
                covered |= reasons
                chosen.append(each)
    return [*chosen, *_beyond_the_model(chosen)]


def _beyond_the_model(chosen: Sequence[Crossing]) -> Iterator[Crossing]:
    """Each form with a promise or none, under the steps that the model does not take there.

    Linux refuses many of those, and only its own checks then keep the promise.
    """
    plain = [
        each
        for each in chosen
        if not (each.of.circumstances or each.of.own or each.of.beside or each.step.page)
        if len(each.of.promises) <= 1 and each.of.form[0] != "none"
    ]
    taken = {(each.of.form, each.of.promises, each.step.operation.name) for each in plain}
    for (form, promises), crossing in {
        (each.of.form, each.of.promises): each for each in reversed(plain)
    }.items():
        for step in STEPS:
            is_possible = form[2] == "thp" or not step.operation.huge
            is_possible &= not (promises and step.verb in _PREPARING)
            if is_possible and (form, promises, step.operation.name) not in taken:
                yield replace(crossing, step=step, effect=_UNTAKEN, answers=frozenset())


def under_variants(chosen: Iterable[Crossing]) -> Iterator[tuple[Crossing, list[Variant]]]:
    """Those to play again, so that each variant meets each form with each step and with each trait."""
    covered: set[Hashable] = set()
    for crossing in chosen:
        if not _is_simple(crossing.of) or (crossing.effect == _UNTAKEN and crossing.of.promises):
            continue
        bearing = probes.plot_of(crossing).bearing
        together = [each for each in bearing if not each.stands_alone]
        for group in (together, *([each] for each in bearing if each.stands_alone)):
            reasons = {(variant.name, *each) for variant in group for each in _meetings(variant, crossing)}
            if reasons - covered:
                covered |= reasons
                yield crossing, group
                if together and group[0].mingles:
                    yield crossing, [each for each in bearing if each in (*together, *group)]


def _meetings(variant: Variant, crossing: Crossing) -> Iterator[tuple[Hashable, ...]]:
    (form, traits), step, promises = _rough_form(crossing.of), crossing.step, crossing.of.promises
    yield form, traits
    if step.verb in variant.verbs or not variant.verbs:
        yield form, step.operation.name
    if step.verb in variant.verbs and not variant.needs:
        yield form[1:], promises, step.verb
        yield form[1:], bool(traits & _MIRRORS), step.operation.name
    if variant.needs and "absent" in form[0]:
        yield from ((each, step.operation.name) for each in (form, promises))


def _rough_form(of: Class) -> tuple[tuple[str, ...], frozenset[str]]:
    """A present page's form without its hint, device or swap cache, and the traits with those."""
    entry, kind, size, swap = of.form
    is_cached = swap != "no" and entry != "swap" and not of.traits & {"half swapped", "rewritten"}
    extras = [word for word in ("hinting", "ceded") if word in entry] + ["cached"] * is_cached
    plain = entry.removeprefix("hinting").removeprefix("ceded").strip() or "pte"
    return (plain, kind, size), of.traits | frozenset(extras)


def _is_simple(of: Class) -> bool:
    traits = _rough_form(of)[1]
    return not (of.own or of.beside) and len(traits) <= 1 and "read get" not in traits


def _pages_to_access(of: Class) -> tuple[int, ...]:
    """A wrong index into a large folio shows only at a tail page."""
    if of.form[2] != "thp":
        return (0,)
    return (1,) if of.traits - {"shared"} else (0, 1)


def _further(crossing: Crossing) -> Iterator[Crossing]:
    """Its class under the steps that the model lacks, or takes in another way."""
    of = crossing.of
    # Every class that has a mapping has one of these two.
    if crossing.step.verb not in ("fork", "unmap") or crossing.step.page or of.form[0] == "none":
        return
    steps = [*_calls(of), *_accesses(of)] if _is_simple(of) and not of.traits & _ADVICE else []
    if "read-only" in of.promises and not (of.own or of.beside or "migration" in of.form[0]):
        # A forced store sets aside the permission, and nothing else.
        steps.append(Step("parent", "force"))
    for step in steps:
        # A collapse needs a page of the process's own, and the model's small second page only stands by.
        way = (*[Step("parent", "write", 1)] * (step.verb == "collapse"), *crossing.way)
        if step.verb != "collapse" or crossing.memory in ("anon", "zero"):
            yield replace(crossing, way=way, step=step, effect="any", answers=frozenset())


def _calls(of: Class) -> Iterator[Step]:
    for call in CALLS:
        # Only a large folio has entries that the scenario does not name.
        if call.name != "trim" or of.form[2] == "thp":
            yield Step("parent", "call", how=call.name).at({0: _pages_to_access(of)[-1]})


def _accesses(of: Class) -> Iterator[Step]:
    # The model has room for no third process.
    if of.traits & {"shared", "half swapped"}:
        yield Step("parent", "fork", name="third")
    # An access only waits for a migration.
    if "migration" in of.form[0]:
        return
    for step in (*ACCESSES, *(_RARER_ACCESSES if of.traits <= {"shared"} else ())):
        yield from (step.at({0: page}) for page in _pages_to_access(of))
    if of.form[2] == "small":
        yield Step("parent", "collapse")


def _reasons(crossing: Crossing) -> Iterator[Hashable]:
    of, step = crossing.of, crossing.step
    form, traits = _rough_form(of)
    path = step.operation.name, crossing.effect, crossing.answers
    if step.verb in _PREPARING or (of.traits & _ADVICE and step.verb != "fork"):
        return
    if step.verb == "call":
        yield from (("call", form, of.promises, step.how), ("call", form[2], traits, step.how))
    elif crossing.effect == "any":
        yield "access", form, traits, step
    elif of.own or of.beside:
        if _is_telling_batch(crossing):
            yield "batch", form, of.own, of.beside, of.first, step.operation.name
    else:
        # Whether a page is clean decides what becomes of it in these steps, whoever else has it.
        is_dropping = "clean" in traits and step.verb in ("lazyfree", "swapout", "merge")
        if (_is_simple(of) or is_dropping) and not step.operation.faults:
            yield "trait", form, traits, step.operation.name
        # Whichever way a step goes, it must keep each promise.
        if len(of.promises) <= 1 or step.operation.name in _LIFTING:
            yield "promise", form, of.promises, path
        # And it must tell a mirror.
        if not of.promises and (mirrors := traits & _MIRRORS):
            yield "mirror", form, mirrors, step.operation.name, crossing.effect
        if not of.promises and step.operation.faults:
            yield "path", of.form, path


def _is_telling_batch(crossing: Crossing) -> bool:
    """Whether the step takes both entries, and they differ in one trait, or else in a trait and a promise."""
    of, step = crossing.of, crossing.step
    unlike = of.own | of.beside
    circumstances = unlike - {"lazy", "rewritten", "soft-clean", "soft-dirty", "tracked"}
    is_one_trait = len(circumstances) + (unlike != circumstances) == 1
    walks = step.operation.every_page or step.operation.huge or step.verb in ("split", "reclaim")
    return (
        (walks or (step.verb in ("touch", "read", "numa", "pin") and is_one_trait and not step.write))
        and not unlike & (_OF_MAPPINGS | _WEAK)
        and (
            len(circumstances) <= 1 or circumstances <= {"shared", "once shared", "foreign reference", "gone"}
        )
        and len(_rough_form(of)[1]) == len(of.traits)
    )
