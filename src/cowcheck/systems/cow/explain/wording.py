"""The steps and states of the spec, in kernel words."""

from cowcheck.core.model import Design
from cowcheck.systems.cow import operations
from cowcheck.systems.cow.explain.cast import Cast
from cowcheck.systems.cow.state import Record, State

_MEMORY = {
    "anon": "anonymous memory that it has written",
    "zero": "anonymous memory that it has only read",
    "file": "a file, privately",
    "shared": "a file, shared",
    "thp": "a transparent huge page",
    "hugetlb": "a hugetlb page",
}
_FAULT_EFFECTS = {
    "reused": "reuses {old}",
    "copied": "copies {old} to {new}",
    "copied needlessly": "copies {old} to {new}, though nobody else has it",
    "split": "splits the huge PMD",
}
_NOISE = {
    "transient": "{} transient reference(s)",
    "contended": "a contended page lock",
    "false_pin": 'a false "maybe pinned"',
    "false_share": 'a false "maybe shared"',
    "clean": "a clean PTE",
}


def step(cast: Cast, before: State, after: State) -> str:
    """What the actor did, to follow its name."""
    op, by, other, effect = (after.last[key] for key in ("op", "by", "other", "effect"))
    old, new = (
        cast.frame(state.holders[by]["frame"]) if by in state.holders else "" for state in (before, after)
    )
    fault = _FAULT_EFFECTS.get(effect, "").format(old=old, new=new)
    says = operations.recorded("map" if op == "start" else op, effect).says
    text = (says.get(effect) or says[""]).format(
        old=old,
        new=new,
        fault=fault,
        effect=effect,
        memory=_MEMORY.get(effect),
        other=cast.actor(other) if other else "",
        value=after.sees(by) if by in after.holders else "",
        reference=f"a {reference(after.ref[other])}" if other in after.ref else "",
    )
    return f"{text}, after an unshare fault that {fault}" if fault and op in ("pin", "get") else text


def reference(ref: Record) -> str:
    kind = "pin" if ref["kind"] == "pin" else "plain reference"
    return f"{'writable' if ref['write'] else 'read-only'} {kind}"


def holding(held: Record) -> str:
    """How an entry or a reference holds its page."""
    if held["kind"] in ("pin", "get"):
        return reference(held) + (" that may go stale" if held["waived"] else "")
    if held["kind"] != "present":
        return f"{'exclusive ' * held['exclusive']}{held['kind']} entry"
    access = "writable" if held["writable"] else "read-only"
    return f"{'shared ' * held['shared']}{access} {'PMD' if held['pmd'] else 'PTE'}"


def flags(frame: Record) -> str:
    said = {
        "exclusive": frame["exclusive"],
        "not exclusive": frame["kind"] == "anon" and not frame["exclusive"],
        "KSM": frame["kind"] == "ksm",
        "in a large folio": frame["size"] == "thp",
        "hugetlb": frame["size"] == "hugetlb",
        "in the swap cache": frame["swap"] == "cached",
        "on disk": frame["swap"] == "disk",
    }
    return ", ".join([f"holds {frame['data']}", *(word for word, true in said.items() if true)])


def changes(cast: Cast, before: State | None, after: State) -> list[str]:
    lines = []
    old_holders = before.holders if before else {}
    for number in sorted(old_holders | after.holders):
        if (held := after.holders.get(number)) != old_holders.get(number):
            now = f"{holding(held)} -> {cast.frame(held['frame'])}" if held else "gone"
            lines.append(f"{cast.holder(number)}: {now}")
    for number, frame in after.frame.items():
        if frame != before.frame[number] if before else after.holders_of(number):
            lines.append(f"{cast.frame(number)}: {'freed' if frame['kind'] == 'free' else flags(frame)}")
    return lines


def decisions(design: Design, cast: Cast, state: State) -> list[str]:
    """Each rule's answer with the values that it read. The extra rules are left out where they are off."""
    lines = []
    order = ["break_cow_on_read", "unshare_on_read_pin", "unshare_on_read_get", *design.rules]
    for decision in sorted(state.decisions, key=lambda made: (order.index(made["rule"]), made["at"])):
        name, page = decision["rule"], decision["page"]
        if design.rules[name].expr is False and name in ("break_cow_on_read", "precopy_next", "may_go_stale"):
            continue
        read = ", ".join(f"{field}={int(page[field])}" for field in design.rules[name].fields)
        noise = " and ".join(
            _NOISE[kind].format(amount) for kind, amount in decision["noise"].items() if amount
        )
        about = f" for {cast.holder(decision['at'])}" if len(cast.pages) > 1 else ""
        line = f"{name} says {'yes' if decision['answer'] else 'no'}{about}"
        lines.append(line + (f", on {read}" if read else "") + (f", with {noise}" if noise else ""))
    return lines


def picture(cast: Cast, state: State) -> dict[str, list[dict[str, str]]]:
    holders = [
        {
            "name": cast.holder(number),
            "kind": "mapping" if number in state.pte else "reference",
            "origin": cast.origins.get(number, ""),
            "label": holding(held),
            "access": "write"
            if held["kind"] != "migration" and held.get("writable", held.get("write"))
            else "read",
            "frame": cast.frame(held["frame"]),
        }
        for number, held in state.holders.items()
    ]
    frames = [
        {"name": cast.frame(number), "label": flags(frame)}
        for number, frame in state.frame.items()
        if state.holders_of(number) or frame["kind"] in ("anon", "ksm")
    ]
    return {"holders": holders, "frames": frames}
