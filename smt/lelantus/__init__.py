"""Lelantus: Fine-Granularity Copy-On-Write Operations for Secure Non-Volatile Memories."""

from cowcheck.engines.z3.model import HardwareModel
from cowcheck.smt.lelantus.caches import Caches
from cowcheck.smt.lelantus.chains import Chains
from cowcheck.smt.lelantus.counters import Counters
from cowcheck.smt.lelantus.layout import CounterBlock
from cowcheck.smt.lelantus.links import ChainsToPage, CountersToBlock, CountersToPage
from cowcheck.smt.lelantus.options import LelantusOptions
from cowcheck.smt.lelantus.page import OnePage
from cowcheck.smt.lelantus.reclamation import Reclamation
from cowcheck.smt.lelantus.writes import Writes

MODEL = HardwareModel(
    "lelantus",
    LelantusOptions,
    systems=[CounterBlock, Caches, Counters, Chains, Reclamation, Writes, OnePage],
    properties={
        "reads": "every read returns the eager copy's value",
        "acyclic": "every copy chain ends",
        "live_sources": "no copy chain reaches a freed page",
        "fresh_pads": "no one-time pad is used twice",
        "layout": "the counters fit their fields, and the fields fit the 512-bit block",
        "write_bound": "a copy costs only its write-backs, one fill of each other line, and rare overflows",
        "saves_writes": "a lazy copy never costs more line writes than an eager one",
    },
    caveats=[
        "each kernel operation, with the commands that it sends, is atomic",
        "no proof links the caches, or the count of writes, to the chains and the counters",
        "the key changes before a major counter wraps",
    ],
    on_request=["write_bound", "saves_writes"],
    links=[ChainsToPage, CountersToPage, CountersToBlock],
)
