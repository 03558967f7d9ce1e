"""Tells the files of a change that the build would run on this machine from those that it only compiles."""

import re
from collections.abc import Collection

from cowcheck.core.errors import BadInput
from cowcheck.linux.review.patches import Change

FLAG = "--run-build-files"
# The build reads nothing here but Kconfig files, which are therefore tested first.
_UNREAD = re.compile(
    r"(Documentation|LICENSES|samples|rust|arch/(?!x86/)\w+|tools/(testing|mm|perf|memory-model))/.*"
    r"|MAINTAINERS|CREDITS|README|COPYING|\.mailmap|\.clang-format|(.*/)?\.gitignore|.*\.rst"
    r"|scripts/(checkpatch\.pl|get_maintainer\.pl|spelling\.txt|(gdb|coccinelle)/.*)"
)
_KCONFIG = re.compile(r"(?!arch/(?!x86/)\w+/|tools/).*Kconfig[^/]*")
# Whatever else is not C is taken to be run.
_COMPILED = re.compile(r"(?!scripts/|tools/|usr/|arch/x86/tools/).*\.[chS]")


def is_read(name: str) -> bool:
    """Any other file is never even written into the tree."""
    return bool(_KCONFIG.fullmatch(name) or not _UNREAD.fullmatch(name))


def is_compiled(name: str) -> bool:
    return is_read(name) and bool(_COMPILED.fullmatch(name))


def require_none_run(change: Change, of_host_programs: Collection[str] = ()) -> None:
    run = [name for name in change if is_read(name) and (not is_compiled(name) or name in of_host_programs)]
    if run:
        raise BadInput(
            f"the patch changes {', '.join(run[:10])}, which the build would run on this machine with your"
            f" rights; read that part, and then add {FLAG}"
        )
