from dataclasses import replace

import click

from cowcheck.commands import common
from cowcheck.questions import design as designs
from cowcheck.questions import verify
from cowcheck.views import json, terminal


@click.command("prove")
@click.argument("name", metavar="DESIGN")
@common.properties
@common.except_known
@common.timeout
@common.no_cache
@common.run_extensions
@common.as_json
def command(
    name: str, properties: tuple[str, ...], except_known: bool, timeout: float, no_cache: bool, as_json: bool
) -> int:
    """Prove a design safe for all sizes.

    "unproved" is not "violated": run `check` to look for a counterexample.
    """
    design = verify.asking(common.design(name), common.request(properties))
    result = verify.prove(design, common.after_loading(timeout), not no_cache, except_known)
    result = replace(result, caveats=[*result.caveats, *designs.scopes(name, design)])
    if as_json:
        json.emit(json.result(result))
    else:
        terminal.result(result)
    return result.verdict.exit_code
