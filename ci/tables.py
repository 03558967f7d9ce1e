"""Writes the committed files that come from the catalogue and from the table of operations."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click
from printers import c, coq, manual, tla

from cowcheck.core.model import Request
from cowcheck.questions import design, verify


def generated(root: Path) -> Iterator[tuple[Path, str]]:
    """Each file with its text. MC_relcop comes last, since exporting it reads the other specs."""
    yield root / "proofs/coq/cop/Names.v", coq.names()
    yield root / "proofs/coq/cop/Obligations.v", coq.obligations()
    yield root / "proofs/coq/cop/Sites.v", coq.sites()
    yield root / "proofs/coq/cop/Defaults.v", coq.defaults()
    yield root / "kernel/hooks/include/linux/cowcheck_design.h", c.design_header()
    yield root / "kernel/runner/verbs.h", c.verbs()
    for page in sorted(root.glob("docs/**/*.md")):
        yield page, manual.refreshed(page.read_text(encoding="utf-8"))
    yield root / "specs/tla/Catalogue.tla", tla.catalogue()
    for name, text in verify.export(design.load("relcop"), Request()).items():
        if name.startswith("MC_"):
            yield root / "specs/tla" / name, text


@click.command()
@click.argument("root", type=click.Path(file_okay=False, path_type=Path), default=Path(__file__).parents[1])
@click.option("--check", is_flag=True, help="Write nothing, and fail if a file is stale.")
def main(root: Path, check: bool) -> None:
    stale = []
    for file, text in generated(root):
        if not file.is_file() or file.read_text(encoding="utf-8") != text:
            stale.append(str(file.relative_to(root)))
            if not check:
                file.write_text(text, encoding="utf-8")
    if check and stale:
        sys.exit(f"stale: {', '.join(stale)}; run `make export`")


if __name__ == "__main__":
    main()
