"""What a `Result:` comment expects of a search, and what a search shows in the same words."""

from collections.abc import Collection
from dataclasses import dataclass

from cowcheck.core.errors import BadInput, Location
from cowcheck.systems.litmus.program import ASSERTIONS, EXISTS, NO_DATA_RACE, PROGRESS, Clause

_FAULTS = {ASSERTIONS: "a failed assertion", NO_DATA_RACE: "DATARACE", PROGRESS: "DEADLOCK"}


@dataclass(frozen=True)
class StatedResult:
    words: str
    # The property of the specs that the words are about.
    about: str
    where: Location
    # The result if no run ends as feared, and if all do.
    none: str
    every: str

    @property
    def holds(self) -> bool:
        return self.words == self.none

    def possible(self, broken: Collection[str], spared: bool, finished: bool, whole: bool) -> list[str]:
        """The results that a search leaves possible, or none if it does not tell.

        `spared` is whether a run did not end as feared. A search that `finished` is `whole` unless it cut a
        run short.
        """
        faults = [kind for kind in _FAULTS if kind in broken and not kind == self.about == ASSERTIONS]
        if faults:
            found = [_FAULTS[faults[0]]]
        elif not broken:
            found = [self.none] if whole else []
        elif spared or ASSERTIONS in broken:
            found = ["Sometimes"]
        else:
            found = [self.every] if whole else ["Sometimes", self.every]
        if found and not finished and ASSERTIONS not in faults:
            found += [word for word in _FAULTS.values() if word not in found]
        return found

    def rank(self, kind: str) -> int:
        """Of a broken property. What contradicts the file is shown first, and then what it announces."""
        return 1 if kind == self.about else 2 if kind == EXISTS else 0


def read(said: tuple[str, ...], where: Location, outcome: Clause | None) -> StatedResult | None:
    if not said or said[0] == "maybe":
        return None
    words, about = said[0].title(), EXISTS if outcome else ASSERTIONS
    if "datarace" in said or said[0] == "deadlock":
        about = NO_DATA_RACE if "datarace" in said else PROGRESS
        words = _FAULTS[about]
    if (words, about) == ("Always", ASSERTIONS):
        raise BadInput("`Always` needs an `exists` or `forall` clause to be about", where)
    extremes = ("Always", "Never") if outcome and outcome.demanded else ("Never", "Always")
    return StatedResult(words, about, where, *extremes)
