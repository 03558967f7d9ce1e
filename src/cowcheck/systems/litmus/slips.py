"""Refuses what is valid C, but would make a test hold only by a slip of the pen."""

import re

from cowcheck.core.errors import BadInput, Location
from cowcheck.systems.litmus import terms
from cowcheck.systems.litmus.ctype import VOID
from cowcheck.systems.litmus.names import nearest, parameters, type_of, type_words
from cowcheck.systems.litmus.program import Program, Thread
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
    assigned = thread.given | {each.into for each in thread.code}
    for name, line in reads:
        if name not in assigned:
            name = name.partition("#")[0]
            what = (
                f"{name} returns no value" if "(" in name else f"P{cpu} never assigns the register '{name}'"
            )
            raise BadInput(what, Location(program.source.file, line))
    # herd7's tests have registers such as r1 that nothing declares or reads.
    declared = [name.partition("#")[0] for name in thread.registers if name not in thread.undeclared]
    for register, line in thread.undeclared.items():
        name = register.partition("#")[0]
        if register not in dict(reads) and not name[-1].isdigit() and (hint := nearest(name, declared)):
            raise BadInput(
                f"'{name}' is neither declared nor read{hint}", Location(program.source.file, line)
            )
