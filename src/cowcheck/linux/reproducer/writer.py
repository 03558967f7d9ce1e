"""Writes a scenario's steps as calls to the parts in kernel/reproducer.c."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from cowcheck.core.errors import BadInput, Location
from cowcheck.linux.conform import program
from cowcheck.linux.reproducer import parts
from cowcheck.linux.reproducer.oracle import Oracle, consult
from cowcheck.systems.cow.calls import CALLS
from cowcheck.systems.cow.scenario import BLOCK, PMD_MAPPED, Scenario, Step
from cowcheck.systems.cow.variants import VARIANTS

# A reference has one page to read from, and each read takes up to two words of it.
_MAX_READS = 250
# What a pipe holds.
_MAX_TRANSIENT = 16
_HEAD = """\
// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A reproducer, which cowcheck wrote from {source}. The steps are in main(), at the end.
 *
 *	cc -O2 -o reproducer {stem}.c && ./reproducer
 *
 * It compares each value that is read with what it would be if fork copied everything at once.
 * It prints TAP, and exits with 0 if all is right, 1 if not, and 4 if the machine lacks something.
 * Some steps need root.{settings}
 */"""
_KEEP_HUGE_ZERO = ("track whole", "untrack whole", "protect ro huge", "to_device whole")
# With the file to map.
_FLAGS = {
    "anon": "PRIVATE_ANON, -1",
    "zero": "PRIVATE_ANON, -1",
    "file": "MAP_PRIVATE, scratch_file",
    "shared": "MAP_SHARED, scratch_file",
    "droppable": "DROPPABLE_ANON, -1",
    "hugetlb": "PRIVATE_ANON | MAP_HUGETLB, -1",
}
_SPLIT = "DO(split_folio(getpid(), address_of({page})))"
# {page} is the page's number, and {range} that with a length. A whole large folio starts with its block.
_CALLS = {
    "fork": "fork_as({name})",
    "unmap": "DO(unmap({range}))",
    **dict.fromkeys(("unmap all", "exit"), "DO(unmap(0, PAGES * STRIDE))"),
    "mprotect": "DO(protect({range}, PROT_READ)); DO(protect({range}, READ_WRITE))",
    "protect ro": "DO(protect({range}, PROT_READ))",
    "protect rw": "DO(protect({range}, READ_WRITE))",
    **dict.fromkeys(("touch", "fault write"), "touch({page})"),
    "force": "DO(force({page}, {value}))",
    **dict.fromkeys(("unshare", "fault unshare"), "unshare_page({page})"),
    **dict.fromkeys(("fault read", "fault absent"), "load({page})"),
    "split": _SPLIT,
    **dict.fromkeys(("swapout", "swapout cached", "reclaim"), "page_out({range})"),
    **dict.fromkeys(("migrate", "migrate start"), "migrate({page})"),
    "migrate finish": "",
    "merge": "merge({page})",
    "dontneed": "DO(discard({page}))",
    **{name: f"DO(advise({{range}}, MADV_{name.upper()}))" for name in ("dontfork", "dofork", "wipeonfork")},
    "lazyfree": "DO(advise({range}, MADV_FREE))",
    "supply": "DO(supply({page}, {value}))",
    "remap": "DO(remap({page}, {target}))",
    "move": "move_page({page}, {target})",
    "remap whole": "DO(remap_block({page}))",
    "move whole": "move_whole({page})",
    "roundtrip remap": "DO(on_each_vma(remap_and_back, 0))",
    "roundtrip move": "DO(on_each_vma(move_and_back, 0))",
    "dontneed all": "DO(on_each_vma(advise, MADV_DONTNEED))",
    "lazyfree all": "DO(on_each_vma(advise, MADV_FREE))",
    "protect ro all": "DO(on_each_vma(protect, PROT_READ))",
    "protect rw all": "DO(on_each_vma(protect, READ_WRITE))",
    "track all": "DO(on_each_vma(track, {style}))",
    "untrack all": "DO(on_each_vma(stop_tracking, 0))",
    "track": "DO(track({range}, {style}))",
    "untrack": "DO(untrack({range}))",
    "track soft": "clear_soft_dirty()",
    "scan": 'need(!track_by_scan({page}), "PAGEMAP_SCAN")',
    "truncate": "DO(truncate_file())",
    "to_device": "DO(send_to_device({range}, 0))",
    "to_device all": "DO(on_each_vma(send_to_device, 0))",
    "device_exclusive": "DO(cede({page}))",
    "collapse": 'need(collapse() != EINVAL, "MADV_COLLAPSE")',
    **{f"call {each.name}": f"HARMLESS(call_{each.name}({{page}}))" for each in CALLS if each.has_reproducer},
}
# For each kind of reference, how it is made ready, taken, read, written and let go.
_REFERENCES = {
    "get ro": ("open_pipe({name})", "get({name}, {page})", "read_pipe({name})", "", "empty_pipe({name})"),
    "get rw": (
        "open_pipe({name})",
        "touch({page}); get({name}, {page})",
        "read_pipe({name})",
        "",
        "empty_pipe({name})",
    ),
    "pin ro": (
        "",
        "pin_read_only({name}, {owner}, {page})",
        "read_pinned({name})",
        "",
        "unpin_read_only({name})",
    ),
    "pin rw": (
        "open_ring({name})",
        "pin_writable({name}, {page})",
        "read_ring({name}, {page})",
        "write_ring({name}, {page}, {value})",
        "unpin_writable({name})",
    ),
}


def write(scenarios: Sequence[Scenario], timeout: float) -> list[tuple[str, str]]:
    """The name and the text of a file for each."""
    for refusal in filter(None, map(obstacle, scenarios)):
        raise refusal
    return [_file(*each) for each in zip(scenarios, consult(scenarios, timeout), strict=True)]


def _file(scenario: Scenario, oracle: Oracle) -> tuple[str, str]:
    source = re.sub(r"[^A-Za-z0-9_.-]", "_", Path(scenario.name).name)
    stem = Path(source).stem.lstrip(".-") or "reproducer"
    steps = _Steps(scenario, oracle)
    main = steps.main()
    head = _HEAD.format(
        source=source, stem=stem, settings="".join(f"\n *\t{each}" for each in setup(scenario))
    )
    return f"{stem}.c", f"{head}\n\n{parts.around(steps.names(), main)}\n"


def setup(scenario: Scenario) -> list[str]:
    """The commands that its variants need first."""
    return [
        f"echo {value} >{path}" for each in scenario.variants for path, (value, _) in each.settings.items()
    ]


def _refusal(scenario: Scenario, step: Step, why: str) -> BadInput:
    return BadInput(f"a reproducer cannot take the step '{step}': {why}", Location(scenario.name, step.line))


def _kind(taking: Step) -> str:
    return f"{taking.verb} {'rw' if taking.write else 'ro'}"


def _plain_name(step: Step) -> str:
    name = step.operation.name
    return name if name in _CALLS else name.replace(" whole", "").removesuffix(" huge")


def _why_not(step: Step, writers: set[str]) -> str:
    if step.verb in ("pin", "get"):
        if step.verb == "get" and step.name in writers:
            return "no system call keeps a plain reference and later writes through it"
        if step.longterm and not step.write:
            return "no system call takes a long-term pin that is read-only"
    elif step.verb not in ("read", "write", "release", "map") and _plain_name(step) not in _CALLS:
        return "no system call does just that"
    for noise in step.noise:
        if noise.kind != "transient" or step.by_reference or step.operation.every_page:
            return f"no system call makes the noise '{noise}' there"
        if noise.count > _MAX_TRANSIENT or noise.page not in (None, step.page):
            return f"a pipe holds up to {_MAX_TRANSIENT} transient references, to the step's own page"
    return ""


def obstacle(scenario: Scenario) -> BadInput | None:
    """The first step that no system call can take, whatever the state of its page."""
    for variant in (each for each in scenario.variants if not each.has_reproducer):
        return BadInput(f"a reproducer cannot have the variant {variant.name}", Location(scenario.name))
    pauses = [(index, "by system calls, a migration cannot be paused") for index in program.pauses(scenario)]
    stop, why = min([program.obstacle(scenario), *pauses])
    writers = {step.actor for step in scenario.steps if step.verb == "write"}
    reads: Counter[str] = Counter()
    for index, step in enumerate(scenario.steps):
        reads[step.actor] += step.by_reference and step.verb == "read"
        if reads[step.actor] > _MAX_READS:
            return _refusal(scenario, step, f"a reference can be read {_MAX_READS} times")
        if reason := why if index == stop else _why_not(step, writers):
            return _refusal(scenario, step, reason)
    return None


def _string(text: str) -> str:
    return '"' + "".join(chr(byte) if byte < 127 else f"\\{byte:03o}" for byte in text.encode()) + '"'


def _identifiers(kind: str, names: list[str]) -> dict[str, str]:
    """A name that C would not take as it is gets its number too, which keeps it apart from the others."""
    return {
        name: f"{kind}_{name.upper()}"
        if re.fullmatch("[a-z0-9]+", name)
        else f"{kind}_{number}_{re.sub('[^a-z0-9]', '_', name).upper()}"
        for number, name in enumerate(names, 1)
    }


class _Steps:
    def __init__(self, scenario: Scenario, oracle: Oracle) -> None:
        self.scenario, self.oracle = scenario, oracle
        self.processes = _identifiers("PROCESS", scenario.processes)
        self.references = _identifiers("REFERENCE", scenario.references)
        self.takings = {step.name: step for step in scenario.steps if step.verb in ("pin", "get")}
        self.is_noisy = any(step.noise for step in scenario.steps)
        self.tracks = any(step.verb in ("track", "scan") for step in scenario.steps)
        self.tests = 0

    def names(self) -> str:
        """Call this after `main`, which counts the tests."""
        references = [*self.references.values(), *(["TRANSIENT"] if self.is_noisy else [])]
        lines = [
            "/* The tester maps none of the pages. It uses the references, as a device would. */",
            f"enum {{ {', '.join(['TESTER', *self.processes.values(), 'PROCESSES'])} }};",
            *([f"enum {{ {', '.join([*references, 'REFERENCES'])} }};"] if references else []),
            f"#define TESTS {self.tests}",
            f"#define VARIANTS {_string(' '.join(each.name for each in self.scenario.variants))}",
            f"#define STRIDE {'HUGE' if self.scenario.memory == 'hugetlb' else 'PAGE'}",
        ]
        return "\n".join(lines)

    def main(self) -> str:
        scenario = self.scenario
        forked = {step.name for step in scenario.steps}
        opening = [
            _REFERENCES[_kind(step)][0].format(name=self.references[name])
            for name, step in self.takings.items()
        ]
        lines = ["set_up();", *(f"{call};" for call in opening if call)]
        lines += ["open_pipe(TRANSIENT);"] if self.is_noisy else []
        for name in scenario.processes:
            if name not in forked:
                lines += _turn("TESTER", f"starting {name}", f"fork_as({self.processes[name]})")
        lines += [*_turn(self.processes["parent"], f"memory {scenario.memory}", self._first_pages()), ""]
        for index, step in enumerate(scenario.steps):
            lines += self._step(index, step)
        for name, page in self.oracle.recorded():
            self.tests += 1
            lines += _turn(self.processes[name], f"{name} has written page {page}", f"expect_record({page})")
        for name, page in self.oracle.untracked():
            self.tests += 1
            lines += _turn(
                self.processes[name], f"{name} does not track page {page}", f"expect_no_mark({page})"
            )
        lines += ["", *_turn("TESTER", "the end", "finish()"), "pause();"]
        return "\n".join(["int main(void)", "{", *(f"\t{line}".rstrip() for line in lines), "}"])

    def _first_pages(self) -> str:
        memory, pages = self.scenario.memory, self.scenario.first_pages
        if memory in PMD_MAPPED:
            return f"map_thp({str(memory == 'thp').lower()})"
        if memory == "mthp":
            return "map_mthp()"
        if memory == "hugetlb":
            ranges = [f"{page}, HUGE" for page in pages]
        else:
            fills_block = self.scenario.is_huge or VARIANTS["spacious"] in self.scenario.variants
            ranges = ["0, HUGE" if fills_block else f"0, {pages[-1] + 1} * PAGE"]
        touched = [] if VARIANTS["untouched"] in self.scenario.variants else pages
        mappings = (f"DO(map({each}, {_FLAGS[memory]}))" for each in ranges)
        return "; ".join([*mappings, *(_populate(memory, page) for page in touched)])

    def _step(self, index: int, step: Step) -> list[str]:
        label = f"line {step.line}: {step}"
        if step.by_reference:
            return _turn("TESTER", label, self._use(index, step) if self.oracle.is_held(index) else "")
        actor = self.processes[step.actor]
        transient = step.noise_on(step.page).get("transient", 0)
        first = self.scenario.preparing(step)
        hiding = [actor, *filter(None, [self.processes.get(step.name)])] if "hide" in first else []
        return [
            *_turn(actor, label, "; ".join(f"HARMLESS({call}({step.page}))" for call in first)),
            *_turn(actor, label, "; ".join([f"get(TRANSIENT, {step.page})"] * transient)),
            *_turn(
                "TESTER" if step.verb == "pin" and not step.write else actor, label, self._call(index, step)
            ),
            *_turn(actor, label, "empty_pipe(TRANSIENT)" if transient else ""),
            *(line for process in hiding for line in _turn(process, label, "reveal()")),
        ]

    def _expect(self, index: int, value: str) -> str:
        self.tests += 1
        return f"EXPECT({value}, {', '.join(map(str, self.oracle.right_values(index)))})"

    def _use(self, index: int, step: Step) -> str:
        *_, reading, writing, release = _REFERENCES[_kind(self.takings[step.actor])]
        call = {"read": reading, "write": writing, "release": release}[step.verb]
        call = call.format(name=self.references[step.actor], page=step.page, value=step.value)
        return self._expect(index, call) if step.verb == "read" else call

    def _call(self, index: int, step: Step) -> str:
        if step.verb == "read":
            return self._expect(index, f"load({step.page})")
        if step.verb == "write":
            self.tests += 1
            return f"store{'_tracked' if self.tracks else ''}({step.page}, {step.value})"
        if step.verb == "map":
            return f"DO(map({step.page}, PAGE, {_FLAGS[step.how]})); {_populate(step.how, step.page)}"
        if self._does_nothing(index, step):
            return ""
        call = _REFERENCES[_kind(step)][1] if step.verb in ("pin", "get") else _CALLS[_plain_name(step)]
        return (self._preparation(index, step) + call).format(
            name=(self.processes | self.references).get(step.name),
            owner=self.processes[step.actor],
            page=step.page,
            range=self._range(index, step),
            value=step.value,
            target=step.target,
            style=step.style.upper() or "PLAIN",
        )

    def _does_nothing(self, index: int, step: Step) -> bool:
        """The system call would only fail."""
        if step.verb == "force":
            return self.oracle.is_refused(index) and self.oracle.mapping(index)["backing"] == "shared"
        if step.verb == "supply":
            return self.oracle.mapping(index)["backing"] in ("file", "shared")
        if step.verb == "reclaim":
            return not self.oracle.did(index, ("reclaim", "kept"))
        if step.verb in ("scan", "truncate"):
            return self.oracle.did(index, ("skip", ""))
        if step.verb == "split":
            return not self.oracle.folio_share(index)
        return step.takes_write_fault and self.oracle.is_refused(index)

    def _preparation(self, index: int, step: Step) -> str:
        if step.verb in ("swapout", "reclaim") and self.oracle.is_shared(index):
            raise _refusal(self.scenario, step, "MADV_PAGEOUT passes over a page that has another mapping")
        if step.verb == "to_device" and self.oracle.has_merged(index):
            raise _refusal(self.scenario, step, "Linux can crash once a KSM page is on a device")
        if step.verb == "migrate" and step.how in ("", "start") and self.oracle.folio_share(index):
            return f"{_SPLIT}; "
        # When the kernel writes for the process, userfaultfd can only make the call fail.
        return "DO(untrack({range})); " if self.oracle.did(index, ("write_fault", "noticed")) else ""

    def _range(self, index: int, step: Step) -> str:
        is_whole = step.how.endswith("huge") or ("whole" in step.how and not step.moves_block)
        share = self.oracle.folio_share(index) if is_whole or step.verb == "reclaim" else 0
        if 0 < share < 1:
            raise _refusal(self.scenario, step, "the process maps only a part of the large folio")
        if share or (step.operation.name in _KEEP_HUGE_ZERO and self.oracle.is_huge_entry(index)):
            return f"{step.page - step.page % BLOCK}, {'MTHP' if self.scenario.memory == 'mthp' else 'HUGE'}"
        is_hugetlb = not step.operation.every_page and self.oracle.mapping(index)["backing"] == "hugetlb"
        return f"{step.page}, {'HUGE' if is_hugetlb else 'PAGE'}"


def _populate(memory: str, page: int) -> str:
    return f"filled(address_of({page}), 0)" if memory in ("anon", "hugetlb", "droppable") else f"load({page})"


def _turn(process: str, label: str, calls: str) -> list[str]:
    statements = [f"\t{call};" for call in calls.split("; ") if call]
    test = f"if (turn({process}, {_string(label)}))"
    return (
        [f"{test} {{", *statements, "}"] if len(statements) > 1 else [test, *statements] if statements else []
    )
