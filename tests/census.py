"""A search that lists what it met: its states that have one part, and the decisions of its rules."""

from dataclasses import replace

from support import TIMEOUT, query

from cowcheck.engines.tla import tlc
from cowcheck.systems.cow import translate
from cowcheck.systems.cow.search import interpreted, plan

CENSUS = r"""
ASSUME TLCSet(4, {})
Counted == OneValue /\ OnePart => PrintT(ToString([part |-> 1]))
Noted == \A d \in last'.decisions :
    LET asked == <<d.rule, d.page, d.answer>> IN IsNew(4, asked) => PrintT(ToString([asked |-> asked]))
CensusNext == Excused(STEP) /\ Met = {} /\ Noted
"""


def census(design, space, sort_processes=True):
    name = plan.module_name(design)
    files = interpreted.files(query(design, replace(space, focused=True), except_known=True))
    added = CENSUS.replace("STEP", "Focused" if space.focused else "Next")
    files[f"{name}.tla"] = files[f"{name}.tla"].replace("=" * 77, added + "=" * 77)
    files[f"{name}.cfg"] = files[f"{name}.cfg"].replace("NEXT Searched", "NEXT CensusNext") + "    Counted\n"
    if not sort_processes:
        files[f"{name}.cfg"] = files[f"{name}.cfg"].replace("Order <- SortedOrder", "")
    outcome = tlc.run(files, name, timeout=8 * TIMEOUT)
    assert outcome.finished, outcome.failure or outcome.violated
    asked = (printed["asked"] for printed in outcome.printed if "asked" in printed)
    # A rule that reads the first gets both values as noise. The view hides the second unless that matters.
    unsaid = ["has_pinned", *([] if translate.vmas_matter(design, space.features) else ["file"])]
    decisions = {
        (rule, frozenset(item for item in page.items() if item[0] not in unsaid), answer)
        for rule, page, answer in asked
        # The constant "no" of a design that never precopies decides nothing.
        if rule != "precopy_next" or design.precopies
    }
    return outcome.states, sum("part" in printed for printed in outcome.printed), decisions
