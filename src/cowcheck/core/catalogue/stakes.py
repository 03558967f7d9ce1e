"""What several obligations put at stake."""

from cowcheck.core.catalogue.properties import (
    DEFAULT_PROPERTIES,
    DENIED,
    FORBIDDEN,
    LOST,
    OF_REFERENCES,
    UNNOTICED,
)
from cowcheck.core.catalogue.records import Stakes, breaks

REFERENCES, MARKS, PERMISSION = breaks(*OF_REFERENCES), breaks(UNNOTICED), breaks(FORBIDDEN)
SOFT = breaks(UNNOTICED, LOST)
ADVICE, COPIES = breaks("no_ignored_advice"), breaks("no_needless_copy")
# An entry gets a write bit that it should not have.
TRACKED: Stakes = {"uffd_wp": (UNNOTICED,), "soft_clean": (UNNOTICED, LOST)}
OPENED: Stakes = {"!may_write": (FORBIDDEN,), **TRACKED}
EITHER_WAY: Stakes = {"may_write": (DENIED,), "!may_write": (FORBIDDEN,)}
# With one mapping, the other holder is a read-only reference that may go stale.
REUSED: Stakes = {
    "!unshared": ("inv4", "cop", "isolation"),
    "ksm || mapcount + swapcount > 1 || unshared": DEFAULT_PROPERTIES,
}
