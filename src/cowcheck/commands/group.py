"""The `cowcheck` command: finds the subcommand, and turns errors into exit codes."""

import importlib
import sys
import traceback

import click

from cowcheck.commands import completion
from cowcheck.core.errors import BadInput, NoAnswer, unknown
from cowcheck.host import interrupts, paths, streams
from cowcheck.views import json

# Each is the `command` of the module of that name in commands/, imported only when needed.
_GROUPS = {
    "Check a design": ("check", "prove", "run", "writes"),
    "Judge a change": ("review", "diff", "mutate", "suite", "report"),
    "Test a real kernel": ("conform", "measure", "selftest"),
    "Look things up": ("show", "list", "export"),
    "Set up": ("doctor", "worker"),
}
COMMANDS = tuple(name for names in _GROUPS.values() for name in names)
_EXAMPLES = (
    ("review my.patch", "See whether a patch to Linux does harm."),
    ("check precop", "See a design fail, step by step."),
    ("show can_change_pte_writable", "Find the rules for a function of Linux."),
    ("show batch_on_reclaim", "See what a rule covers, and what it does not."),
    ("prove mine.toml --except-known", "Prove your own design for all sizes."),
    ("diff linux-7.3 mine.toml", "See what your change fixes and breaks."),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise unknown("command", cmd_name, COMMANDS)
        found: click.Command = importlib.import_module(f"cowcheck.commands.{cmd_name}").command
        completion.offer(found)
        return found

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # A shell that asks for completions has no use for an error.
        if ctx.resilient_parsing and args[0] not in COMMANDS:
            return None, None, args[1:]
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in _GROUPS.items():
            summaries = (str(self.get_command(ctx, name).help).split("\n\n")[0] for name in names)
            with formatter.section(title):
                rows = zip(names, summaries, strict=True)
                formatter.write_dl([(name.ljust(width), " ".join(text.split())) for name, text in rows])
        with formatter.section("Examples"):
            formatter.write_dl([(f"cowcheck {line}", does) for line, does in _EXAMPLES], col_max=44)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="cowcheck")
def cowcheck() -> None:
    """Prove a copy-on-write design safe, or find the shortest way it leaks or loses data.

    \b
    Exit codes: 0 holds or proved, 1 violated or failed, 2 bad input, 3 no answer.
    """


def run() -> int:
    """The exit code. An interrupt is left to the caller."""
    code = _outcome()
    streams.flush()
    if isinstance(lost := streams.output_lost(), BrokenPipeError):
        return streams.CLOSED_PIPE
    if lost:
        click.echo(f"error: cannot write to standard output: {lost.strerror}", err=True)
        return 3
    return code


def _outcome() -> int:
    try:
        code: int = cowcheck(standalone_mode=False, complete_var="_COWCHECK_COMPLETE")
        return code
    except Exception as error:
        if interrupts.happened() or isinstance(error, click.Abort):
            raise KeyboardInterrupt from None
        return _explain(error)


def _explain(error: Exception) -> int:
    if isinstance(error, click.ClickException):
        error.show()
        _tell_json(error.format_message())
        return 2
    if isinstance(error, BadInput | NoAnswer | OSError):
        message = paths.explain(error) if isinstance(error, OSError) else str(error)
        click.echo(f"error: {message}", err=True)
        _tell_json(message)
        return 2 if isinstance(error, BadInput) else 3
    # Python's own exit code for a crash is 1, which here would mean "violated".
    traceback.print_exception(error)
    _tell_json(f"cowcheck crashed: {error!r}")
    return 3


def _tell_json(message: str) -> None:
    # A usage error ends the parsing, so click may never have seen the flag.
    if "--json" in sys.argv[1:]:
        json.emit(json.error(message))
