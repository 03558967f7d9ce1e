"""The manual's tables of what ships: properties, known issues, claims and a kernel's hidden steps."""

import json
import re
from fnmatch import fnmatch

from cowcheck.core.vocabulary import PROPERTY_FEATURES
from cowcheck.host.paths import MODELS, SPECS
from cowcheck.questions import claims
from cowcheck.questions import design as designs
from cowcheck.systems import registry

from . import code, sentence, table


def properties(name: str) -> str:
    model = registry.model(name)
    checked = dict.fromkeys(model.default_properties, "yes")
    checked |= {each: f"with `{feature}`" for each, feature in PROPERTY_FEATURES.items()}
    rows = ((f"`{each}`", says, checked.get(each, "")) for each, says in model.properties.items())
    return table("Property | What it says | Checked by default", rows)


def known_issues() -> str:
    linuxes = {each: designs.load(f"linux-{each}").known for each in ("5.10", "6.1", "6.12", "7.3")}
    says = {name: issue.says for known in linuxes.values() for name, issue in known.items()}
    rows = (
        (f"`{name}`", says[name], ", ".join(each for each in linuxes if name in linuxes[each]))
        for name in sorted(says)
    )
    return table("Name | What happens | Kernels", rows)


def _outcome(claim: claims.Claim) -> str:
    steps = f" at step {length}" if (length := claim.details.get("length")) else ""
    return f"breaks {code(claim.violated)}{steps}" if claim.violated else str(claim.expect)


def claimed(pattern: str, *files: str) -> str:
    listed = claims.load([MODELS / f"claims/{file}.toml" for file in files])
    rows = (
        (f"`{each.name}`", each.says, f"`{each.design.name}`", _outcome(each))
        for each in listed
        if each.design and fnmatch(each.name, pattern)
    )
    return table("Claim | What it says | Design | Result", sorted(rows, key=lambda row: row[0].split("/")[0]))


def conditions(model: str, *variants: str) -> str:
    """The options that a hardware design cannot change without harm."""
    listed = claims.load([MODELS / f"claims/{model}.toml"])
    rows = (
        (each.says, code(f"{option} = {json.dumps(value)}" for option, value in changes), _outcome(each))
        for each in listed
        if each.design and each.violated and each.design.name in (model, *variants)
        if (changes := sorted(each.design.options.items() - designs.load(each.design.name).options.items()))
    )
    return table("Condition | The change that drops it | Result", rows)


def theorems() -> str:
    listed = claims.load([MODELS / "claims/aggregator.toml"])
    return table("Theorem | What it says", ((f"`{each.theorem}`", each.says) for each in listed))


def hidden_steps() -> str:
    deeds = re.findall(r'The\("([^"]+)"', (SPECS / "Hidden.tla").read_text(encoding="utf-8"))
    return "\n".join(f"- {sentence(f'it {deed}')}" for deed in deeds)
