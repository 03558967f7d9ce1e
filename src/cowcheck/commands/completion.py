"""What a shell offers for an argument. This opens none of the user's files."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click
from click.shell_completion import CompletionItem
from click.types import StringParamType

from cowcheck.core.catalogue import ENTRIES, FIELDS, FUNCTIONS


def _designs() -> list[str]:
    # Only now, since every command loads this file.
    from cowcheck.questions import design

    return [
        *design.shipped(),
        *(file.name for kind in ("toml", "litmus") for file in Path().glob(f"*.{kind}")),
    ]


def _properties() -> list[str]:
    from cowcheck.systems import registry

    return [name for model in registry.MODULES for name in registry.model(model).properties]


# By the word that stands for the argument in a command's help.
_OFFERS: dict[str, Callable[[], Iterable[str]]] = {
    **dict.fromkeys(("DESIGN", "OLD", "NEW"), _designs),
    "RULE": lambda: ENTRIES,
    "TARGETS": lambda: ENTRIES,
    "FUNCTION": lambda: [*FUNCTIONS, *FIELDS],
    "P": _properties,
}


class _Completed(StringParamType):
    """Text for which names are offered. Where none fits, the shell offers files."""

    def __init__(self, plain: Callable[[str], str], words: list[str]) -> None:
        self.plain, self.words = plain, words

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return self.plain(value)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        names = dict.fromkeys(name for word in self.words for name in _OFFERS[word]())
        fitting = [CompletionItem(name) for name in names if name.startswith(incomplete)]
        return fitting or [CompletionItem(incomplete, type="file")]


def offer(command: click.Command) -> None:
    for param in command.params:
        shown = (param.metavar or str(param.name).upper()).strip("[].")
        words = [word for word in shown.split("|") if word in _OFFERS]
        if words and not isinstance(param.type, _Completed):
            param.type = _Completed(param.type, words)
