"""Every way in which a litmus test can end, by herd7 and by our search."""

import re
from typing import NamedTuple

from support import TIMEOUT

from cowcheck.core.model import Request
from cowcheck.engines.tla import tlc
from cowcheck.engines.tla.values import function
from cowcheck.host import process
from cowcheck.questions import design as designs
from cowcheck.questions import verify
from cowcheck.systems import registry

_LISTING = """
Outcomes == Counts /\\ Real => PrintT(ToString([regs |-> LastRegisters, memory |-> LastMemory]))
Races == Reported("race") \\/ NoDataRace \\/ ~Report("race")
===="""


class Outcomes(NamedTuple):
    # Each is a set of pairs such as ("1:r0", "2") and ("p", "x").
    ends: set[frozenset[tuple[str, str]]]
    racy: bool

    def agree_with(self, judge):
        """A test with a data race has no meaning, so there only the race counts."""
        return self.racy == judge.racy and (self.racy or self.ends == judge.ends)

    @property
    def names(self):
        return {name for end in self.ends for name, _ in end}


def of_herd(herd7, file):
    said = process.run([*herd7, file], timeout=TIMEOUT).output
    assert "\nObservation " in said, said
    count, *rest = said.partition("\nStates ")[2].splitlines()
    ends = {frozenset(re.findall(r"\[?([\w:]+)\]?=(-?\w+);", line)) for line in rest[: int(count)]}
    return Outcomes(ends, "Flag data-race" in said)


def of_ours(file, names, fault=("", "")):
    """From the exported search, in which `fault` replaces some text."""
    design = designs.load(file)
    program, files = registry.model(design.model).program, verify.export(design, Request(("exists",)))
    assert fault[0] in "".join(files.values())
    files = {name: text.replace(*fault) for name, text in files.items()}
    [root] = (name.removesuffix(".cfg") for name in files if name.endswith(".cfg"))
    files[f"{root}.tla"] = files[f"{root}.tla"].replace("\n====", _LISTING)
    invariants = "Outcomes Races" if "no_data_race" in design.properties else "Outcomes"
    files[f"{root}.cfg"] = re.sub(
        r"(?s)INVARIANTS.*NoteWhatFired", f"INVARIANTS {invariants}", files[f"{root}.cfg"]
    )
    outcome = tlc.run(files, root, timeout=TIMEOUT, brief=True)
    assert outcome.finished, outcome.failure

    def last(end, name):
        cpu, _, register = name.rpartition(":")
        value = function(end["regs"])[int(cpu)][register] if cpu else end["memory"][program.addresses[name]]
        return pointed[0] if (pointed := program.variable(value)) else str(value)

    ends = (printed for printed in outcome.printed if "regs" in printed)
    return Outcomes(
        {frozenset((name, last(end, name)) for name in names) for end in ends},
        any("race" in printed for printed in outcome.printed),
    )
