"""The manual's tables of what ships: properties, known issues, claims and a kernel's hidden steps."""

import re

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


def later_bugs() -> str:
    found = (
        each for each in claims.load([MODELS / "claims/later-bugs.toml"]) if each.name.endswith("/found")
    )
    rows = ((f"`{each.name.removesuffix('/found')}`", each.says, code(each.violated)) for each in found)
    return table("Claims | Bug | Broken property", rows)


def theorems() -> str:
    listed = claims.load([MODELS / "claims/aggregator.toml"])
    return table("Theorem | What it says", ((f"`{each.theorem}`", each.says) for each in listed))


def hidden_steps() -> str:
    deeds = re.findall(r'The\("([^"]+)"', (SPECS / "Hidden.tla").read_text(encoding="utf-8"))
    return "\n".join(f"- {sentence(f'it {deed}')}" for deed in deeds)
