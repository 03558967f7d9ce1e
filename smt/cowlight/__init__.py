"""CoWLight: Hardware Assisted Copy-on-Write Fault Handling for Secure Deduplication."""

from cowcheck.engines.z3.model import HardwareModel
from cowcheck.smt.cowlight.link import ReplicationToTiming
from cowcheck.smt.cowlight.options import CowlightOptions
from cowcheck.smt.cowlight.replication import Replication
from cowcheck.smt.cowlight.timing import Timing

MODEL = HardwareModel(
    "cowlight",
    CowlightOptions,
    systems=[Replication, Timing],
    properties={
        "reads": "every load returns the eager copy's value",
        "loads_filled": "no load sees an unfilled line",
        "stores_survive": "no copy overwrites a store",
        "source_intact": "the source stays allocated, complete and read-only until the copy ends",
        "frames": "no frame is lost or given out twice",
        "terminates": "no wait deadlocks, and the steps that finish a fault cannot go on for ever",
        "read_only_traps": "a store to a read-only mapping always traps",
        "timing": "the latency class of a process's writes does not depend on other processes' pages",
    },
    caveats=["each kernel operation is atomic, and memory is sequentially consistent"],
    on_request=["timing"],
    links=[ReplicationToTiming],
)
