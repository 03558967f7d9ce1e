"""What several obligations put at stake."""

from cowcheck.core.catalogue.properties import DEFAULT_PROPERTIES, DENIED, FORBIDDEN, OF_REFERENCES, UNNOTICED
from cowcheck.core.catalogue.records import Stakes, breaks

REFERENCES, MARKS, PERMISSION = breaks(*OF_REFERENCES), breaks(UNNOTICED), breaks(FORBIDDEN)
ADVICE, COPIES = breaks("no_ignored_advice"), breaks("no_needless_copy")
# An entry gets a write bit that it should not have.
OPENED: Stakes = {"!may_write": (FORBIDDEN,), "uffd_wp || soft_clean": (UNNOTICED,)}
EITHER_WAY: Stakes = {"may_write": (DENIED,), "!may_write": (FORBIDDEN,)}
# With one mapping, the other holder is a read-only reference that may go stale.
REUSED: Stakes = {
    "!unshared": ("inv4", "cop", "isolation"),
    "ksm || mapcount + swapcount > 1 || unshared": DEFAULT_PROPERTIES,
}
