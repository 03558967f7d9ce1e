"""Which changed lines count as code, and as having run."""

import re

import pytest

from cowcheck.linux.review import gcov, hunks, reach
from cowcheck.linux.review.patches import Edit
from cowcheck.linux.review.result import Review

pytestmark = pytest.mark.quick

# A comment marks each line that gcov would count, by whether it runs.
BASE = """\
#define LIMIT 4
#define UNUSED 5
#ifdef CONFIG_OTHER
#define flags 0 /*0*/
#endif
struct thing {
	int used;
	int spare;
};

static int decide(struct thing *it, /*+*/
			int flags)
{
	int answer;

	if (it->used > LIMIT && /*+*/
		flags)
		return 0; /*+*/
	if (flags & 2) /*+*/
		rare(); /*-*/
#ifdef CONFIG_OTHER
	other();
#endif
	return 1; /*+*/
}

int choose(int way) /*+*/
{
	switch (way) { /*+*/
	case 1: /*+*/
	case 2:
		return 7; /*+*/
	}
}

int guarded(int way) /*+*/
{
	if (way < 0) /*+*/
		goto out; /*-*/
	if (way != 7) /*+*/
		lock(); /*+*/
	if (way == 3) /*+*/ /*both*/
		hurry(); /*+*/
	unlock(); /*+*/
out:
	return use(&table); /*+*/
}

static const struct operations table = {
	.pick = choose,
	.wait = idle,
};

void idle(void) /*-*/
{
	rest(1); /*-*/
}
"""


def evidence(text):
    lines = enumerate(text.split("\n"), 1)
    ran = {number: "/*+*/" in line for number, line in lines if "/*+*/" in line or "/*-*/" in line}
    branching = (
        (number, line)
        for number, line in enumerate(text.split("\n"), 1)
        if re.search(r"if \(|\?|skip\(", line)
    )
    ways = {
        number: [True, "/*both*/" in line] + [True, True] * line.count("&&") for number, line in branching
    }
    live = [
        number
        for number, line in enumerate(text.split("\n"), 1)
        if not re.search("OTHER|other|#endif|/\\*0\\*/", line)
    ]
    counted = gcov.Lines({"mm/one.c": ran}, {"mm/one.c": ways})
    return reach.Evidence(counted, lambda _: text.encode(), {"mm/one.c": live}, {"CONFIG_ON"})


def judged(old, new, file="mm/one.c"):
    assert BASE.count(old) == 1
    patched = BASE.replace(old, new)
    changed = hunks.of({file: Edit(BASE.encode(), patched.encode())})
    return Review(not_run=reach.unrun(changed, evidence(BASE), evidence(patched)))


CHECK = BASE[BASE.index("\tif (way < 0)") : BASE.index("\tif (way != 7)")]
WORK = BASE[BASE.index("\tif (way != 7)") : BASE.index("out:")]
GREEN = {
    "a comment": ("rest(1);", "rest(1); /* why */"),
    "layout": ("rest(1);", "rest(\n\t\t1 );"),
    "a line that ran": ("return 1;", "return 2;"),
    "the second line of a condition": ("\tflags)", "\t!flags)"),
    "the loss of a test that went both ways": (" && /*+*/\n\t\tflags)", ") /*+*/"),
    "a parameter": ("int flags)", "long flags)"),
    "a declaration": ("int answer;", "int answer, more;"),
    "a macro that a line which ran uses": ("LIMIT 4", "LIMIT 8"),
    "a member that a line which ran uses": ("int used;", "long used;"),
    "a jump that was taken": ("\treturn 1;", "\tif (flags) /*+*/ /*both*/\n\t\tbreak;\n\treturn 1;"),
    "a test of an option that is on": ("\tflags)", "\t(flags || (IS_ENABLED(CONFIG_ON) && it)))"),
    "a new guard that went both ways": ("\tunlock();", "\tif (way > 1) /*+*/ /*both*/\n\t\tunlock();"),
    "the loss of a guard that did": ("\tif (way == 3) /*+*/ /*both*/\n", ""),
    "a test that is only respelled": ("way != 7", "way != SEVEN"),
    "a choice that went both ways": ("return 1;", "return flags ? 1 : 2; /*both*/"),
    "an assertion": ("\tunlock();", "\tVM_WARN_ON(way ? 0 : 1); /*+*/\n\tunlock();"),
    "an operation that ran": ("\t.pick = choose,\n", ""),
    "a macro that went both ways": (
        "void idle(void) /*-*/\n{",
        "#define skip(x) if (x) return\nvoid idle(void) /*-*/\n{\n\tskip(1); /*+*/ /*both*/",
    ),
    "an include": ("#define LIMIT", "#include <linux/mm.h>\n#define LIMIT"),
}
NOT_GREEN = {
    "a function that never ran": ("rest(1);", "rest(2);", "rest(2);"),
    "a new branch that is never taken": (
        "\treturn 1;",
        "\tif (flags > 9) /*+*/\n\t\tharm(); /*-*/\n\treturn 1;",
        "harm();",
    ),
    "a removed branch that was never taken": ("\tif (flags & 2) /*+*/\n\t\trare(); /*-*/\n", "", "rare();"),
    "the loss of a test that never did": (
        "it->used > LIMIT && /*+*/\n\t\tflags)",
        "flags) /*+*/",
        "if (it->used",
    ),
    "the same, where the line stays": ("it->used > LIMIT &&", "", "if (it->used"),
    "code that is configured out": ("other();", "another();", "another();"),
    "a condition of the preprocessor": (
        "#ifdef CONFIG_OTHER\n\t",
        "#ifndef CONFIG_OTHER\n\t",
        "#ifndef CONFIG_OTHER",
    ),
    "a macro that is configured out": ("flags 0", "flags 1", "#define flags 1"),
    "a macro that nothing uses": ("UNUSED 5", "UNUSED 6", "#define UNUSED 6"),
    "a member that nothing uses": ("int spare;", "long spare;", "long spare;"),
    "a space that makes another macro": ("UNUSED 5", "UNUSED(x) 5", "#define UNUSED(x) 5"),
    "a jump that was never taken": ("\treturn 1;", "\tif (flags) /*+*/\n\t\tbreak;\n\treturn 1;", "break;"),
    "a test of an option that is off": (
        "\tflags)",
        "\t(flags || (IS_ENABLED(CONFIG_OFF) && it)))",
        "(flags ||",
    ),
    "one of two labels": ("\tcase 2:\n", "", "case 2:"),
    "a comment that takes in the next line": ("\trest(1);", "\t// why \\ \n\trest(1);", "rest(1);"),
    "a line that comes under another condition": (
        "\t\trare(); /*-*/\n#ifdef CONFIG_OTHER\n\tother();\n#endif\n",
        "\t\tusual(); /*+*/\n#ifdef CONFIG_OTHER\n\tother();\n#endif\n\tif (it) /*+*/\n\t\trare(); /*-*/\n",
        "rare();",
    ),
    "a new guard that went one way": ("\tunlock();", "\tif (way > 1) /*+*/\n\t\tunlock();", "if (way > 1)"),
    "the loss of a guard that did": ("\tif (way != 7) /*+*/\n", "", "if (way != 7)"),
    "the loss of a test beside one that is respelled": (
        "it->used > LIMIT && /*+*/\n\t\tflags)",
        "flags != 0) /*+*/",
        "if (it->used",
    ),
    "a choice that went one way": ("return 1;", "return flags ? 1 : 2;", "return flags"),
    "a choice by an option": ("return 1;", "return IS_ENABLED(CONFIG_ON) ? 1 : 2; /*both*/", "return IS"),
    "what an option that is on cuts off": ("\tflags)", "\t(IS_ENABLED(CONFIG_ON) || flags))", "(IS_"),
    "a check that moves, and never fired": (
        CHECK + WORK,
        WORK + CHECK,
        "goto out;",
    ),
    "a label that moves": ("\tunlock(); /*+*/\nout:\n", "out:\n\tunlock(); /*+*/\n", "goto out;"),
    "a default that shares its statement": ("\tcase 2:", "\tdefault:\n\tcase 2:", "default:"),
    "an operation that never ran": ("\t.wait = idle,\n", "", ".wait"),
    "a macro that went one way": (
        "void idle(void) /*-*/\n{",
        "#define skip(x) if (x) return\nvoid idle(void) /*-*/\n{\n\tskip(1); /*+*/",
        "#define skip",
    ),
    "a string": ("rest(1);", 'rest("/* a */");', 'rest("/* a */");'),
}


@pytest.mark.parametrize("case", GREEN)
def test_a_change_that_ran_or_is_no_code_is_green(case):
    review = judged(*GREEN[case])
    assert (review.verdict, review.not_run) == ("holds", [])


@pytest.mark.parametrize("case", NOT_GREEN)
def test_any_other_is_named(case):
    *edit, line = NOT_GREEN[case]
    review = judged(*edit)
    assert review.verdict == "inconclusive"
    assert any(each.text.startswith(line) for each in review.not_run)


def test_a_file_that_is_not_built_is_named_and_a_document_is_not():
    assert {each.why for each in judged("return 1;", "return 2;", "drivers/x.c").not_run} == {reach.NOT_BUILT}
    assert judged("LIMIT 4", "LIMIT 8", "arch/arm64/include/asm/x.h").verdict == "inconclusive"
    assert judged("LIMIT 4", "LIMIT 8", "arch/arm64/Kconfig").verdict == "inconclusive"
    assert judged("return 1;", "return 2;", "Documentation/mm/x.rst").verdict == "holds"


def test_a_hunk_knows_its_function():
    (hunk,) = hunks.of(
        {"mm/one.c": Edit(BASE.encode(), BASE.replace("\trare();", "\tfirst();\n\trare();").encode())}
    )
    assert hunk.function_names == {"decide"}
