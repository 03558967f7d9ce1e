"""Where the `cowcheck` command starts. It imports nothing before it is ready for Ctrl-C."""

import gc
import sys


def main() -> None:
    # Loading makes little garbage, and by default Python would look for it hundreds of times.
    gc.set_threshold(100_000)
    try:
        from cowcheck.host import interrupts

        code = interrupts.guard(_run)
    except KeyboardInterrupt:
        code = None
    if code is None:
        print("interrupted", file=sys.stderr)
    # Nor need it look for any at the end, which would take a quarter of a short command's time.
    gc.freeze()
    sys.exit(130 if code is None else code)


def _run() -> int:
    from cowcheck.host import streams

    streams.install()
    # Only now, since a view takes hold of standard output as it is imported.
    from cowcheck.commands import group

    return group.run()
