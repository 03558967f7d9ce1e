"""Short litmus tests, and how to ask about them."""

from support import check

from cowcheck.questions import design as designs

MESSAGE = """C message
(*
 * Result: Never
 *)
{}

P0(int *data, int *flag)
{
	WRITE_ONCE(*data, 1);
	smp_wmb();
	WRITE_ONCE(*flag, 1);
}

P1(int *data, int *flag)
{
	int r0, r1;

	r0 = READ_ONCE(*flag);
	smp_mb();
	r1 = READ_ONCE(*data);
}

exists (1:r0=1 /\\ 1:r1=0)
"""
UNORDERED = MESSAGE.replace("smp_mb();", "").replace("Never", "Sometimes")
# The partner of a thread that loads x and then stores to y.
BUFFERING = "r0 = READ_ONCE(*y); smp_mb(); WRITE_ONCE(*x, 1);"
SEQUENTIAL = "(* Memory-model: sequential *)"


def litmus(*threads, end="", start="", top=""):
    """Every thread has the same variables, and is on a line of its own: P0 on line 4."""
    shared = "int *x, int *y, int *z, spinlock_t *lock"
    bodies = "".join(f"P{cpu}({shared}) {{ int r0, r1; {body} }}\n" for cpu, body in enumerate(threads))
    return f"C sample\n{top}\n{{ {start} }}\n{bodies}{end}\n"


def checked(write, text, *properties, bounds=None, **request):
    return check(designs.load(write("sample.litmus", text)), *properties, bounds=bounds or {}, **request)


def how(result):
    """The broken property, with how it broke; or else the verdict, with its reason."""
    if result.trace:
        return "; ".join(f"{name}: {text}" for name, text in result.trace.steps[-1].broken.items())
    return f"{result.verdict}: {result.reason}"
