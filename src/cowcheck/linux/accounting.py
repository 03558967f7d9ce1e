"""How the extracted aggregator fared in a kernel with the hooks, read from the runner's output."""

from typing import NamedTuple

from cowcheck.linux.boot.machine import Session


class Audit(NamedTuple):
    # One for each address space that maps a large folio, after each step.
    answers: int
    # Those that differ from a walk of the page tables.
    wrong: int
    exclusive: int
    # Of the exclusive ones, those that Linux's two slots call shared.
    called_shared: int

    def __str__(self) -> str:
        return (
            f"of the aggregator's {self.answers:,} answers, {self.wrong:,} differ from a naive count. "
            f"It said exclusive {self.exclusive:,} times, and Linux said shared in {self.called_shared:,}."
        )


def audit(session: Session) -> Audit | None:
    return next((Audit(*map(int, line.split())) for line in session.words("audit")), None)
