"""Reading patches in all their forms, and refusing those that must not reach a build."""

import difflib
import subprocess
from email.message import EmailMessage
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cowcheck.core.errors import BadInput
from cowcheck.linux.review import bases, consent, kbuild, patches
from cowcheck.linux.review.patches import Edit

pytestmark = [pytest.mark.quick, pytest.mark.needs("git")]

OLD = "".join(f"\tint line{number} = {number};\n" for number in range(1, 20))
NEW = OLD.replace("= 9;", "= 99; /* größer */")
NEWER = NEW.replace("= 10;", "= 100;")


def diff(old=OLD, new=NEW, names=("a/mm/one.c", "b/mm/one.c"), context=3):
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), *names, n=context))


def mail(text, encoding="8bit", attached=False):
    message = EmailMessage()
    message["From"], message["Subject"] = "sender@example.org", "[PATCH] mm: a change"
    message.set_content(f"Why.\n\n- one\n+ two\n---\n{'' if attached else text}-- \n2.39\n", cte=encoding)
    if attached:
        message.add_attachment(text, filename="my.patch")
    return f"From {'0' * 40} Mon Sep 17 00:00:00 2001\n".encode() + bytes(message) + b"\n"


@pytest.fixture
def tree(write):
    write("linux/mm/Makefile", "")
    return write("linux/mm/one.c", OLD).parents[1]


@pytest.fixture
def applied(write, tree):
    return lambda content: patches.apply(patches.read(write("my.patch", content), "my.patch"), tree)


FORMS = {
    "plain": diff(),
    "git": f"diff --git a/mm/one.c b/mm/one.c\nindex 1234567..89abcde 100644\n{diff()}",
    "no prefix": diff(names=("mm/one.c", "mm/one.c")),
    "two trees": diff(names=("linux.orig/mm/one.c", "linux/mm/one.c")),
    "no context": diff(context=0),
    "no last line end": diff().removesuffix("\n"),
    "windows": b"\xef\xbb\xbf" + diff().replace("\n", "\r\n").encode(),
    "utf-16": diff().encode("utf-16"),
    "trailing spaces": diff().replace("\n", " \n"),
    "blank lines": f"\n\n{diff()}\n\n",
    **{each: mail(diff(), each) for each in ("8bit", "quoted-printable", "base64")},
    "attached": mail(diff(), attached=True),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_change_and_the_tree_is_only_read(form, applied, tree):
    assert applied(FORMS[form]) == {"mm/one.c": Edit(OLD.encode(), NEW.encode())}
    assert (tree / "mm/one.c").read_text() == OLD


def test_a_series_is_applied_in_order_and_its_cover_letter_passed_over(applied):
    first, second = mail(diff(), "base64"), mail(diff(NEW, NEWER), "quoted-printable")
    assert applied(mail("") + first + second)["mm/one.c"].new == NEWER.encode()
    with pytest.raises(BadInput, match="does not apply"):
        applied(second + first)


def test_files_may_be_added_and_renamed(applied):
    renaming = (
        "diff --git a/mm/one.c b/mm/two.c\nsimilarity index 100%\nrename from mm/one.c\nrename to mm/two.c\n"
    )
    assert applied(diff("", "int x;\n", ("/dev/null", "b/mm/new.c")) + renaming) == {
        "mm/new.c": Edit(None, b"int x;\n"),
        "mm/one.c": Edit(OLD.encode(), None),
        "mm/two.c": Edit(None, OLD.encode()),
    }


def adding(path):
    return diff("", "int x;\n", ("/dev/null", path))


REFUSED = {
    "my.patch: this has no unified diff": "Just words.\n",
    r"(?s)does not apply.*int line8 = 88;": diff(OLD.replace("= 8;", "= 88;")),
    "my.patch:12: this line is beyond the count": f"{diff()}+\tharm();\n",
    "my.patch:2: the path 'b/../x.c' is outside": adding("b/../x.c"),
    "my.patch:2: the path '/tmp/x.c' is outside": adding("/tmp/x.c"),
    "leads through a link": adding("b/link/x.c"),
    "characters that no file of Linux has": adding("b/mm/$(date).h"),
    "only unified diffs of plain files": f"diff --git a/l b/l\nnew file mode 120000\n{adding('b/l')}",
    "only unified diffs": f"{diff()}diff --cc mm/one.c\n",
    "my.patch:13: this line is beyond the count": f"{diff()}\n+\tharm();\n",
    "my.patch:13: a hunk must follow": f"{diff()}--- a/mm/one.c\n+++ b/mm/one.c\n@@\n+\tharm();\n",
    "my.patch:12: only unified diffs": f"{diff()}Only in b/mm: new.c\n",
    "starts another mail": diff().encode() + mail(diff(NEW, NEWER), "base64").partition(b"\n")[2],
    "a diff follows this encoded mail": mail(diff(), "base64") + diff(NEW, NEWER).encode(),
    "my.patch:12: this diff has the codes for colours": f"{diff()}\x1b[1m{diff(NEW, NEWER)}",
    "larger than the limit": " " * (patches.MAX_BYTES + 1),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_input_is_refused_with_its_cause(cause, applied, tree):
    (tree / "link").symlink_to(tree.parent)
    with pytest.raises(BadInput, match=cause):
        applied(REFUSED[cause])


LINES = st.lists(
    st.sampled_from(["a;\n", "\n", "-- \n", "++ b\n", "-- a/../x\n", "@@ -1 +1 @@\n", "\tc\n"]), max_size=12
)


@settings(max_examples=40)
@given(LINES, LINES)
def test_any_edit_comes_back_from_its_diff(tmp_path_factory, old, new):
    folder, old, new = tmp_path_factory.mktemp("tree"), "".join(["top\n", *old]), "".join(["new\n", *new])
    (folder / "mm").mkdir()
    (folder / "mm/one.c").write_text(old)
    (folder / "p").write_text(diff(old, new))
    assert patches.apply(patches.read(folder / "p", "p"), folder)["mm/one.c"].new == new.encode()


def git(tree, *arguments):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", "-C", tree, *author, *arguments], check=True, capture_output=True)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.needs("rsync")
def test_a_range_is_judged_on_its_first_commit_whatever_is_checked_out(tree, tmp_path):
    git(tree, "init")
    for text in (OLD, NEW, NEWER):
        (tree / "mm/one.c").write_text(text)
        git(tree, "add", ".")
        git(tree, "commit", "-m", "a change")
    (tree / "mm/one.c").write_text("work in progress")
    before = contents(tree)
    base, change = bases.of_range(tree, "HEAD~2..HEAD~1")
    assert change == {"mm/one.c": Edit(OLD.encode(), NEW.encode())}
    assert (base.pristine(tmp_path, print)[0] / "mm/one.c").read_text() == OLD
    assert contents(tree) == before
    for wrong, cause in {
        "HEAD": "takes A..B",
        "nothing..": "is no commit",
        "--output=x..": "is no commit",
    }.items():
        with pytest.raises(BadInput, match=cause):
            bases.of_range(tree, wrong)


RUN = (
    "Makefile", "mm/Makefile", "mm/Kbuild", "mm/Kconfig.debug", "Documentation/Kconfig", "scripts/kallsyms.c",
    "scripts/link-vmlinux.sh", "tools/objtool/check.c", "kernel/time/timeconst.bc", "GNUmakefile",
    "arch/x86/tools/relocs.c", "usr/gen_init_cpio.c",
)  # fmt: skip
NOT_RUN = (
    "mm/memory.c", "include/linux/mm.h", "Documentation/mm/index.rst", "MAINTAINERS", "arch/arm64/Makefile",
    "arch/arm64/Kconfig", "tools/testing/selftests/mm/Makefile", "scripts/checkpatch.pl",
)  # fmt: skip


@pytest.mark.parametrize("name", RUN)
def test_a_file_that_the_build_runs_needs_consent(name):
    consent.require_none_run(dict.fromkeys(NOT_RUN))
    with pytest.raises(BadInput, match=f"changes {name}, .* --run-build-files"):
        consent.require_none_run(dict.fromkeys([*NOT_RUN, name]))


def test_so_does_a_header_of_a_program_that_the_build_runs(write, tree):
    write(
        "objects/lib/.gen.cmd",
        f"savedcmd_lib/gen := gcc -o lib/gen {tree}/lib/gen.c\ndeps := {tree}/lib/../poly.h\n",
    )
    write("objects/mm/.one.o.cmd", f"savedcmd_mm/one.o := gcc -nostdinc -c {tree}/mm/one.c\n")
    found = kbuild.host_sources(tree, Path("objects").resolve())
    assert found == {"lib/gen.c", "poly.h"}
    with pytest.raises(BadInput, match=r"poly\.h"):
        consent.require_none_run({"poly.h": None}, found)
