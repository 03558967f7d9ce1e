"""What an extension imports: the shipped systems, and the words in which they are written."""

from cowcheck.engines.z3.logic import BOOL, INT, Domain, Expr, all_of, any_of, bits, ite
from cowcheck.engines.z3.sorts import L, Line, P, Page, Proc, Q, Value, X, Y, Z
from cowcheck.engines.z3.system import Lemma, Scalar, Table, action
from cowcheck.smt.cowlight.hardware import C, Core, W, Word
from cowcheck.smt.cowlight.replication import Replication
from cowcheck.smt.cowlight.timing import R, Run, S, Timing
from cowcheck.smt.lelantus.caches import Caches
from cowcheck.smt.lelantus.chains import Chains
from cowcheck.smt.lelantus.counters import Counters
from cowcheck.smt.lelantus.kernel import Address
from cowcheck.smt.lelantus.layout import CounterBlock
from cowcheck.smt.lelantus.page import OnePage
from cowcheck.smt.lelantus.reclamation import Reclamation
from cowcheck.smt.lelantus.writes import Writes

__all__ = [  # noqa: RUF022
    # Systems.
    "Chains", "Counters", "CounterBlock", "Caches", "Reclamation", "Writes", "OnePage",
    "Replication", "Timing",
    # State and steps.
    "Scalar", "Table", "action", "Lemma",
    # Sorts.
    "BOOL", "INT", "bits", "Domain", "Address", "Core", "Line", "Page", "Proc", "Run", "Value", "Word",
    # Formulas, and the variables that stand for every element.
    "Expr", "all_of", "any_of", "ite", "C", "L", "P", "Q", "R", "S", "W", "X", "Y", "Z",
]  # fmt: skip
