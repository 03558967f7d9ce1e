"""What the tests share."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from cowcheck.core import rules
from cowcheck.core.model import Request
from cowcheck.core.vocabulary import RULES
from cowcheck.questions import design as designs
from cowcheck.questions import verify
from cowcheck.systems import registry
from cowcheck.systems.cow import programs
from cowcheck.systems.cow.search import compiled, interpreted
from cowcheck.systems.cow.search.query import Query, Subject

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "cowcheck"]
SMALLEST = {"procs": 2, "pages": 1, "pins": 1}
TIMEOUT = 900
# Pins, reclaim and every kind of memory: a search of these takes a seventh of the time of all features.
CORE = ("pins", "get", "mprotect", "ksm", "swap", "migration", "zero", "file", "thp", "hugetlb")

# Two quick designs.
SAFE = 'extends = "relcop"\nfeatures = ["pins"]\n'
UNSAFE = SAFE + '[rules]\nshare_on_fork = "true"\n'


def cowcheck(*arguments, exits=0, **env):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, env=os.environ | env)
    assert done.returncode == exits, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def answer(*arguments, exits=0, **env):
    return json.loads(cowcheck(*arguments, "--json", exits=exits, **env).stdout)


def with_extensions(helper):
    """`cowcheck` or `answer`, with consent to run the extensions that a design names."""
    return lambda *arguments, **rest: helper(*arguments, "--run-extensions", **rest)


def answers(*arguments, exits=0):
    return [json.loads(line) for line in cowcheck(*arguments, "--json", exits=exits).stdout.splitlines()]


def variant(base="relcop", *, features=None, **changes):
    """A shipped design with some rules and options changed."""
    design = designs.load(base)
    written = {name: rules.parse(text, RULES[name].fields) for name, text in changes.items() if name in RULES}
    options = {name: value for name, value in changes.items() if name not in RULES}
    assert set(options) <= set(design.options)
    features = design.features if features is None else tuple(features)
    return replace(
        design,
        rules={**design.rules, **written},
        options={**design.options, **options},
        features=features,
        properties=registry.model_of(design).properties_with(design, features),
    )


def check(design, *properties, bounds=SMALLEST, **request):
    return verify.check(design, Request(properties, bounds, timeout=TIMEOUT, workers=1, **request))


def query(design, space, properties=None, except_known=False, **how):
    return Query(Subject(design, except_known), space, tuple(properties or design.properties), **how)


def search(asked):
    """On the engine that a user would get."""
    executable = programs.find(programs.search(), TIMEOUT)
    return compiled.search(executable, asked, TIMEOUT) if executable else interpreted.search(asked, TIMEOUT)


def replace_once(file, right, wrong):
    text = file.read_text()
    assert text.count(right) == 1
    file.write_text(text.replace(right, wrong))


def deep_but(in_ci, cases):
    """Parameters for a test: CI takes the few that are named, and `make deep` the others."""
    assert set(in_ci) <= set(cases)
    return [pytest.param(case, marks=[] if case in in_ci else [pytest.mark.deep]) for case in cases]


def shipped(model):
    return [name for name in designs.shipped() if designs.load(name).model == model]
