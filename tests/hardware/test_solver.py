"""Z3 is asked from a thread, and may be used by only one at a time."""

import _thread
import weakref

import z3

from cowcheck.engines.z3.solver import Deadline, Solver


def test_the_thread_has_nothing_of_z3_left_to_free_after_its_answer(monkeypatch):
    lingering, start = [], _thread.start_new_thread
    monkeypatch.setattr(_thread, "start_new_thread", lambda *call: (lingering.append(call), start(*call)))
    solver, term = Solver(Deadline(60)), z3.Bool("asked")
    assert solver.allows(term)
    left = [weakref.ref(solver), weakref.ref(term)]
    del solver, term
    assert lingering
    assert [each() for each in left] == [None, None]
