"""Where the `cowcheck` command starts. It imports nothing before it is ready for Ctrl-C."""

import sys


def main() -> None:
    try:
        from cowcheck.host import interrupts

        code = interrupts.guard(_run)
    except KeyboardInterrupt:
        code = None
    if code is None:
        print("interrupted", file=sys.stderr)
    sys.exit(130 if code is None else code)


def _run() -> int:
    import gc

    from cowcheck.host import streams

    # Loading makes little garbage, and by default Python would look for it hundreds of times.
    gc.set_threshold(100_000)
    streams.install()
    # Only now, since a view takes hold of standard output as it is imported.
    from cowcheck.commands import group

    return group.run()
