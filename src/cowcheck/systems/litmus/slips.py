"""Refuses or warns of what is valid C, but would make a test hold only by a slip of the pen."""

import difflib
import re

from cowcheck.core.errors import BadInput, Location, warn
from cowcheck.systems.litmus import terms
from cowcheck.systems.litmus.ctype import VOID
from cowcheck.systems.litmus.flow import Flow
from cowcheck.systems.litmus.names import nearest, parameters, type_of, type_words
from cowcheck.systems.litmus.program import FRESH, Program, Thread
from cowcheck.systems.litmus.reader import THREAD
from cowcheck.systems.litmus.syntax import Node, tokens


def refuse(program: Program) -> None:
    source = program.source
    for function in source.tree.find_data("function"):
        name = tokens(function, "NAME")[0]
        # A call that an #if leaves out counts too.
        mentions = max(
            len(re.findall(rf"\b{name}\b", code, re.I)) for code in (source.written, source.macros.code)
        )
        if not THREAD.fullmatch(name.lower()) and mentions == 1 and _is_like_a_thread(program, function):
            cause = f"{name} never runs; name a thread P0, P1 and so on, or make a spare function `static`"
            raise BadInput(cause, source.where(name))
    for cpu, thread in enumerate(program.threads):
        _registers(program, cpu, thread)
    _warn_of_addresses(program)
    _warn_of_misspelt_variables(program)


def _is_like_a_thread(program: Program, function: Node) -> bool:
    if "static" in type_words(function):
        return False
    if not type_words(function) or re.match(r"(p|cpu|thread)_?\d", tokens(function, "NAME")[0], re.I):
        return True
    used = {str(name.children[0]) for name in function.find_data("name")}
    takes_pointers = all(tokens(each, "STAR") for each in parameters(function).values())
    return type_of(function) == VOID and takes_pointers and bool(used & set(program.addresses))


def _registers(program: Program, cpu: int, thread: Thread) -> None:
    reads = [(name, each.line) for each in thread.code for name in sorted(each.inputs)]
    for clause in filter(None, (program.filter, program.outcome)):
        named = (name.partition(":") for name in sorted(terms.registers(clause.term)))
        reads += [(name, clause.line) for holder, _, name in named if holder == str(cpu)]
    assigned = thread.given | {each.into for each in thread.code if each.order != FRESH}
    # A function's result has its name, and must be set on every way through it.
    assigned -= {name for name in Flow(program, cpu).live[0] if "(" in name}
    for name, line in reads:
        if name not in assigned:
            name = name.partition("#")[0]
            what = f"P{cpu} never assigns the register '{name}'"
            what = f"{name} returns no value on some way through it" if "(" in name else what
            raise BadInput(what, Location(program.source.file, line))
    # herd7's tests have registers such as r1 that nothing declares or reads.
    declared = [name.partition("#")[0] for name in thread.registers if name not in thread.undeclared]
    for register, line in thread.undeclared.items():
        name = register.partition("#")[0]
        if register not in dict(reads) and not name[-1].isdigit() and (hint := nearest(name, declared)):
            raise BadInput(
                f"'{name}' is neither declared nor read{hint}", Location(program.source.file, line)
            )


def _warn_of_addresses(program: Program) -> None:
    for clause in filter(None, (program.filter, program.outcome)):
        for name, address in program.addresses.items():
            if address in terms.leaves(clause.term) and address not in program.targets:
                cause = f"on the right of a comparison, '{name}' is an address, and nothing ever holds it"
                warn(cause, Location(program.source.file, clause.line))


def _warn_of_misspelt_variables(program: Program) -> None:
    """Nothing reads the one, and nothing sets the other."""
    read = {at for each in program.instructions if each.loads for at in program.places(each)}
    set_ = {at for each in program.instructions if each.stores for at in program.places(each)}
    read |= {program.addresses[name] for name in program.named if name in program.addresses}
    set_ |= {at for at, first in program.memory.items() if first}
    unread = [name for name, at in program.addresses.items() if at in set_ - read]
    for name, at in program.addresses.items():
        if at in read - set_ and (close := difflib.get_close_matches(name, unread, n=1, cutoff=0.75)):
            cause = f"nothing sets '{name}', and nothing reads '{close[0]}'; are they one variable?"
            warn(cause, Location(program.source.file))
