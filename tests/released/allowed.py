"""Where today's answer may differ from the release's, and why. Any other difference is a break."""

from released import golden

# Lists that may gain items.
GROWING = {
    "list-designs": ["output.0.designs"],
    "list-properties": ["output.0.properties"],
    "list-claims": ["output.0.claims"],
    "list-scenarios": ["output.0.scenarios"],
    # The Linux designs have more features, and the properties that come with them.
    "show-design": ["output.0.features", "output.0.properties"],
    # The specs are split into more modules than they were.
    "export-kernel": ["output.0.files"],
    # `cowlight` now merges pages, its waits have a caveat of their own, and it has `read_only_traps`.
    "check-hardware-holds": ["output.0.never_fired", "output.0.caveats", "output.0.properties"],
    "check-hardware": ["output.0.properties"],
    # The release missed some costs, such as the copy that a read-only pin makes. Its rows remain.
    "diff-costlier": ["output.0.costs"],
    # Notes are prose for people. The released ones remain.
    "diff-still-violated": ["output.0.notes"],
    "diff-known-issue": ["output.0.notes"],
    # The release proved a mutant that unshares for ever. It is now among the unsafe: see proof/test_use.py.
    "mutate": ["output.0.unsafe"],
    # The hang is now labelled as an illustration.
    "check-liveness": ["output.0.caveats"],
    # The release printed nothing for bad input; now there is an object with `error`.
    "check-unknown-design": ["output"],
    "check-unknown-flag": ["output"],
    "show-bad-design": ["output"],
}

# Values that keep only their type.
FREE = {
    # This line lists the features that were not explored, and there are more.
    "check-holds": ["output.0.caveats.3"],
    # A pin adds 1 to a large folio's refcount, and not 1024. A huge entry can also be unmapped whole.
    "check-large-folio": [
        "output.0.*states",
        "trace.states.[24].last.decisions.*.refcount.*",
        "trace.states.4.#meta.cowcheck.decisions.0",
    ],
    # How many states a search has seen when it meets a violation depends on the order of the steps.
    # And the one proved mutant was the one that unshares for ever.
    "mutate": ["output.0.unsafe.0.*states", "output.0.proved"],
    # These rules lacked guards that Linux has.
    "show-design": ["output.0.rules.merge_on_ksm", "output.0.rules.unmap_on_swap"],
    # Which of the shortest runs is found is up to Z3's version. The length and the keys are not.
    "check-hardware": ["trace.states.?.[!#]*", "trace.states.?.#meta.cowcheck.*"],
    # CoWLight's `terminates` was described by a tautology, and now rules out deadlock.
    "list-properties": ["output.0.properties.28.description"],
    # `prove/outside-the-theorem` said that plain references and large folios are not covered. They are.
    "list-claims": ["output.0.claims.158.description"],
    # Linux's violations are now declared, and diff looks past those. They used to hide every new one.
    # Past them, both designs are proved.
    "diff-known-issue": ["output.0.verdicts.coherence.*", "output.0.still_violated", "output.0.proof.*"],
    # The size of the tour follows the model. That none disagreed or went unplayed is pinned.
    "conform": ["output.0.agreed"],
    # These are counts of what racing threads and a disk happened to do.
    "selftest": [
        "output.0.aggregator.?.exclusive",
        "output.0.aggregator.?.shared",
        "output.0.direct_io.?.trials",
    ],
}


def breaks(name, today):
    # A trace may gain variables, as an object may gain keys.
    growing = ["trace.vars", *GROWING.get(name, ())]
    return golden.breaks(golden.read(f"answers/{name}"), today, growing=growing, free=FREE.get(name, ()))
