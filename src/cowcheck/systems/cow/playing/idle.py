"""Why a scenario's step did nothing. The spec decides that it did; this only finds the words."""

from collections.abc import Sequence

from cowcheck.systems.cow.scenario import Step
from cowcheck.systems.cow.state import State

_AWAY = {
    "swap": "the page is swapped out",
    "migration": "the page is being migrated",
    "absent": "the entry is empty",
    "device": "the page is on a device",
}
# These act on a mapping or its entry, whatever that leads to.
_ANY_ENTRY = (
    "protect", "force", "dontneed", "supply", "dontfork", "dofork", "wipeonfork", "untrack", "retrack",
    "swapoff", "scan", "call",
)  # fmt: skip
_ANONYMOUS_ONLY = ("swapout", "migrate", "merge", "numa", "lazyfree", "to_device", "device_exclusive")


def reason(step: Step, before: State, mapping: int, after: Sequence[State]) -> str:
    """`after` has the state after each action that the step took. Empty if the step did its work."""
    # Swap, migration and KSM split a large folio first, which is not what the step is for.
    own = [state for state in after if state.last["op"] != "split_folio" or step.verb == "split"]
    if step.verb == "to_device":
        own = [state for state in own if state.last["op"].startswith("to_device")]
    splits = [
        state for state in after if (state.last["op"], state.last["effect"]) == ("split_folio", "split")
    ]
    if not own:
        cause = _obstacle(step, [before, *splits][-1], mapping)
    elif own[-1].last["op"] == "write_fault" and own[-1].last["effect"] == "refused":
        cause = "the mapping is read-only"
    elif step.verb != "move" and all(state.last["effect"] == "refused" for state in own):
        cause = _refusal(own[0])
    elif step.operation.name in ("migrate", "migrate whole") and own[-1].last["effect"] == "aborted":
        cause = "a reference stops the migration"
    else:
        return ""
    return f"{cause}, though the large folio is split first" if splits else cause


def _refusal(state: State) -> str:
    refusing = [
        made["rule"] for made in state.decisions if not made["answer"] and "split_on_" not in made["rule"]
    ]
    if refusing:
        return f"{refusing[0]} says no"
    if state.last["op"] == "collapse":
        return "none of the entries is writable"
    if any(made["rule"] == "split_on_request" for made in state.decisions):
        return "a reference keeps the large folio from being split"
    return "another entry still names the swap slot"


def _obstacle(step: Step, state: State, mapping: int) -> str:
    if step.by_reference:
        return "the mirror has no page" if step.owner else "the reference was never taken"
    if step.verb == "exit":
        return "the process maps nothing"
    if step.verb in ("wipeonfork", "lazyfree") and state.vma[mapping]["backing"] != "anon":
        return "the mapping is not of anonymous memory"
    if step.operation.every_page or step.verb in _ANY_ENTRY:
        return step.operation.idle
    action, entry, page = step.operation.name, state.pte[mapping], state.page(mapping)
    if step.verb in ("wrprotect", "mprotect") and entry["shared"]:
        return "the mapping is shared, and the model protects only private ones"
    if action == "migrate finish":
        return "no migration of the page has started"
    if action == "evict":
        return _not_evicted(state, mapping)
    if not page or entry["kind"] in _AWAY:
        return _AWAY[entry["kind"]]
    if entry["ceded"]:
        return "the entry is exclusive to a device"
    if action in ("unshare", "fault unshare"):
        return "the entry is writable" if entry["writable"] else "no pin of this design unshares such a page"
    if action == "uncache" and page["swap"] != "cached":
        return "the page is not in the swap cache"
    if step.verb in _ANONYMOUS_ONLY and page["kind"] in ("zero", "file"):
        return f"it is {'the zero page' if page['kind'] == 'zero' else 'a file page'}, not an anonymous one"
    if step.verb in ("swapout", "merge", "numa", "to_device") and page["size"] == "hugetlb":
        return "it is a hugetlb page"
    if step.verb in ("swapout", "migrate", "merge", "split", "to_device") and page["size"] == "thp":
        return "a reference keeps the large folio from being split"
    return step.operation.idle


def _not_evicted(state: State, mapping: int) -> str:
    if state.pte[mapping]["kind"] != "swap":
        return "the entry is not swapped out"
    if not state.page(mapping):
        return "the page is only on disk already"
    return "another mapping or a reference still holds the page"
