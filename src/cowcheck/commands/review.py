import re
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from cowcheck.commands import common
from cowcheck.core.errors import BadInput, Location, MissingTool, NoAnswer, warn
from cowcheck.host import interrupts, outfile
from cowcheck.linux import rules
from cowcheck.linux.boot import source
from cowcheck.linux.review import bases, consent, patches, workshop
from cowcheck.linux.review.bases import Base
from cowcheck.linux.review.conduct import conduct
from cowcheck.linux.review.patches import Change
from cowcheck.linux.review.result import Exhibit, Review
from cowcheck.systems.cow import scenario
from cowcheck.views import json, terminal
from cowcheck.views import review as view


@click.command("review")
@click.argument("names", nargs=-1, metavar="PATCH...", type=click.Path(dir_okay=False, allow_dash=True))
@click.option(
    "--source",
    "tree",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="TREE",
    help=f"Your own source of Linux, which is only read.  [default: Debian's {rules.VERSION}]",
)
@click.option("--range", "commits", metavar="A..B", help="Review these commits of TREE, in place of patches.")
@click.option(
    consent.FLAG,
    "runs_build_files",
    is_flag=True,
    help="Let the patch change Makefiles, Kconfig and scripts, which then run with your rights.",
)
@click.option(
    "--thorough", is_flag=True, help="Play every scenario that reaches the change, however many do."
)
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@common.timeout
@common.out
@common.as_json
def command(
    names: tuple[str, ...],
    tree: Path | None,
    commits: str | None,
    runs_build_files: bool,
    thorough: bool,
    markdown: bool,
    timeout: float,
    out: Path,
    as_json: bool,
) -> int:
    """See whether a patch in C does harm, on a real kernel with it and without it.

    Each PATCH is a unified diff or a mailed series, or - for standard input.
    """
    if as_json and markdown:
        raise BadInput("give either --json or --markdown")
    if bool(names) == (commits is not None):
        raise BadInput("name one or more patches, or else give --source and --range")
    review, title = (
        Review(),
        commits or ", ".join("the patch" if each == "-" else Path(each).name for each in names),
    )
    with terminal.progress() as progress:
        try:
            with interrupts.limit(timeout, "time ran out; allow more with --timeout"):
                base, change = _read(names, tree, commits, progress)
                if not runs_build_files:
                    consent.require_none_run(change)
                conduct(review, base, change, runs_build_files, thorough, progress)
        except MissingTool:
            raise
        except NoAnswer as failure:
            review.doubts.append(str(failure))
    stem = out / (re.sub(r"[^\w.-]", "_", Path(names[0]).stem).strip(".-")[:60] if names else "")
    stem = stem if stem != out else out / "review"
    harms = [_save(each, f"{stem}-{each.witness.harm.property}") for each in review.harms]
    fixed = [_save(each, f"{stem}-fixes-{each.witness.harm.property}") for each in review.fixed]
    if as_json:
        json.emit(view.as_json(review, harms, fixed))
    else:
        view.show(title, review, harms, fixed, markdown)
    return review.verdict.exit_code


def _read(
    names: Sequence[str], tree: Path | None, commits: str | None, progress: Callable[[str], None]
) -> tuple[Base, Change]:
    """All that can be refused without a kernel is refused first."""
    diffs = [
        diff for name in names for diff in patches.read(Path("/dev/stdin" if name == "-" else name), name)
    ]
    if commits is not None and not tree:
        raise BadInput("--range needs the repository, as --source TREE")
    workshop.require_tools()
    base: Base
    if tree and commits is not None:
        base, change = bases.of_range(tree, commits)
    else:
        own = bases.Own(tree) if tree else bases.Debian(source.debian_tree(rules.VERSION, progress))
        base, change = own, patches.apply(diffs, own.tree)
    if not change:
        raise BadInput("this changes no file's contents, so there is nothing to review")
    return base, change


def _save(finding: Exhibit, stem: str) -> view.Saved:
    witness = finding.witness
    texts = {".cow": f"# {witness.harm.property}: {witness.harm.says}\n{scenario.unparse(witness.scenario)}"}
    try:
        files = outfile.write_beside(
            Path(stem), texts | ({".c": finding.reproducer.text} if finding.reproducer.text else {})
        )
    except BadInput as error:
        warn(f"the scenario was not saved: {error.cause}; choose another folder with --out", Location(stem))
        files = []
    return view.Saved(finding, *(file.absolute() for file in files))
